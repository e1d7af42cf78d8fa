#include "model/tables.hpp"
#include "packages/catalogue.hpp"
#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

Replace gpu_build_of(const World& world, const FrameworkUse& framework) {
  Replace replace{framework.name, "a CUDA build of " + framework.name};
  const registry::Entry* entry = registry::find(framework.name);
  if (entry == nullptr) {
    return replace;
  }
  if (framework.from_conda && !catalogue::conda_builds_of(entry->conda.name).empty()) {
    replace.conda_guess = entry->conda.name + "=*=cuda*";
  } else if (entry->held_back_at(world.python.version)) {
    replace.wanted +=
        " from " + entry->title + "'s package index, since PyPI has none for this Python";
  } else if (!entry->pypi.gpu_build.empty()) {
    replace.example = entry->pypi.gpu_build;
  }
  return replace;
}

}  // namespace

std::vector<Finding> cpu_only_build(const World& world, const Outcome& outcome) {
  std::vector<Finding> findings;
  for (const FrameworkUse& framework : outcome.frameworks) {
    // A library that imports one inside a function, beside another that has the GPU, wants no more.
    const bool is_a_librarys_own = outcome.another_framework_has_gpu &&
                                   !is_certain(framework.chain) &&
                                   contains(framework.chain.back().location.file, "-packages/");
    if (!framework.cpu_only || is_a_librarys_own) {
      continue;
    }
    Finding finding{.subject = framework.name,
                    .framework = framework.name,
                    .found = framework.version,
                    .location = start_of(framework.chain),
                    .step = framework.step};
    finding.message = framework.title +
                      (outcome.from_log ? " had no GPU: " : " will run on the CPU: ") +
                      framework.build + " has no CUDA support";
    if (!framework.directory.empty()) {
      finding.evidence.push_back({"imports", framework.directory, framework.directory});
    }
    add_chain(finding, "because", finding.location ? framework.chain : ImportChain());
    if (outcome.another_framework_has_gpu && !framework.asked_for_gpu) {
      finding.severity = Severity::warning;
      finding.evidence.push_back(
          {"note", "another framework gets the GPU, so this may be on purpose"});
    } else {
      finding.symptom = registry::symptom(framework.name, Code::cpu_only_build);
      const FrameworkUse* other = find_where(
          outcome.frameworks, [](const FrameworkUse& each) { return each.cuda.has_value(); });
      // CUDA 12 runs on the most drivers and GPUs that are in use.
      finding.fixes.push_back(
          other_build(world, framework, other != nullptr ? other->cuda->part(0) : 12)
              .value_or(gpu_build_of(world, framework)));
      if (const registry::Entry* entry = registry::find(framework.name);
          entry != nullptr && entry->held_back_at(world.python.version)) {
        advise_current_release(world, framework.name, finding);
      }
    }
    findings.push_back(finding);
  }
  return findings;
}

}  // namespace gpuwhy::rules
