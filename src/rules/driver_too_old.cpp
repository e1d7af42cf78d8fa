#include <fmt/format.h>

#include "model/tables.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {

std::vector<Finding> driver_too_old(const World& /*world*/, const Outcome& outcome) {
  std::vector<Finding> findings;
  const Driver* driver = outcome.driver_answer();
  // The toolkit's stub tells a version too, which is not the driver's.
  if (driver == nullptr || !driver->cuda || driver->gpus.empty()) {
    return findings;
  }
  for (const FrameworkUse& framework : outcome.frameworks) {
    if (!framework.cuda || framework.kept_off_gpu) {
      continue;
    }
    // Before CUDA 11, the minor had to be supported too.
    const Version needed = framework.cuda->first(framework.cuda->part(0) >= 11 ? 1 : 2);
    if (*driver->cuda >= needed) {
      continue;
    }
    const tables::CudaRelease* release = tables::cuda_release(needed);
    const std::string lowest =
        release != nullptr ? std::max(release->runs_on, release->driver).text() : "";
    const std::string found = driver->version ? driver->version->text() : "";
    findings.push_back(
        {.message = fmt::format("{} is for CUDA {}, but the driver{} supports up to CUDA {}",
                                framework.title, framework.cuda->text(),
                                found.empty() ? "" : " " + found, driver->cuda->text()),
         .subject = "libcuda.so.1",
         .framework = framework.name,
         .found = found,
         .needed = lowest.empty() ? "" : ">=" + lowest,
         .symptom = "CUDA driver version is insufficient for CUDA runtime version",
         .fixes = {Replace{framework.name, fmt::format("a build of {} for CUDA {}", framework.name,
                                                       driver->cuda->first(1).text())},
                   AskAdministrator{"have the driver upgraded" +
                                    (lowest.empty() ? "" : " to " + lowest + " or later")}},
         .step = outcome.driver->step});
  }
  for (const ToolUse& use : outcome.tools) {
    const auto version = use.chosen ? use.chosen->tool.version : std::nullopt;
    if (findings.empty() && version && version->first(1) > *driver->cuda) {
      findings.push_back(
          {.confidence = Confidence::likely,
           .message = fmt::format(
               "{} will compile with {} {}, but the driver supports up to CUDA {}",
               outcome.title_of(use.framework), use.name, version->text(), driver->cuda->text()),
           .subject = use.name,
           .framework = use.framework,
           .found = version->text(),
           .evidence = {{"runs", use.chosen->path + ", found through " + use.chosen->found_by,
                         use.chosen->path}},
           .fixes = {{Install{{"nvidia-cuda-nvcc-cu" + driver->cuda->first(1).text()}},
                      "the compiler of the driver's CUDA"}},
           .step = use.step});
    }
  }
  return findings;
}

}  // namespace gpuwhy::rules
