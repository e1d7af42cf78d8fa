#include "apply/journal_record.hpp"

#include <array>
#include <charconv>

#include <fmt/format.h>

#include "util/escaping.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

constexpr int kVersion = 2;
constexpr std::array kStates{"applying", "applied", "undoing"};

void write_tree(const char* name, const char* if_in_doubt, const Tree& tree, std::string& text) {
  for (const auto& [path, entry] : tree) {
    text += fmt::format("{} {} {} {} {} {} {} {}{}{}\n", entry.in_doubt ? if_in_doubt : name,
                        static_cast<char>(entry.kind), entry.mode, entry.size, entry.modified,
                        entry.inode, entry.mark, escaped(path), entry.target.empty() ? "" : " ",
                        escaped(entry.target));
  }
}

template <typename Number>
bool read_number(const std::string& word, Number& number) {
  return std::from_chars(word.data(), word.data() + word.size(), number).ptr ==
         word.data() + word.size();
}

// An edited journal must not lead out of the environment.
bool stays_inside(const std::string& path) {
  return !path.starts_with('/') && !has(split(path, "/"), "..");
}

bool read_entry(const std::vector<std::string>& fields, Tree& tree) {
  enum Field { kKind = 1, kMode, kSize, kModified, kInode, kMark, kPath, kTarget };
  if (fields.size() <= kPath || !has(std::array{"f", "d", "l"}, fields[kKind]) ||
      !stays_inside(unescaped(fields[kPath]))) {
    return false;
  }
  TreeEntry& entry = tree[unescaped(fields[kPath])];
  entry.kind = static_cast<TreeEntry::Kind>(fields[kKind][0]);
  entry.in_doubt = fields[0] == "spare" || fields[0] == "doubt";
  entry.target = fields.size() > kTarget ? unescaped(fields[kTarget]) : "";
  return read_number(fields[kMode], entry.mode) && read_number(fields[kSize], entry.size) &&
         read_number(fields[kModified], entry.modified) &&
         read_number(fields[kInode], entry.inode) && read_number(fields[kMark], entry.mark);
}

bool read_line(const std::string& line, JournalRecord& record) {
  const std::string_view key = before(line, " ");
  const std::string value = unescaped(after(line, " "));
  if (key == "state") {
    record.state =
        static_cast<JournalRecord::State>(std::ranges::find(kStates, value) - kStates.begin());
    return has(kStates, value);
  }
  if (key == "summary") {
    record.summary = value;
    return true;
  }
  if (key == "part") {
    record.parts.push_back(value);
    return stays_inside(value);
  }
  if (key == "aside") {
    record.aside = value;
    return stays_inside(value);
  }
  const std::vector<std::string> fields = words(line);
  if (key == "link" && fields.size() == 3) {
    record.links[unescaped(fields[1])] = unescaped(fields[2]);
    return stays_inside(unescaped(fields[1]));
  }
  const bool is_old = key == "before" || key == "spare";
  return (is_old || key == "after" || key == "doubt") &&
         read_entry(fields, is_old ? record.before : record.after);
}

}  // namespace

std::string store_of(const std::string& directory, const std::string& link) {
  return directory + (link.empty() ? "/kept" : "/kept-" + replaced(escaped(link), "/", "%2f"));
}

std::string kept_file(const std::string& directory, const JournalRecord& record,
                      const std::string& relative) {
  std::string innermost;
  for (const auto& [link, target] : record.links) {
    innermost = is_inside(relative, link) ? link : innermost;
  }
  return store_of(directory, innermost) + "/" + std::to_string(record.before.at(relative).mark);
}

std::string text_of(const JournalRecord& record) {
  std::string text =
      fmt::format("gpuwhy-journal {}\nstate {}\nsummary {}\n", kVersion,
                  kStates.at(static_cast<size_t>(record.state)), escaped(record.summary));
  for (const std::string& part : record.parts) {
    text += "part " + escaped(part) + "\n";
  }
  for (const auto& [link, target] : record.links) {
    text += "link " + escaped(link) + " " + escaped(target) + "\n";
  }
  text += record.aside.empty() ? "" : "aside " + escaped(record.aside) + "\n";
  write_tree("before", "spare", record.before, text);
  write_tree("after", "doubt", record.after, text);
  return text + "end\n";
}

Result<JournalRecord> parse_record(std::string_view text) {
  const std::vector<std::string> all = lines(text);
  const auto version =
      all.empty() ? std::nullopt : parse_integer(after(all.front(), "gpuwhy-journal "));
  if (version > kVersion) {
    return failure("a newer gpuwhy wrote it");
  }
  if (version < 1 || all.back() != "end") {
    return failure("it is cut short, or is no journal");
  }
  JournalRecord record;
  record.format = static_cast<int>(*version);
  for (size_t index = 1; index + 1 < all.size(); ++index) {
    if (!read_line(all[index], record)) {
      return failure(fmt::format("line {} is damaged", index + 1));
    }
  }
  return record;
}

}  // namespace gpuwhy::apply
