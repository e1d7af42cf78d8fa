#include "replay/frameworks/jax_build.hpp"

#include "formats/packaging/metadata.hpp"
#include "packages/registry.hpp"
#include "replay/framework.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

Version version_in(Explorer& explorer, const std::string& file, const Package* package) {
  for (const char* name : {"_release_version", "_version =", "__version__"}) {
    for (const std::string& literal : explorer.literals(file, name)) {
      if (const auto version = Version::parse(literal)) {
        return *version;
      }
    }
  }
  return Version::parse(package != nullptr ? package->version : "").value_or(Version());
}

// "86" is 8.6, "805" is 8.0.5 and "111" is 11.1.
std::optional<Version> from_digits(std::string_view digits, size_t major_digits) {
  digits = before(digits, ".");
  std::string text(digits.substr(0, major_digits));
  for (const char digit : digits.substr(std::min(major_digits, digits.size()))) {
    text.append(".").push_back(digit);
  }
  return Version::parse(text);
}

void find_gpu_parts(Process& process, JaxBuild& build) {
  // Where both plugins are installed, the kernels of CUDA 13 are taken.
  for (const int major : {13, 12, 11}) {
    const std::string number = std::to_string(major);
    const Module* plugin = process.modules().find("jax_plugins.xla_cuda" + number);
    if (is_installed_package(plugin)) {
      build.plugin_directory = plugin->directories.front();
      build.kernels = "jax_cuda" + number + "_plugin";
      build.cuda = Version{major};
      return;
    }
  }
  const auto holds_kernels = [&](const std::string& directory, const char* start) {
    return std::ranges::any_of(process.explorer().listing(directory), [&](const std::string& name) {
      return name.starts_with(start) && name.ends_with(".so");
    });
  };
  if (holds_kernels(build.jaxlib_directory, "_cu")) {
    build.kernels = "jaxlib";
  } else if (holds_kernels(build.jaxlib_directory + "/cuda", "") ||
             contains(build.label, "+cuda")) {
    build.kernels = "jaxlib.cuda";
  }
}

// conda-forge sets each lower bound to the release that it built against.
void read_conda_build(const Package& package, JaxBuild& build) {
  for (const char* name : {"cudatoolkit", "cuda-version"}) {
    if (const auto cuda = lowest_required(&package, name)) {
      build.cuda = cuda->first(2);
    }
  }
  build.cudnn = lowest_required(&package, "cudnn");
  build.cudnn = build.cudnn ? build.cudnn : lowest_required(&package, "libcudnn");
  for (const std::string& requirement : package.requirements) {
    const std::string name = requirement_name(requirement);
    const auto lowest = lowest_admitted(requirement);
    if (name.starts_with("libcu") && lowest) {
      build.libraries[name.substr(3)] = lowest->first(2);
    }
  }
  build.opens_unversioned = package.requirement_on("libcublas-dev") != nullptr;
}

void read_wheel_build(const Package* jaxlib, const Package* plugin, JaxBuild& build) {
  if (jaxlib != nullptr && !build.is_plugin()) {
    build.cuda = from_digits(after(jaxlib->version, "+cuda"), 2);
    build.cudnn = from_digits(after(jaxlib->version, ".cudnn"), 1);
  }
  const Version release =
      plugin != nullptr ? Version::parse(plugin->version).value_or(build.jaxlib) : build.jaxlib;
  const registry::OfficialBuild* official =
      build.cuda ? registry::find("jax")->official_build(release, build.cuda->first(1)) : nullptr;
  if (official == nullptr) {
    // Its requirement is a floor that its authors chose, and may be above what it was built with.
    build.cudnn_confidence = build.cudnn ? Confidence::certain : Confidence::likely;
    build.cudnn = build.cudnn ? build.cudnn : lowest_required(plugin, "nvidia-cudnn");
  } else if (!build.cudnn || official->mislabelled || *build.cudnn == official->cudnn) {
    build.cuda = official->cuda;
    build.cudnn = official->cudnn;
    build.libraries = official->libraries;
  }
}

}  // namespace

std::string JaxBuild::name_of(std::string_view family) const {
  if (opens_unversioned && family != "cudart") {
    return tables::family(family).files.front() + ".so";
  }
  return family == "cudnn" ? "libcudnn.so." + cudnn->first(1).text()
                           : tables::family(family).soname(cuda->part(0));
}

std::optional<JaxBuild> read_jax_build(Process& process, const std::string& jax_directory) {
  const Module* jaxlib = process.modules().find("jaxlib");
  if (jaxlib == nullptr || jaxlib->directories.empty() ||
      !process.explorer().is_file(jaxlib->directories.front() + "/version.py")) {
    return std::nullopt;
  }
  const World& world = process.world();
  JaxBuild build;
  build.jaxlib_directory = jaxlib->directories.front();
  const Package* package = world.package_in(parent_of(build.jaxlib_directory), "jaxlib", "jaxlib");
  build.jax = version_in(process.explorer(), jax_directory + "/version.py",
                         world.package_in(parent_of(jax_directory), "jax", "jax"));
  build.jaxlib = version_in(process.explorer(), build.jaxlib_directory + "/version.py", package);
  build.label = package != nullptr ? package->label() : "jaxlib " + build.jaxlib.text();
  build.from_conda = package != nullptr && package->conda;
  find_gpu_parts(process, build);

  const Package* plugin = build.is_plugin()
                              ? world.package_in(parent_of(parent_of(build.plugin_directory)),
                                                 normal_package_name(build.kernels), "jaxlib")
                              : nullptr;
  const Package* gpu_package = build.is_plugin() ? plugin : package;
  if (gpu_package != nullptr && gpu_package->conda && gpu_package->build.starts_with("cuda")) {
    read_conda_build(*gpu_package, build);
  } else if (!build.kernels.empty()) {
    read_wheel_build(package, plugin != nullptr && plugin->conda ? nullptr : plugin, build);
  }
  return build;
}

}  // namespace gpuwhy::replay
