#include <fmt/format.h>

#include "model/tables.hpp"
#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

Fix advise(const World& world, const FrameworkUse& framework) {
  if (framework.name == "tensorflow" || framework.name == "onnxruntime") {
    const std::string wheel =
        framework.name == "tensorflow" ? "tensorflow[and-cuda]" : "onnxruntime-gpu";
    return another_build_of(std::string(before(wheel, "[")),
                            "uninstall it, then install \"" + wheel + "\"");
  }
  if (framework.from_conda && (framework.name == "jax" || framework.name == "torch")) {
    const std::string spec = framework.name == "jax" ? "jaxlib=*=cuda*" : "pytorch=*=cuda*";
    return {.summary = "install \"" + spec +
                       "\" from conda-forge, with CONDA_OVERRIDE_CUDA set to the GPU machine's "
                       "CUDA version if this one has no driver",
            .packages = {.conda = {spec}, .replace = framework.name},
            .brief = "install a CUDA build of " + framework.name};
  }
  if (framework.name != "jax") {
    return another_build_of(framework.name,
                            "uninstall " + framework.name + ", then install a CUDA build of it");
  }
  return python_holds_jax_back(world)
             ? another_build_of("jax", "install a CUDA build of JAX from its makers' own index",
                                "; PyPI has none for this Python")
             : another_build_of("jax", "install \"jax[cuda12]\"",
                                ", or \"jax[cuda13]\" for a driver from 580 on");
}

}  // namespace

std::vector<Finding> cpu_only_build(const World& world, const Outcome& outcome) {
  std::vector<Finding> findings;
  for (const FrameworkUse& framework : outcome.frameworks) {
    if (!framework.cpu_only) {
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
      const Variables symptoms{{"jax", "a CUDA-enabled jaxlib is not installed"},
                               {"torch", "Torch not compiled with CUDA enabled"}};
      finding.symptom = value_of(symptoms, framework.name);
      finding.fixes.push_back(advise(world, framework));
      if (framework.name == "jax" && python_holds_jax_back(world)) {
        advise_newer_jax(world, &framework, finding);
      }
    }
    findings.push_back(finding);
  }
  return findings;
}

}  // namespace gpuwhy::rules
