#include "packages/api_changes.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "util/embedded.hpp"
#include "util/text.hpp"
#include "util/toml.hpp"

namespace gpuwhy::api_changes {
namespace {

constexpr const char* kChanges = "data/api_changes.toml";

const std::string& dropped_names() {
  static const std::string table = embedded::unpacked("data/dropped_names.tsv");
  return table;
}

// With its module, as in "transformers.AdamW".
std::string missed_name(const std::string& error) {
  static const RE2 imported(R"(cannot import name '(\w+)' from '([\w.]+)')");
  static const RE2 taken(R"(module '?([\w.]+)'? has no attribute '?(\w+))");
  static const RE2 absent(R"(No module named '(\w+\.[\w.]+)')");
  static const RE2 removed(R"(Error: (\w+\.[\w.]+) was removed in )");
  std::string module;
  std::string name;
  if (RE2::PartialMatch(error, imported, &name, &module) ||
      RE2::PartialMatch(error, taken, &module, &name)) {
    return module + "." + name;
  }
  return RE2::PartialMatch(error, absent, &module) || RE2::PartialMatch(error, removed, &module)
             ? module
             : "";
}

// Empty where the releases of its package were not read.
toml_nodes::Node scan_of(std::string_view name) {
  using namespace toml_nodes;
  static const toml::table changes = data_table(kChanges);
  for (const Node each : elements(changes["scanned"])) {
    if (text(each["module"]) == before(name, ".")) {
      return each;
    }
  }
  return {};
}

std::string releases_before_drop(const std::string& name, bool is_module) {
  const size_t dot = name.rfind('.');
  const auto is_meant = [&](const std::string& each) {
    return each == name.substr(dot + 1) || (is_module && each == name.substr(dot + 1) + "/");
  };
  for (const std::string& row : lines(dropped_names())) {
    const std::vector<std::string> cells = split(row, "\t");
    if (cells[0] == name.substr(0, dot) && std::ranges::any_of(words(cells[2]), is_meant)) {
      return cells[1];
    }
  }
  return "";
}

}  // namespace

std::string pin_for(const std::string& error) {
  static const auto changes = embedded::pairs(kChanges, "changes");
  const std::string name = missed_name(error);
  // A row for a module's attribute also holds where that name is imported.
  const size_t dot = name.rfind('.');
  const std::string both = name.empty() ? error
                                        : fmt::format("{} module '{}' has no attribute '{}'", error,
                                                      name.substr(0, dot), name.substr(dot + 1));
  const auto* change = find_where(changes, [&](const auto& each) {
    return std::ranges::all_of(words(each.first, "&"),
                               [&](const std::string& part) { return contains(both, part); });
  });
  if (change != nullptr) {
    return change->second;
  }
  const toml_nodes::Node scan = scan_of(name);
  const std::string releases =
      scan ? releases_before_drop(name, contains(error, "No module named")) : "";
  return releases.empty() ? ""
                          : toml_nodes::text(scan[scan["install"] ? "install" : "name"]) + releases;
}

bool would_know_of(const std::string& error) {
  const std::string name = missed_name(error);
  // A module without a row may be one that was not read.
  const std::string row = "\n" + name.substr(0, name.rfind('.')) + "\t";
  const toml_nodes::Node scan = scan_of(name);
  return scan && !scan["starts_late"] && !contains(name, "._") && contains(dropped_names(), row);
}

}  // namespace gpuwhy::api_changes
