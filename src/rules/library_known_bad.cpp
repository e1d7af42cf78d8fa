#include "rules/rule.hpp"

namespace gpuwhy::rules {

std::vector<Finding> library_known_bad(const World& world, const Outcome& outcome) {
  return known_faults(world, outcome, "library");
}

}  // namespace gpuwhy::rules
