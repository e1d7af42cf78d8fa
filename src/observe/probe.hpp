// Plans a probe, and runs its steps on the real GPU, in a child with a deadline for each.
#pragma once

#include <functional>

#include "model/explorer.hpp"
#include "model/probe.hpp"

namespace gpuwhy::observe {

// Called when each step begins, and again when it ends.
using StepWatcher = std::function<void(const ProbeStep& step, bool is_over)>;

struct ProbeRun {
  Variables variables;
  bool takes_pool = false;
  StepWatcher watcher;
  std::vector<ProbeStep> steps{};  // Of every plan so far. What has hung is not tried again.
};

void run_probe(const ProbePlan& plan, ProbeRun& run);

// One plan for each framework that is to use the GPU, with the files that the replay chose. Where
// there is none, a start-up of the driver alone is added to the outcomes and planned.
std::vector<ProbePlan> plan_probes(Explorer& explorer, std::vector<Outcome>& outcomes);

}  // namespace gpuwhy::observe
