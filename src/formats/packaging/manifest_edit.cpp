#include "formats/packaging/manifest_edit.hpp"

#include <fmt/format.h>

#include "util/text.hpp"
#include "util/unicode.hpp"

namespace gpuwhy {
namespace {

struct Edit {
  size_t begin = 0;
  size_t end = 0;
  std::string text;
};

size_t start_of_line(const std::string& text, size_t at) {
  return at == 0 ? 0 : text.find_last_of("\r\n", at - 1) + 1;
}

// Each new entry is written as its neighbour is: the same indent, dash, quotes and line ending.
Edit insertion(const std::string& text, const Wanted& beside,
               const std::vector<std::string>& entries) {
  const bool is_quoted = beside.begin > 0 && contains("\"'", text.substr(beside.begin - 1, 1));
  const size_t at = beside.begin - (is_quoted ? 1 : 0);
  const std::string quote =
      is_quoted ? text.substr(at, 1) : std::string(beside.in_array ? 1 : 0, '"');
  const std::string lead = text.substr(start_of_line(text, at), at - start_of_line(text, at));
  const bool starts_line = lead.find_first_not_of(" \t-") == std::string::npos;
  const std::string ending = contains(text, "\r\n") ? "\r\n" : "\n";
  // Whole lines go before the neighbour's own, which may be removed.
  const size_t place = starts_line ? at - lead.size() : at;
  Edit edit{place, place, ""};
  for (const std::string& entry : entries) {
    const std::string written = quote + entry + quote + (beside.in_array ? "," : "");
    edit.text += starts_line ? lead + written + ending : written + " ";
  }
  return edit;
}

// Its whole line goes, or in an array the entry with its quotes and its comma.
Edit removal(const std::string& text, const Wanted& wanted) {
  const size_t line = start_of_line(text, wanted.begin);
  if (!wanted.in_array) {
    return {line, std::min(text.find('\n', wanted.end), text.size() - 1) + 1, ""};
  }
  const bool is_quoted = contains("\"'", text.substr(wanted.begin - 1, 1));
  const size_t end = is_quoted ? text.find(text[wanted.begin - 1], wanted.end) + 1 : wanted.end;
  return {wanted.begin - (is_quoted ? 1 : 0), end + (text[end] == ',' ? 1 : 0), ""};
}

// Between YAML's brackets, a bracket or a comma of its own needs quotes.
Edit replacement(const std::string& text, const Wanted& wanted, const std::string& entry) {
  const bool needs_quotes = wanted.in_array && !contains("\"'", text.substr(wanted.begin - 1, 1)) &&
                            entry.find_first_of("[,") != std::string::npos;
  return {wanted.begin, wanted.end, needs_quotes ? '"' + entry + '"' : entry};
}

std::string applied(std::string_view text, size_t offset, const std::vector<Edit>& edits) {
  std::string result;
  size_t done = 0;
  for (const Edit& edit : edits) {
    result.append(text.substr(done, edit.begin - offset - done)).append(edit.text);
    done = edit.end - offset;
  }
  return result.append(text.substr(done));
}

// Edits on neighbouring lines make one hunk.
std::string diff_of(const ManifestFile& file, const std::vector<Edit>& edits) {
  const auto line_of = [&](size_t at) {
    return std::count(file.text.data(), file.text.data() + at, '\n') + 1;
  };
  std::vector<std::vector<Edit>> hunks;
  for (const Edit& edit : edits) {
    if (hunks.empty() || line_of(edit.begin) > line_of(hunks.back().back().begin) + 1) {
      hunks.emplace_back();
    }
    hunks.back().push_back(edit);
  }
  std::string diff = fmt::format("--- {0}\n+++ {0}\n", file.path);
  int64_t growth = 0;
  for (const std::vector<Edit>& hunk : hunks) {
    const size_t begin = start_of_line(file.text, hunk.front().begin);
    const size_t last = hunk.back().end;
    const size_t end = hunk.back().text.empty() && file.text[last - 1] == '\n'
                           ? last
                           : file.text.find_first_of("\r\n", last);
    const std::string old = file.text.substr(begin, end - begin);
    const auto old_lines = lines(old);
    const auto new_lines = lines(applied(old, begin, hunk));
    diff += fmt::format("@@ -{},{} +{},{} @@\n", line_of(begin), old_lines.size(),
                        line_of(begin) + growth - (new_lines.empty() ? 1 : 0), new_lines.size());
    auto next = new_lines.begin();
    for (const std::string& line : old_lines) {
      const auto same = std::find(next, new_lines.end(), line);
      for (; same != new_lines.end() && next != same; ++next) {
        diff += "+" + *next + "\n";
      }
      diff += (same != new_lines.end() ? " " : "-") + line + "\n";
      next += same != new_lines.end() ? 1 : 0;
    }
    for (; next != new_lines.end(); ++next) {
      diff += "+" + *next + "\n";
    }
    growth += static_cast<int64_t>(new_lines.size()) - static_cast<int64_t>(old_lines.size());
  }
  return diff;
}

std::string encoded_like(const ManifestFile& file, std::string text) {
  text = file.had_bare_returns ? replaced(text, "\n", "\r") : text;
  return from_utf8(text, byte_order_mark(file.bytes));
}

// YAML and TOML can spell a string with escapes or over several lines, and its offsets are then
// unknown.
bool is_written_plainly(const Manifest& manifest, const Wanted& wanted) {
  const std::string& text = manifest.files[*wanted.file].text;
  const std::string written =
      wanted.end <= text.size()
          ? replaced(text.substr(wanted.begin, wanted.end - wanted.begin), "\xC2\xA0", " ")
          : "";
  const auto parsed = Requirement::parse(written);
  return (parsed && parsed->text() == wanted.requirement.text()) || written.ends_with(".whl");
}

Result<std::vector<EditedFile>> edited_files(const Manifest& manifest,
                                             const std::vector<Wanted>& places,
                                             const Changes& changes, const Wanted& neighbour) {
  std::map<size_t, std::vector<Edit>> edits;
  std::vector<std::string> entries = changes.options;
  entries.insert(entries.end(), changes.added.begin(), changes.added.end());
  if (!entries.empty()) {
    edits[*neighbour.file].push_back(
        insertion(manifest.files[*neighbour.file].text, neighbour, entries));
  }
  for (const auto& [index, text] : changes.replaced) {
    const Wanted& wanted = places[index];
    edits[*wanted.file].push_back(
        text.empty() ? removal(manifest.files[*wanted.file].text, wanted)
                     : replacement(manifest.files[*wanted.file].text, wanted, text));
  }
  std::vector<EditedFile> edited;
  for (auto& [index, its_edits] : edits) {
    const ManifestFile& file = manifest.files[index];
    std::ranges::stable_sort(its_edits, {}, &Edit::begin);
    // As where a YAML alias names an entry a second time.
    const auto overlap = [](const Edit& one, const Edit& next) { return next.begin < one.end; };
    if (std::ranges::adjacent_find(its_edits, overlap) != its_edits.end()) {
      return failure(file.path + " has two of the entries to change in one place");
    }
    edited.push_back({file.path, encoded_like(file, applied(file.text, 0, its_edits)),
                      diff_of(file, its_edits)});
  }
  return edited;
}

}  // namespace

Result<std::vector<EditedFile>> edit_manifest(const Manifest& manifest, const Changes& changes,
                                              size_t beside) {
  if (manifest.is_locked || manifest.files.empty()) {
    return failure(
        manifest.is_locked
            ? "a lock file is made by its tool. Change the project's requirements, and lock again"
            : "no file was given");
  }
  std::vector<size_t> touched{beside};
  for (const auto& [index, text] : changes.replaced) {
    touched.push_back(index);
  }
  for (const size_t index : touched) {
    const Wanted& wanted = manifest.wanted.at(index);
    if (wanted.has_hashes) {
      return failure(wanted.where +
                     " has hashes, which must be made again by the tool that made them");
    }
    if (!wanted.file || !is_written_plainly(manifest, wanted)) {
      return failure(wanted.requirement.text() + " is not a plain line of a file");
    }
  }
  const Wanted& neighbour = manifest.wanted[beside];
  if (!changes.options.empty() && !neighbour.takes_options) {
    return failure("it needs " + listed(changes.options) +
                   ", which each installer takes in its own way");
  }
  return edited_files(manifest, manifest.wanted, changes, neighbour);
}

Result<std::vector<EditedFile>> edit_conda_lines(const Manifest& manifest, const Changes& changes,
                                                 size_t beside) {
  std::vector<Wanted> places;
  for (const CondaLine& line : manifest.conda) {
    const bool is_touched = places.size() == beside || changes.replaced.contains(places.size());
    const std::string& text = manifest.files[*line.place.file].text;
    if (is_touched && text.compare(line.place.begin, line.text.size(), line.text) != 0) {
      return failure(line.text + " is not a plain line of a file");
    }
    places.push_back(line.place);
  }
  return edited_files(manifest, places, changes, places.at(beside));
}

}  // namespace gpuwhy
