#include "rules/compilers.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {

std::vector<Finding> ptxas_missing(const World& world, const Outcome& outcome) {
  std::vector<Finding> findings;
  for (const ToolUse& use : outcome.tools) {
    if (use.chosen || use.optional || skipped_as_too_old(use) != nullptr) {
      continue;
    }
    Finding finding{.subject = use.name,
                    .framework = use.framework,
                    .step = use.step,
                    .depends_on_machine = true};
    finding.message =
        outcome.title_of(use.framework) + " finds no " + use.name + " to compile its kernels with";
    finding.symptom =
        use.must_know_gpu ? "No PTX compilation provider is available" : "Couldn't find ptxas";
    if (!use.directories.empty()) {
      finding.evidence.push_back({"searched", "NVIDIA's compiler wheel, PATH and /usr/local/cuda"});
    }
    advise_on_compiler(world, outcome, use, finding);
    if (outcome.system_is_unseen && finding.depends_on_machine) {
      leave_to_system(outcome, finding);
    }
    findings.push_back(finding);
  }
  return findings;
}

}  // namespace gpuwhy::rules
