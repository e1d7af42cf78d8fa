// Passes the failed steps of a probe to the rules.
#pragma once

#include <span>

#include "model/finding.hpp"
#include "model/probe.hpp"

namespace gpuwhy::observe {

// Each failure that the `predicted` findings do not explain enters the outcome: as the driver's
// answer, or as a Problem. What was not tried enters as an unknown.
void note_probe(const ProbePlan& plan, std::span<const ProbeStep> steps,
                const std::vector<Finding>& predicted, Outcome& outcome);

// Adds each failed step to the finding that explains it, which the failure makes certain.
void confirm_findings(const ProbePlan& plan, std::span<const ProbeStep> steps,
                      std::vector<Finding>& findings);

}  // namespace gpuwhy::observe
