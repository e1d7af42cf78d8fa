// What the readings and remedies ask about an exception, beyond its words.
#include <re2/re2.h>

#include "logs/remedies.hpp"
#include "logs/traceback.hpp"
#include "packages/api_changes.hpp"
#include "packages/changed_members.hpp"
#include "packages/standard_modules.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

// Python looks beside the script first, so only a file there hides a package of its name.
std::string file_that_hides(const Log& log, const std::string& line) {
  static const RE2 kModule(R"((?:module|from) '(\w+)')", RE2::Latin1);
  const Matches& calls = log.all("call");
  std::string module;
  if (calls.empty() || contains(line, "-packages") || !RE2::PartialMatch(line, kModule, &module)) {
    return "";
  }
  const std::string script = calls.front()->text("path");
  const std::string beside = script.substr(0, script.find_last_of("/\\") + 1) + module + ".py";
  const bool was_run =
      std::ranges::any_of(calls, [&](const Match* each) { return each->text("path") == beside; });
  return was_run && dependency_of(beside).empty() ? beside : "";
}

// One of Python's own modules is hidden if its file lies elsewhere, or if Python itself misses a
// name.
void add_standard_module_values(const std::string& line, const Origin& origin, Variables& values) {
  static const RE2 kModule(R"((?:module|from) '(\w+)'(?:.* \((.*\.py)\))?)", RE2::Latin1);
  std::string module;
  std::string file;
  if (!RE2::PartialMatch(line, kModule, &module, &file) || !is_standard_module(module)) {
    return;
  }
  values["is_standard_module"] = "";
  // A module's own __getattr__ raises that for a name which it never had.
  const RE2 own_file(R"((?i)\b(?:lib|python3[.\d]*t?)[/\\]+)" + module + R"(\b)", RE2::Latin1);
  const std::string& place = file.empty() ? origin.standard_file : file;
  if (!place.empty() && !RE2::PartialMatch(place, own_file)) {
    values["hides_standard_module"] = "";
  }
}

// The script that pip puts in bin/ does nothing but import its package.
bool is_missed_by_own_command(const Log& log, const std::string& line) {
  const Matches& calls = log.all("call");
  const std::string path = calls.size() == 1 ? calls.front()->text("path") : "";
  const std::string package(before(base_name(path), "-"));
  return contains(path, "/bin/") && contains(line, "named '" + package + ".");
}

// A file of a package that no installer has copied asks for another part of that package.
bool is_missed_by_own_checkout(const Origin& origin, const std::string& line) {
  const std::string package(before(after(line, "named '"), "."));
  return !contains(origin.file, "-packages") && contains(origin.file, "/" + package + "/");
}

// Python looks beside the script, and not in the directories above it.
bool is_named_like_project(const Origin& origin, const std::string& line) {
  const auto plain = [](std::string_view name) { return replaced(lowered(name), "-", "_"); };
  const std::string module = plain(before(after(line, "named '"), "'"));
  return std::ranges::any_of(words(origin.file, "/"), [&](const std::string& part) {
    return plain(part) == module || plain(part) == module + "_main" ||
           plain(part) == module + "_master";
  });
}

}  // namespace

void add_exception_values(const Log& log, const std::string& line, const Origin& origin,
                          Variables& values) {
  // The package that is being imported has made the call that fails, however deep that goes.
  const bool blames_import = !origin.imported.empty() && origin.place == Origin::Place::dependency;
  values["caller"] = blames_import ? origin.imported : origin.package + origin.called_by;
  if (origin.in_import && origin.crosses_packages && is_imported_if_installed(origin.package)) {
    values["is_optional"] = "";
  }
  static const RE2 kParameter(R"((?:^|[ `'"(])((?:--)?[a-z]+(?:_[a-z]+)+|--[a-z-]+)\b)",
                              RE2::Latin1);
  if (std::string name; RE2::PartialMatch(value_of(values, "text"), kParameter, &name)) {
    values["parameter"] = name;
  }
  if (origin.file.ends_with(".py")) {
    values["raising_file"] = origin.file;
  }
  if (origin.in_import && origin.place == Origin::Place::dependency) {
    values["in_package_import"] = "";
  }
  if (origin.place == Origin::Place::program) {
    values["in_project"] = "";
  }
  if (origin.place == Origin::Place::unseen) {
    values["unseen_caller"] = "";
  }
  if (const std::string file = file_that_hides(log, line); !file.empty()) {
    values["hiding_file"] = file;
  }
  add_standard_module_values(line, origin, values);
  if (is_missed_by_own_command(log, line)) {
    values["is_own_command"] = "";
  }
  if (origin.place == Origin::Place::program && is_named_like_project(origin, line)) {
    values["is_named_like_project"] = "";
  }
  if (is_missed_by_own_checkout(origin, line)) {
    values["in_own_checkout"] = "";
  }
  if (!contains(line, "-packages")) {
    values["not_installed_copy"] = "";
  }
  std::string pin = api_changes::pin_for(line);
  pin = pin.empty() ? api_changes::pin_for_member(line, origin.package, log.packages()) : pin;
  if (!pin.empty()) {
    values["pin"] = pin;
    values["is_pin_of_table"] = "";
  } else if (api_changes::would_know_of(line)) {
    values["never_dropped"] = "";
  }
}

}  // namespace gpuwhy::logs
