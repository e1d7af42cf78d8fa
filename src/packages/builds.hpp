// What is known of building packages: data/builds.toml, and [source] in data/packages.
#pragma once

#include "model/toolchain.hpp"

namespace gpuwhy::builds {

inline constexpr const char* kData = "data/builds.toml";
inline constexpr int kUsualGibPerJob = 4;

// data/packages/README.md explains the fields.
struct SourcePackage {
  std::string label{};
  std::string wheel_url{};
  std::string find_links{};
  Variables to_resolve{};
  Variables to_build{};
  int gib_per_job = kUsualGibPerJob;
  std::vector<std::string> build_tools{};
};

// By the name of its distribution. Absent for one that is not known to need a build.
std::optional<SourcePackage> source_package(const std::string& name);

Version release_to_fetch(const Version& wanted);

// What a toolkit of this release will be like, once it is fetched. It has no compilers.
Toolchain forecast_toolkit(const Version& release);

}  // namespace gpuwhy::builds
