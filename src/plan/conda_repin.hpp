// Searches for the fewest changes of conda's lines after which the forecast is clean.
#pragma once

#include "repair/conda_choice.hpp"

namespace gpuwhy::repair {

// Gives those of `specs` in their places, and then any that were added. One that is to go has no
// name. `wanted` is the pip section, which stays as it is.
std::optional<std::vector<CondaSpec>> find_conda_repin(const Target& target,
                                                       const std::vector<CondaSpec>& specs,
                                                       const std::vector<Wanted>& wanted);

}  // namespace gpuwhy::repair
