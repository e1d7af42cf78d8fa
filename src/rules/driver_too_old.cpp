#include <fmt/format.h>

#include "model/tables.hpp"
#include "rules/advice.hpp"
#include "rules/kernels.hpp"
#include "rules/rule.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {

namespace {

// NVIDIA's forward-compatibility package is a newer libcuda that runs over the old kernel module.
std::optional<Fix> forward_compatibility(const Driver& driver, int cuda) {
  static const auto cards = embedded::list("data/cuda.toml", "forward_compatible_cards");
  const std::vector<std::string> name = words(driver.gpus.front().name, " -");
  for (const auto& [release, branches] :
       embedded::pairs("data/cuda.toml", "forward_compatibility")) {
    if (driver.version && Version::parse(release)->part(0) == cuda &&
        has(words(branches), driver.version->first(1).text()) &&
        std::ranges::find_first_of(name, cards) != name.end()) {
      Fix fix(Manual{"install it apart from any environment", FixKind::launch},
              "NVIDIA's forward-compatibility package, which this card and driver allow");
      fix.actions.front().command =
          words("conda create -y -p ./compat -c conda-forge cuda-compat=" + release);
      fix.then(Manual{"start the program with compat/cuda-compat first in LD_LIBRARY_PATH",
                      FixKind::launch});
      return fix;
    }
  }
  return std::nullopt;
}

void advise_fitting_copy(const World& world, const Outcome& outcome, const ToolUse& use,
                         Finding& finding) {
  const ToolCopy* fitting = find_where(use.others, [&](const ToolCopy& each) {
    return each.passed_over.empty() && each.tool.version >= use.lowest_good(outcome.gpus()) &&
           each.tool.version->first(1) <= *outcome.driver_answer()->cuda;
  });
  if (fitting != nullptr && use.chosen->yields_to_path) {
    finding.fixes.emplace(finding.fixes.begin(),
                          put_first(world, "PATH", parent_of(fitting->path)));
  }
}

void describe_compression(const Outcome& outcome, const Kernels& kernels, const Gpu& /*gpu*/,
                          Finding& finding) {
  const Driver& driver = *outcome.driver_answer();
  finding.message = fmt::format(
      "the GPU code of {} is compressed with zstd, which a driver reads only from release 550 on",
      outcome.title_of(kernels.framework));
  finding.subject = "libcuda.so.1";
  finding.found = driver.version ? driver.version->text() : "";
  finding.needed = ">=550";
  finding.symptom = "device kernel image is invalid";
  finding.fixes = {
      Replace{kernels.framework,
              fmt::format("a build of {} made with CUDA 12.6 or earlier", kernels.framework)},
      AskAdministrator{"have the driver upgraded to 550 or later"}};
}

std::vector<Finding> compiler_too_new(const World& world, const Outcome& outcome) {
  std::vector<Finding> findings;
  const Driver* driver = outcome.driver_answer();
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
      advise_fitting_copy(world, outcome, use, findings.back());
    }
  }
  return findings;
}

}  // namespace

std::vector<Finding> driver_too_old(const World& world, const Outcome& outcome) {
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
    if (const auto fix = other_build(world, framework, driver->cuda->part(0))) {
      findings.back().fixes.front() = *fix;
    }
    if (const auto fix = forward_compatibility(*driver, needed.part(0))) {
      findings.back().fixes.insert(findings.back().fixes.begin() + 1, *fix);
    }
  }
  if (findings.empty()) {
    findings = for_each_misfit(outcome, Fit::compression_too_new, describe_compression);
  }
  return findings.empty() ? compiler_too_new(world, outcome) : findings;
}

}  // namespace gpuwhy::rules
