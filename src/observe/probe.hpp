// Runs the steps of a plan on the real GPU, in a child with a deadline for each.
#pragma once

#include <functional>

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

}  // namespace gpuwhy::observe
