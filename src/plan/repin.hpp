// Searches for the fewest changes of requirements after which the forecast is clean.
#pragma once

#include "repair/forecast.hpp"

namespace gpuwhy::repair {

struct Repin {
  // Those that were given, in their places, and then any that were added. One that is to go has no
  // name.
  std::vector<Wanted> wanted;
  std::vector<const catalogue::Build*> releases;
  std::optional<Version> cuda;
  size_t changes = 0;
  size_t moves = 0;  // Changes to another release, not only to another build of it.
};

// The best for each CUDA major, fewest changes first. A framework whose CPU build is installed
// beside one that has the GPU is left so, unless `all_need_gpu`.
std::vector<Repin> find_repins(const Target& target, const std::vector<Wanted>& wanted,
                               const Forecast& present, bool all_need_gpu);

// What pip freeze and locks list only because a framework needs it.
bool only_follows(const Wanted& wanted);

// Whether a finding is one that other requirements should cure.
bool calls_for_repin(const Finding& finding, bool all_need_gpu);

}  // namespace gpuwhy::repair
