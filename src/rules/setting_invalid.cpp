#include "rules/kernels.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

void describe_switched_off(const Outcome& outcome, const Kernels& kernels, const Gpu& /*gpu*/,
                           Finding& finding) {
  const bool is_forced = outcome.driver->ignores_cubins;
  finding.subject = is_forced ? "CUDA_FORCE_PTX_JIT" : "CUDA_DISABLE_PTX_JIT";
  finding.found = "1";
  finding.message = finding.subject + " makes the driver ignore " +
                    (is_forced ? "machine code" : "PTX") + ", and " +
                    outcome.title_of(kernels.framework) + " has nothing else for this GPU";
  finding.symptom = is_forced ? "no kernel image is available for execution on the device"
                              : "PTX JIT compilation was disabled";
  finding.fixes.emplace_back(SetVariable{finding.subject});
}

}  // namespace

std::vector<Finding> setting_invalid(const World& /*world*/, const Outcome& outcome) {
  return for_each_misfit(outcome, Fit::switched_off, describe_switched_off);
}

}  // namespace gpuwhy::rules
