#include <fmt/format.h>

#include "model/tables.hpp"
#include "rules/advice.hpp"
#include "rules/kernels.hpp"
#include "rules/known_faults.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

constexpr std::string_view kExplanation =
    "A library holds machine code for certain GPUs, which also runs on later ones of the same"
    " major compute capability, and may hold PTX, which the driver can compile for any later "
    "one. gpuwhy reads which the installed files hold, and objects where less than a tenth of a "
    "library's code runs on the GPU. A new GPU needs a newer build; CUDA 13 and cuDNN 9.11 have "
    "dropped all before compute capability 7.5, such as the V100 and the GTX 1080.\n\n"
    "torch.cuda.is_available() stays True. The first kernel fails with \"no kernel image is "
    "available for execution on the device\". PyTorch also compiles some operations with NVRTC, "
    "and one that is older than the GPU says \"invalid value for --gpu-architecture\"; that is a "
    "warning.\n\n"
    "Install a build for the CUDA release that the finding names.";

constexpr const char* kNoImage = "no kernel image is available for execution on the device";

std::string name_of(const Gpu& gpu) {
  return fmt::format("{} (compute capability {})", gpu.name.empty() ? "this GPU" : gpu.name,
                     gpu.capability->text());
}

Fix advise(const std::string& framework, const Gpu& gpu, bool too_old) {
  return another_build_of(framework, "install a build of " + framework + " for " +
                                         tables::cuda_to_look_for(*gpu.capability, too_old));
}

void describe(const Outcome& outcome, const Kernels& kernels, const Gpu& gpu, Finding& finding) {
  finding.message = outcome.title_of(kernels.framework) + " has no code for " + name_of(gpu);
  finding.symptom = kNoImage;
  const GpuTarget& oldest =
      *std::ranges::min_element(kernels.code.front().targets, {}, &GpuTarget::number);
  finding.fixes.push_back(advise(kernels.framework, gpu,
                                 gpu.capability < Version{oldest.number / 10, oldest.number % 10}));
}

std::vector<Finding> apply(const World& world, const Outcome& outcome) {
  std::vector<Finding> findings = for_each_misfit(outcome, Fit::no_code, describe);
  const auto is_reported = [&](const std::string& name) {
    return std::ranges::count(findings, name, &Finding::framework) > 0;
  };
  // Those that compile while they run have no kernels to read, and are held to their CUDA's limit.
  for (const FrameworkUse& framework : outcome.frameworks) {
    const tables::CudaRelease* major =
        framework.cuda ? tables::cuda_release(framework.cuda->first(1)) : nullptr;
    const Gpu gpu = outcome.gpus().empty() ? Gpu() : outcome.gpus().front();
    if (major != nullptr && gpu.capability && *gpu.capability < major->gpus &&
        !framework.kept_off_gpu && !is_reported(framework.name)) {
      findings.push_back(
          {.message = fmt::format("{} is for CUDA {}, which has dropped {}", framework.title,
                                  framework.cuda->first(1).text(), name_of(gpu)),
           .subject = framework.name,
           .framework = framework.name,
           .found = gpu.capability->text(),
           .needed = ">=" + major->gpus.text(),
           .symptom = kNoImage,
           .fixes = {advise(framework.name, gpu, true)},
           .step = outcome.driver->step});
    }
  }
  for (Finding& finding : known_faults(world, outcome, "gpu")) {
    if (!is_reported(finding.framework)) {
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

}  // namespace

const Rule kGpuArchUnsupported{"gpu-arch-unsupported",
                               "The installed code does not run on this GPU", kExplanation, apply};

}  // namespace gpuwhy::rules
