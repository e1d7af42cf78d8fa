#include "formats/packaging/conda_spec.hpp"

#include <fnmatch.h>

#include "util/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view kRelations = "<>=!~";

std::string_view without_channel(std::string_view text) {
  return trimmed(contains(text, "::") ? after(text, "::") : text);
}

// conda's only wildcard is "*".
bool matches_glob(const std::string& pattern, const std::string& text) {
  return fnmatch(replaced(pattern, "?", "[?]").c_str(), text.c_str(), FNM_NOESCAPE) == 0;
}

// "=1.2" and "1.2*" mean 1.2.*, a bare "1.2" is exact, and the star of ">=1.2.*" means nothing.
std::optional<Specifier> condition_of(std::string_view text) {
  const size_t length = std::min(text.find_first_not_of(kRelations), text.size());
  const std::string relation(text.substr(0, length));
  const std::string version(text.substr(length, text.find_last_not_of(".*") + 1 - length));
  const bool equates = relation.empty() || relation == "=" || relation == "==";
  const bool is_prefix = relation == "=" || (text.ends_with('*') && (equates || relation == "!="));
  return Specifier::parse((equates ? "==" : relation) + version + (is_prefix ? ".*" : ""));
}

std::optional<std::vector<Specifiers>> versions_of(std::string_view text) {
  std::vector<Specifiers> versions;
  for (const std::string& choice : words(text, "|")) {
    Specifiers& all = versions.emplace_back();
    for (const std::string& each : words(choice, ",")) {
      if (const auto condition = condition_of(each)) {
        all.push_back(*condition);
      } else if (each != "*" && each != "=*" && each != "==*") {
        return std::nullopt;
      }
    }
  }
  return versions.size() == 1 && versions.front().empty() ? std::vector<Specifiers>() : versions;
}

// The versions, and then the build if a space or an "=" follows a whole condition.
std::vector<std::string> fields_of(std::string_view text) {
  std::vector<std::string> fields{""};
  for (size_t at = 0; at < text.size(); ++at) {
    const bool is_complete =
        !fields.back().empty() && !contains("<>=!~,|", std::string(1, fields.back().back()));
    const bool is_space = text[at] == ' ';
    at = is_space ? std::min(text.find_first_not_of(' ', at), text.size()) - 1 : at;
    const bool goes_on = is_space && contains(",|", text.substr(at + 1, 1));
    if (is_complete && !goes_on && (is_space || text[at] == '=')) {
      fields.emplace_back();
    } else if (!is_space) {
      fields.back() += text[at];
    }
  }
  return fields;
}

// [version='>=1,<2', build=cuda*]
bool read_brackets(std::string_view text, std::vector<std::string>& fields) {
  while (!trimmed(text).empty()) {
    const std::string_view key = trimmed(before(text, "="));
    text = trimmed(after(text, "="));
    const bool is_quoted = text.starts_with('\'') || text.starts_with('"');
    const std::string_view value =
        is_quoted ? before(text.substr(1), text.substr(0, 1)) : before(text, ",");
    if (key != "version" && key != "build") {
      return false;
    }
    fields[key == "build" ? 1 : 0] = join(words(value), "");
    text = after(text.substr(value.size()), ",");
  }
  return true;
}

}  // namespace

std::string CondaSpec::name_in(std::string_view text) {
  text = without_channel(text);
  return lowered(text.substr(0, text.find_first_of(" =<>!~[")));
}

std::optional<CondaSpec> CondaSpec::parse(std::string_view text) {
  CondaSpec spec{.name = name_in(text), .text = std::string(trimmed(text))};
  spec.channel = contains(text, "::") ? trimmed(before(text, "::")) : "";
  const std::string_view rest = without_channel(text).substr(spec.name.size());
  std::vector<std::string> fields = fields_of(trimmed(before(rest, "[")));
  const bool has_more = fields.size() > 2 || (contains(rest, "[") && !rest.ends_with(']'));
  fields.resize(2);
  const bool is_read = !has_more && read_brackets(before(after(rest, "["), "]"), fields);
  const auto versions = is_read ? versions_of(fields[0]) : std::nullopt;
  if (!versions || spec.name.empty() || fields[1].find_first_of("<>=!~^$") != std::string::npos) {
    return std::nullopt;
  }
  spec.versions = *versions;
  spec.build = fields[1];
  return spec;
}

bool CondaSpec::admits(const PackageVersion& version) const {
  return versions.empty() || std::ranges::any_of(versions, [&](const Specifiers& each) {
           return gpuwhy::admits(each, version);
         });
}

bool CondaSpec::admits(const PackageVersion& version, std::string_view its_build) const {
  return (build.empty() || matches_glob(build, std::string(its_build))) && admits(version);
}

}  // namespace gpuwhy
