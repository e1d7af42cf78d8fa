// A rule is the test for one code, in a file of that name. It does no I/O.
#pragma once

#include "model/finding.hpp"

namespace gpuwhy::rules {

#define CODE(...)
#define RULE(code, ...) std::vector<Finding> code(const World& world, const Outcome& outcome);
#include "model/codes.inc"
#undef RULE
#undef CODE

}  // namespace gpuwhy::rules
