#pragma once

#include "model/explorer.hpp"
#include "model/probe.hpp"

namespace gpuwhy::observe {

// One plan for each framework that is to use the GPU, with the files that the replay chose. Where
// there is none, a start-up of the driver alone is added to the outcomes and planned.
std::vector<ProbePlan> plan_probes(Explorer& explorer, std::vector<Outcome>& outcomes);

}  // namespace gpuwhy::observe
