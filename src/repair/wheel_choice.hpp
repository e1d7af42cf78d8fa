// Chooses wheels for an environment that exists: what is installed stays wherever it can.
#pragma once

#include "packages/resolver.hpp"

namespace gpuwhy::repair {

struct WheelChoice {
  // What the installer must be told: those asked for, and the companions that have to follow.
  std::vector<std::pair<Requirement, const catalogue::Build*>> named;
  std::vector<const catalogue::Build*> arriving;
};

// Null where the catalogue lacks this release.
const catalogue::Build* release_of(const Package& wheel, const catalogue::Platform& platform);

// Absent where there are no such wheels for this Python, or a framework that stays forbids them.
// The bounds of other packages are kept where they can be.
std::optional<WheelChoice> choose_wheels(const World& world, const std::vector<Requirement>& asked,
                                         const std::vector<std::string>& leaving);

}  // namespace gpuwhy::repair
