#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

Fix advise_on_absence(const Machine& machine) {
  if (machine.container) {
    return Manual{"start the container with the GPU: docker run --gpus all, or apptainer --nv",
                  FixKind::launch};
  }
  if (machine.wsl) {
    return AskAdministrator{"install the NVIDIA driver in Windows, not in Linux, and restart WSL"};
  }
  if (machine.nvidia_card) {
    return {AskAdministrator{"have the NVIDIA driver installed, with its CUDA part"},
            "this machine has an NVIDIA card"};
  }
  return Manual{"no NVIDIA card shows on this machine: run the program on one that has a GPU",
                FixKind::launch};
}

}  // namespace

std::vector<Finding> driver_missing(const World& world, const Outcome& outcome) {
  if (!outcome.driver || !outcome.driver->failure) {
    return {};
  }
  const DriverUse& use = *outcome.driver;
  const LoadFailure& failure = *use.failure;
  Finding finding{.subject = "libcuda.so.1",
                  .framework = use.framework,
                  .step = use.step,
                  .depends_on_machine = true};
  finding.symptom = registry::symptom(use.framework, Code::driver_missing);
  if (failure.kind != LoadFailure::Kind::not_found) {
    finding.message = "the NVIDIA driver's libcuda.so.1 cannot be loaded: " + failure.detail;
    finding.evidence.push_back(file_evidence("file", failure.path, failure.release));
    if (!advise_dropping_entry(world, failure.lookup, finding)) {
      finding.fixes.emplace_back(AskAdministrator{"have the NVIDIA driver installed again"});
    }
    return {finding};
  }
  add_search(finding, failure);
  const Copy* copy = find_where(use.copies, [&](const Copy& each) {
    return each.name == finding.subject && each.damage.empty() && !contains(each.path, "/stubs/") &&
           !contains(each.path, "compat/");
  });
  if (copy != nullptr) {
    finding.message =
        "the NVIDIA driver is installed, but its libcuda.so.1 is off the loader's path";
    add_copies(finding, "unused", {copy}, "");
    finding.fixes.emplace_back(put_first(world, "LD_LIBRARY_PATH", copy->directory));
  } else if (outcome.from_log) {
    finding.message =
        outcome.title_of(use.framework) + " could not find the NVIDIA driver's libraries";
    finding.fixes.emplace_back(advice_for(Code::driver_missing));
    finding.fixes.push_back({Manual{"where nvidia-smi works, put the directory of libcuda.so.1 in "
                                    "LD_LIBRARY_PATH, such as /usr/lib/wsl/lib on WSL2",
                                    FixKind::launch},
                             "", Confidence::possible});
  } else {
    finding.message = outcome.title_of(use.framework) +
                      " cannot find the NVIDIA driver (libcuda.so.1), so it gets no GPU";
    finding.fixes.emplace_back(advise_on_absence(world.machine));
    finding.evidence.push_back(
        {"note", "to check this environment for a GPU that is elsewhere, pass --gpu NAME"});
  }
  return {finding};
}

}  // namespace gpuwhy::rules
