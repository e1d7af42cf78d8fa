#include "packages/builds.hpp"

#include "packages/registry.hpp"
#include "util/text.hpp"
#include "util/toml.hpp"

namespace gpuwhy::builds {
namespace {

Variables assignments_in(toml_nodes::Node list) {
  Variables variables;
  for (const std::string& each : toml_nodes::texts(list)) {
    variables.emplace(before(each, "="), after(each, "="));
  }
  return variables;
}

std::optional<Version> value_for_release(const char* key, const Version& release) {
  std::optional<Version> value;
  for (const auto& [from, text] : embedded::pairs(kData, key)) {
    value = Version::parse(from) <= release ? Version::parse(text) : value;
  }
  return value;
}

}  // namespace

std::optional<SourcePackage> source_package(const std::string& name) {
  using namespace toml_nodes;
  const registry::Entry* entry = registry::find(replaced(name, "-", "_"));
  const toml::table file =
      entry != nullptr ? data_table("data/packages/" + entry->name + ".toml") : toml::table();
  const Node source = file["source"];
  if (!source) {
    return std::nullopt;
  }
  return SourcePackage{text(source["label"]),
                       text(source["wheel_url"]),
                       text(source["find_links"]),
                       assignments_in(source["to_resolve"]),
                       assignments_in(source["to_build"]),
                       source["gib_per_job"].value_or(kUsualGibPerJob),
                       texts(source["build_tools"])};
}

Version release_to_fetch(const Version& wanted) {
  for (const auto& [release, instead] : embedded::pairs(kData, "instead_of")) {
    if (release == wanted.text()) {
      return *Version::parse(instead);
    }
  }
  return wanted;
}

Toolchain forecast_toolkit(const Version& release) {
  Toolchain toolkit;
  toolkit.nvcc.version = release;
  toolkit.newest_gcc = value_for_release("newest_gcc", release);
  toolkit.glibc_below = value_for_release("glibc_below", release);
  return toolkit;
}

}  // namespace gpuwhy::builds
