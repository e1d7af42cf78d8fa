// After a mere glance at the driver, tells whether its own answer could change a launch.
#pragma once

#include "model/explorer.hpp"
#include "model/finding.hpp"

namespace gpuwhy::repair {

// Where the command is not Python, only a doubt about the driver itself is worth the wait.
bool needs_driver(Explorer& explorer, const std::vector<Outcome>& outcomes,
                  const Diagnosis& diagnosis, bool is_python);

}  // namespace gpuwhy::repair
