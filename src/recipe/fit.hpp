// The frameworks' nearest releases that work on the target, from the catalogue alone.
#pragma once

#include "packages/registry.hpp"
#include "repair/forecast.hpp"

namespace gpuwhy::recipe {

// The releases of the packages around a framework come a few days after it.
inline constexpr int kDaysToFollow = 14;

struct AskedFramework {
  Requirement requirement;
  std::optional<PackageVersion> authors;  // Absent where it is from before the catalogue.
  bool needs_gpu = true;                  // Otherwise it must only do no harm.
  bool is_only_brought = false;  // Another package requires it, and the project does not use it.
  std::vector<Specifiers> also_named{};  // By the author, as for another CUDA.
};

struct Fit {
  Version python;
  std::string python_reason{};
  std::string date{};                 // Of the newest framework.
  std::vector<Requirement> pins{};    // With their parts, companions and NVIDIA's wheels.
  std::vector<Requirement> bounds{};  // On the packages around them.
  Table<std::string> reasons{};       // For each framework that has moved.
  std::vector<std::string> index_options{};
};

struct FitQuestion {
  repair::Target target;  // With the author's Python and date.
  std::vector<AskedFramework> frameworks;
  std::vector<std::string> companions;
  bool builds_extensions = false;
  bool may_change_python = true;
};

// Fails where a framework that needs the GPU has no release for it.
Result<Fit> fit_frameworks(const FitQuestion& question);

// Whether it is there only because a framework needs it, so that the fit decides on it.
bool follows_framework(const std::string& name);
// Such as torchvision, which has one release for each of its framework's.
bool is_in_step(const std::string& name);

}  // namespace gpuwhy::recipe
