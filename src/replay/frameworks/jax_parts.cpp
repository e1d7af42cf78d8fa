#include <fmt/format.h>

#include "packages/registry.hpp"
#include "replay/framework.hpp"
#include "replay/frameworks/jax_build.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

Replace matching_parts(const JaxBuild& build) {
  if (build.from_conda) {
    return {"jax", "jax and jaxlib together from conda-forge, and neither with pip"};
  }
  const std::string extra = build.is_plugin() ? "[cuda" + build.cuda->first(1).text() + "]" : "";
  return {"jax", "a jax with the parts that match it", "",
          "\"jax" + extra + "==" + build.jax.text() + "\""};
}

// Gives whether the import gets past JAX's own test.
bool check_jaxlib(Process& process, const JaxBuild& build, const std::string& jax_directory) {
  const auto& stated =
      process.explorer().literals(jax_directory + "/version.py", "_minimum_jaxlib_version =");
  const auto lowest = stated.empty() ? std::nullopt : Version::parse(stated.front());
  const bool too_new = build.jaxlib > build.jax && build.jax.size() > 0;
  if (!too_new && !(build.jaxlib < lowest)) {
    return true;
  }
  process.add_problem(
      {.subject = "jaxlib",
       .message = too_new ? fmt::format("jaxlib {} is newer than jax {}", build.jaxlib.text(),
                                        build.jax.text())
                          : fmt::format("jax {} needs jaxlib {} or later, but has {}",
                                        build.jax.text(), lowest->text(), build.jaxlib.text()),
       .fixes = {matching_parts(build)},
       .symptom = too_new ? "is newer than and incompatible with jax version"
                          : "but this version of jax requires version",
       .path = build.jaxlib_directory});
  process.crash();
  return false;
}

void check_plugin(Process& process, const JaxBuild& build) {
  const std::string site = parent_of(parent_of(build.plugin_directory));
  const std::string stem = "jax-cuda" + build.cuda->first(1).text();
  for (const char* part : {"-plugin", "-pjrt"}) {
    const Package* package = process.world().package_in(site, stem + part, "");
    const auto version = package != nullptr ? Version::parse(package->version) : std::nullopt;
    // Before JAX tested this itself, its own extras could differ: jax 0.4.35 takes jaxlib 0.4.34.
    const bool tested = registry::behaves("jax.checks-plugin-release", build.jaxlib);
    if (version && version != build.jaxlib && (tested || version != build.jax)) {
      process.add_problem({.subject = package->name,
                           .message = fmt::format("{} does not match jaxlib {}", package->label(),
                                                  build.jaxlib.text()),
                           .fixes = {matching_parts(build)},
                           .symptom = "is not compatible with the installed jaxlib version",
                           .path = package->metadata,
                           .confidence = tested ? Confidence::likely : Confidence::possible});
      return;
    }
  }
  if (build.cuda->part(0) == 13 &&
      is_installed_package(process.modules().find("jax_plugins.xla_cuda12"))) {
    process.add_problem(
        {.subject = "jax-cuda12-plugin",
         .message =
             "JAX's plugins for CUDA 12 and for CUDA 13 are both installed, and either may win",
         .fixes = {Remove{{"jax-cuda12-plugin", "jax-cuda12-pjrt"}}},
         .symptom = "PJRT_Api already exists",
         .fatal = false});
  }
}

}  // namespace

void check_jax_parts(Process& process, const JaxBuild& build, const std::string& jax_directory) {
  if (check_jaxlib(process, build, jax_directory) && build.is_plugin() && !build.from_conda) {
    check_plugin(process, build);
  }
}

}  // namespace gpuwhy::replay
