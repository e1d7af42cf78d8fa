#include "rules/compilers.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

void judge(const ToolUse& use, const Version& version, const Version& lowest, Finding& finding) {
  if (version < use.refused_below) {
    finding.message += ", and refuses any before " + use.refused_below->text();
    finding.symptom = use.chosen ? "XLA requires ptxas version 11.8 or higher"
                                 : "Couldn't find a suitable version of ptxas";
  } else if (version < use.warns_below) {
    finding.severity = Severity::warning;
    finding.message += ", which can miscompile its code";
    finding.symptom = "which is older than " + use.warns_below->text();
  } else {
    finding.severity = use.must_know_gpu ? Severity::error : Severity::warning;
    finding.confidence = Confidence::likely;
    finding.message += ", but this GPU needs " + lowest.text() + " or later";
    finding.message += use.must_know_gpu ? "" : ", so the driver will compile in its place";
    finding.symptom = "ptxas does not support CC";
  }
}

}  // namespace

std::vector<Finding> ptxas_too_old(const World& world, const Outcome& outcome) {
  std::vector<Finding> findings;
  for (const ToolUse& use : outcome.tools) {
    const ToolCopy* copy = use.chosen ? &*use.chosen : skipped_as_too_old(use);
    const Version lowest = use.lowest_good(outcome.gpus());
    if (copy == nullptr || !copy->tool.version || *copy->tool.version >= lowest) {
      continue;
    }
    Finding finding{.subject = use.name,
                    .framework = use.framework,
                    .found = copy->tool.version->text(),
                    .needed = ">=" + lowest.text(),
                    .step = use.step};
    finding.depends_on_machine = !world.in_environment(copy->path);
    const char* uses = outcome.from_log ? " used " : " will use ";
    const char* verb = use.chosen ? uses : " finds only ";
    finding.message = outcome.title_of(use.framework) + verb + use.name + " " + finding.found;
    judge(use, *copy->tool.version, lowest, finding);
    if (use.chosen && !copy->path.empty()) {
      finding.evidence.push_back({"runs", copy->path, copy->path});
    }
    if (use.chosen && !copy->found_by.empty()) {
      finding.evidence.push_back(
          {"because", "it is the first that XLA finds, through " + copy->found_by});
    }
    advise_on_compiler(world, outcome, use, finding);
    findings.push_back(finding);
  }
  return findings;
}

}  // namespace gpuwhy::rules
