#include "formats/packaging/installed_files.hpp"

#include <map>

#include <nlohmann/json.hpp>

#include "util/json_text.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

// Takes one row off `text`, as Python's csv module writes it.
std::vector<std::string> take_csv_row(std::string_view& text) {
  std::vector<std::string> fields(1);
  for (bool is_quoted = false; !text.empty();) {
    const char each = text.front();
    text.remove_prefix(1);
    if (each == '"' && is_quoted && text.starts_with('"')) {
      fields.back() += each;
      text.remove_prefix(1);
    } else if (each == '"' && (is_quoted || fields.back().empty())) {
      is_quoted = !is_quoted;
    } else if (is_quoted || !contains(",\r\n", {&each, 1})) {
      fields.back() += each;
    } else if (each == ',') {
      fields.emplace_back();
    } else {
      break;
    }
  }
  return fields;
}

// Null where there is no such member.
const nlohmann::json& member_of(const nlohmann::json& object, const char* name) {
  static const nlohmann::json kAbsent;
  const auto found = object.find(name);
  return found != object.end() ? *found : kAbsent;
}

// The size is that in the package, before conda wrote the environment's path into the file.
std::optional<uint64_t> size_in_prefix(const nlohmann::json& entry) {
  const nlohmann::json& size = member_of(entry, "size_in_bytes");
  const nlohmann::json& installed = member_of(entry, "sha256_in_prefix");
  const bool is_rewritten = entry.contains("prefix_placeholder") ||
                            (installed.is_string() && installed != member_of(entry, "sha256"));
  return size.is_number_unsigned() && !is_rewritten ? std::optional(size.get<uint64_t>())
                                                    : std::nullopt;
}

}  // namespace

std::vector<InstalledFile> files_in_wheel_record(std::string_view record) {
  std::vector<InstalledFile> files;
  while (!record.empty()) {
    const std::vector<std::string> row = take_csv_row(record);
    const int64_t size = row.size() > 2 ? parse_integer(row[2]).value_or(-1) : -1;
    if (!row[0].empty()) {
      files.push_back(
          {row[0], size >= 0 ? std::optional(static_cast<uint64_t>(size)) : std::nullopt});
    }
  }
  return files;
}

std::vector<InstalledFile> files_in_conda_record(std::string_view record) {
  if (json_is_deeper_than(record, limits::kJsonDepth)) {
    return {};
  }
  const auto json = nlohmann::json::parse(record, nullptr, false);
  std::map<std::string, std::optional<uint64_t>> sizes;
  for (const nlohmann::json& entry : member_of(member_of(json, "paths_data"), "paths")) {
    if (const nlohmann::json& path = member_of(entry, "_path"); path.is_string()) {
      sizes[path.get<std::string>()] = size_in_prefix(entry);
    }
  }
  std::vector<InstalledFile> files;
  for (const nlohmann::json& name : member_of(json, "files")) {
    if (const std::string path = name.is_string() ? name.get<std::string>() : ""; !path.empty()) {
      files.push_back({path, sizes[path]});
    }
  }
  return files;
}

}  // namespace gpuwhy
