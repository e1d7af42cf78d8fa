// Applies data/faults.toml.
#pragma once

#include "model/finding.hpp"

namespace gpuwhy::rules {

// A finding for each entry of this kind that the start-up meets.
std::vector<Finding> known_faults(const World& world, const Outcome& outcome,
                                  std::string_view kind);

}  // namespace gpuwhy::rules
