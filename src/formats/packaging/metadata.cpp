#include "formats/packaging/metadata.hpp"

#include <cstring>

#include "util/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view kAfterName = " \t[(<>=!~;@";

// memmem is several times faster than string_view::find on this kind of text.
std::optional<std::string_view> text_after(std::string_view text, std::string_view marker) {
  const void* found = memmem(text.data(), text.size(), marker.data(), marker.size());
  if (found == nullptr) {
    return std::nullopt;
  }
  return text.substr(static_cast<size_t>(static_cast<const char*>(found) - text.data()) +
                     marker.size());
}

RecordedFile with_size(std::string_view digits) {
  const auto size = parse_integer(trimmed(digits));
  return {size ? std::optional(static_cast<uint64_t>(*size)) : std::nullopt};
}

}  // namespace

std::string normal_package_name(std::string_view name) {
  return join(words(lowered(name), "-_."), "-");
}

Result<std::vector<std::string>> wheel_requirements(std::string_view metadata) {
  std::vector<std::string> requirements;
  bool named = false;
  for (const std::string& line : lines(before(before(metadata, "\n\n"), "\r\n\r\n"))) {
    const std::string field = lowered(before(line, ":"));
    named = named || field == "name";
    if (field == "requires-dist") {
      requirements.emplace_back(trimmed(after(line, ":")));
    }
  }
  if (!named) {
    return failure("it has no Name field");
  }
  return requirements;
}

Result<std::vector<std::string>> conda_requirements(std::string_view record) {
  const auto list = text_after(record, "\"depends\"");
  if (!list) {
    return failure("it has no \"depends\" list");
  }
  // Fields alternate between the text outside quotes and a requirement.
  std::vector<std::string> requirements;
  for (std::string_view rest = *list; !rest.empty(); rest = after(after(rest, "\""), "\"")) {
    if (contains(before(rest, "\""), "]")) {
      return requirements;
    }
    requirements.emplace_back(before(after(rest, "\""), "\""));
  }
  return failure("it is cut short");
}

std::optional<int> cuda_major_in(std::string_view wheel) {
  const auto major =
      Version::parse(after(wheel.substr(std::min(wheel.rfind('-'), wheel.size())), "-cu"));
  return major ? std::optional(major->part(0)) : std::nullopt;
}

std::string requirement_name(std::string_view requirement) {
  return normal_package_name(requirement.substr(0, requirement.find_first_of(kAfterName)));
}

std::optional<Version> lowest_admitted(std::string_view requirement) {
  std::string_view bounds = before(requirement, ";");
  bounds.remove_prefix(std::min(bounds.find_first_of(kAfterName), bounds.size()));
  for (const std::string& clause :
       words(contains(bounds, "]") ? after(bounds, "]") : bounds, ",()")) {
    const std::string_view bound = trimmed(clause);
    if (const size_t start = bound.find_first_not_of(">=~ "); start != std::string_view::npos) {
      if (auto version = Version::parse(bound.substr(start))) {
        return version;
      }
    }
  }
  return std::nullopt;
}

std::optional<RecordedFile> find_in_wheel_record(std::string_view record, std::string_view path) {
  const std::string field = std::string(path) + ",";
  const auto rest =
      record.starts_with(field) ? record.substr(field.size()) : text_after(record, "\n" + field);
  if (!rest) {
    return std::nullopt;
  }
  return with_size(after(before(*rest, "\n"), ","));
}

std::optional<RecordedFile> find_in_conda_record(std::string_view record, std::string_view path) {
  const std::string quoted = "\"" + std::string(path) + "\"";
  const auto rest = text_after(record, quoted);
  if (!rest) {
    return std::nullopt;
  }
  // The path stands twice: in "files", and in "paths_data" with its size.
  const std::string_view entry = before(text_after(*rest, quoted).value_or(*rest), "}");
  const std::string_view size = after(after(entry, "\"size_in_bytes\""), ":");
  return with_size(before(size, ","));
}

std::string library_names_in(std::string_view record) {
  constexpr const char* kAroundName = "/\n";
  std::string names;
  while (const auto rest = text_after(record, ".so")) {
    const size_t found = record.size() - rest->size();
    const size_t start = record.find_last_of(kAroundName, found - 1) + 1;
    const size_t end = std::min(record.find_first_of(kAroundName, found), record.size());
    names.append(record.substr(start, end - start));
    record.remove_prefix(end);
  }
  return names;
}

std::string config_value(std::string_view text, std::string_view key) {
  std::string value;
  for (const std::string& line : lines(text)) {
    if (lowered(trimmed(before(line, "="))) == key) {
      value = trimmed(after(line, "="));
    }
  }
  return value;
}

std::optional<int> header_constant(std::string_view header, std::string_view name) {
  const auto rest = text_after(header, "#define " + std::string(name) + " ");
  const auto value = rest ? Version::parse(trimmed(before(*rest, "\n"))) : std::nullopt;
  return value ? std::optional(value->part(0)) : std::nullopt;
}

}  // namespace gpuwhy
