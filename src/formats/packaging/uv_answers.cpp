#include "formats/packaging/uv_answers.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "formats/packaging/metadata.hpp"
#include "util/text.hpp"
#include "util/user_toml.hpp"

namespace gpuwhy {
namespace {

LockedPackage locked_from(toml_nodes::Node package) {
  using namespace toml_nodes;
  const Node file = package["wheels"][0] ? package["wheels"][0] : package["sdist"];
  LockedPackage locked{
      .version = text(package["version"]),
      .bytes = file["size"].value_or(uint64_t{0}),
      .address = text(package["archive"]["url"]) + text(package["archive"]["path"])};
  if (const auto time = file["upload-time"].value<toml::date_time>()) {
    locked.date =
        fmt::format("{:04}-{:02}-{:02}", time->date.year, time->date.month, time->date.day);
  }
  if (package["wheels"][0]) {
    locked.form = contains(text(file["url"]) + text(file["path"]), "-any.whl")
                      ? LockedPackage::Form::pure_wheel
                      : LockedPackage::Form::compiled_wheel;
  }
  if (const Node vcs = package["vcs"]) {
    locked.address = "git+" + text(vcs["url"]) + "@" + text(vcs["commit-id"]) +
                     (vcs["subdirectory"] ? "#subdirectory=" : "") + text(vcs["subdirectory"]);
  }
  return locked;
}

std::vector<std::string> names_matching(const std::string& text, const RE2& pattern) {
  std::vector<std::string> names;
  re2::StringPiece rest(text);
  for (std::string name; RE2::FindAndConsume(&rest, pattern, &name);) {
    add_once(names, normal_package_name(name));
  }
  return names;
}

// "you require a==1 and b>2, we can conclude", and "your requirements and c==1 are incompatible".
std::vector<std::string> required_in(const std::string& text) {
  static const RE2 clause(
      R"((?:you require|your requirements and) (.*?)(?:, we can| are incompat|$))");
  static const RE2 name(R"((?:^| and |: )([A-Za-z0-9][\w.-]*))");
  std::vector<std::string> names;
  re2::StringPiece rest(text);
  for (std::string listing; RE2::FindAndConsume(&rest, clause, &listing);) {
    for (const std::string& each : names_matching(listing, name)) {
      add_once(names, each);
    }
  }
  return names;
}

// uv also warns of undated files that have no part in the conflict.
std::string undated_in(const std::string& text) {
  static const RE2 concluded(R"(([A-Za-z0-9][\w.-]*)\S* ha(?:s|ve) no publish time)");
  static const RE2 warned(R"(`([\w.-]+?)-\d[^`]*` is missing an upload date)");
  const std::vector<std::string> conflict = words(after(text, "No solution found"), " ,=<>![{");
  const std::vector<std::string> names =
      concatenated(names_matching(text, concluded), names_matching(text, warned));
  const auto found = std::ranges::find_first_of(names, conflict);
  return found != names.end() ? *found : "";
}

}  // namespace

std::string pin_of(const std::string& name, const LockedPackage& package) {
  return name + (package.address.empty() ? "==" + package.version : " @ " + package.address);
}

Result<Lock> read_pylock(std::string_view text) {
  const auto table = parse_user_toml(text);
  if (!table) {
    return failure("uv's answer cannot be read: " + table.error().what);
  }
  Lock lock;
  for (const toml_nodes::Node each : toml_nodes::elements(toml_nodes::Node(&*table)["packages"])) {
    lock[toml_nodes::text(each["name"])] = locked_from(each);
  }
  return lock;
}

std::string as_pylock(const std::map<std::string, std::string>& versions) {
  std::string text = "lock-version = \"1.0\"\ncreated-by = \"gpuwhy\"\n";
  for (const auto& [name, version] : versions) {
    text += fmt::format("[[packages]]\nname = \"{}\"\nversion = \"{}\"\n", name, version);
  }
  return versions.empty() ? text + "packages = []\n" : text;
}

std::string Refusal::gist() const {
  constexpr size_t kLongest = 400;
  const std::string_view cause =
      contains(text, "Because")
          ? after(text, "Because ")
          : (contains(text, "error: ") ? after(text, "error: ") : std::string_view(text));
  return std::string(before(before(cause, " hint:"), ", we can conclude").substr(0, kLongest));
}

Refusal read_refusal(std::string_view printed) {
  static const RE2 unbuildable(R"(Failed to (?:download and )?build:? `([\w.-]+)(?:==([^`]+))?)");
  static const RE2 absent(
      R"(([\w.-]+)(?:\[[^\]]*\]|\{[^}]*\})? was not found in the (?:package registry|provided package locations))");
  static const RE2 late(R"(`([\w.-]+)` was filtered by)");
  // uv draws lines beside its text in some releases.
  std::vector<std::string> parts = words(printed);
  std::erase_if(parts, [](const std::string& each) { return (each.front() & 0x80) != 0; });
  Refusal refusal{.text = join(parts, " "), .printed = std::string(printed)};
  const std::string& text = refusal.text;
  const bool is_offline = contains(text, "Failed to fetch") || contains(text, "No space left");
  if (!is_offline && RE2::PartialMatch(text, unbuildable, &refusal.package, &refusal.version)) {
    refusal.kind = Refusal::Kind::unbuildable;
  } else if (!contains(text, "No solution found")) {
    return refusal;
  } else if (refusal.package = undated_in(text); !refusal.package.empty()) {
    refusal.kind = Refusal::Kind::undated;
  } else {
    refusal.kind = RE2::PartialMatch(text, absent, &refusal.package) ? Refusal::Kind::absent
                                                                     : Refusal::Kind::conflict;
    refusal.named = required_in(std::string(before(text, " hint:")));
    refusal.late = names_matching(text, late);
  }
  refusal.package = normal_package_name(refusal.package);
  return refusal;
}

}  // namespace gpuwhy
