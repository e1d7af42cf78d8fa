// A rule is the test for one code, mostly in a file of that name. It does no I/O.
#pragma once

#include "model/finding.hpp"

namespace gpuwhy::rules {

#define CODE(...)
#define RULE(code, ...) std::vector<Finding> code(const World& world, const Outcome& outcome);
#include "model/codes.inc"
#undef RULE
#undef CODE

// A finding for each entry of this kind in data/faults.toml that the start-up meets.
std::vector<Finding> known_faults(const World& world, const Outcome& outcome,
                                  std::string_view kind);

}  // namespace gpuwhy::rules
