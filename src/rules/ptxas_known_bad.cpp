#include "rules/rule.hpp"

namespace gpuwhy::rules {

std::vector<Finding> ptxas_known_bad(const World& world, const Outcome& outcome) {
  return known_faults(world, outcome, "tool");
}

}  // namespace gpuwhy::rules
