#include "inventory/tool_environment.hpp"

#include <array>

#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

// In uv's cache, made by `uv tool install`, and made by pre-commit.
constexpr std::array kToolMarks{"/../../CACHEDIR.TAG", "/uv-receipt.toml", "/.install_state_v1"};
constexpr std::array<std::string_view, 4> kOwnPackages{"gpuwhy", "pip", "setuptools", "wheel"};

bool is_made_by_tool(const std::string& prefix) {
  return system::is_file(prefix + "/pyvenv.cfg") &&
         std::ranges::any_of(kToolMarks,
                             [&](const char* mark) { return system::is_file(prefix + mark); });
}

void add_packages(const std::string& prefix, std::vector<std::string>& packages) {
  for (const std::string& python : system::list_directory(prefix + "/lib", "python")) {
    const std::string site = join_path(prefix + "/lib", python + "site-packages");
    for (const std::string& name : system::list_directory(site)) {
      if (name.ends_with(".dist-info/")) {
        packages.emplace_back(before(name, "-"));
      }
    }
  }
}

}  // namespace

Variables without_tool_environment(Variables variables) {
  const std::string path = value_of(variables, "PATH");
  std::string_view rest = path;
  std::vector<std::string> prefixes;
  std::vector<std::string> packages;
  // `uv run --with gpuwhy` makes two.
  while (contains(rest, ":") && is_made_by_tool(parent_of(before(rest, ":")))) {
    prefixes.push_back(parent_of(before(rest, ":")));
    add_packages(prefixes.back(), packages);
    rest = after(rest, ":");
  }
  // One with other packages, as from `uvx --with PACKAGE gpuwhy`, is there to be examined.
  const auto is_own = [](const std::string& name) { return has(kOwnPackages, name); };
  if (!has(packages, "gpuwhy") || !std::ranges::all_of(packages, is_own)) {
    return variables;
  }
  variables["PATH"] = rest;
  if (has(prefixes, value_of(variables, "VIRTUAL_ENV"))) {
    variables.erase("VIRTUAL_ENV");
  }
  return variables;
}

}  // namespace gpuwhy::inventory
