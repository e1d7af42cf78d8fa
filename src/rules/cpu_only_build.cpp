#include <fmt/format.h>

#include "formats/text.hpp"
#include "model/tables.hpp"
#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

constexpr std::string_view kExplanation =
    "A plain \"pip install jax\" has no GPU support, and neither has PyTorch from its CPU "
    "index. conda picks CPU builds where it sees no driver, as on a login node or in an image "
    "build, unless CONDA_OVERRIDE_CUDA is set.\n\n"
    "JAX says \"a CUDA-enabled jaxlib is not installed\" and goes on with the CPU. PyTorch says"
    " \"Torch not compiled with CUDA enabled\".\n\n"
    "Install the CUDA build. People also choose a CPU build on purpose, so this is only a "
    "warning where another framework gets the GPU and the program does not ask this one for "
    "CUDA.";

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

std::vector<Finding> apply(const World& world, const Outcome& outcome) {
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
    if (!framework.folder.empty()) {
      finding.evidence.push_back({"imports", framework.folder, framework.folder});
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

}  // namespace

const Rule kCpuOnlyBuild{"cpu-only-build", "The installed framework was built without CUDA",
                         kExplanation, apply, kFollowsFromPackages};

}  // namespace gpuwhy::rules
