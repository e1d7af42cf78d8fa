#include "rules/driver_fault.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

void describe_reserved(const Gpu& gpu, bool may_get_by, Finding& finding) {
  finding.subject = gpu.name;
  finding.symptom = "CUDA-capable device(s) is/are busy or unavailable";
  if (gpu.mode == Gpu::Mode::prohibited) {
    finding.message = "the GPU's compute mode is \"prohibited\"";
    finding.fixes.emplace_back(AskAdministrator{"have its compute mode set to default"});
  } else {
    // The holder may be the MPS server, through which others do share the GPU.
    finding.confidence = may_get_by ? Confidence::possible : Confidence::likely;
    finding.message = "the GPU takes one process at a time, and process " +
                      std::to_string(gpu.holders.front().id) + " has it";
    finding.fixes.emplace_back(Manual{
        "wait for that process, or choose another GPU with CUDA_VISIBLE_DEVICES", FixKind::launch});
  }
}

}  // namespace

std::vector<Finding> device_unavailable(const World& world, const Outcome& outcome) {
  return on_driver_fault(
      world, outcome, DriverFault::other, [&](const DriverUse& use, Finding& finding) {
        const std::string& child_error = use.driver->child_error;
        if (child_error.empty() && !use.driver->gpus.empty()) {
          describe_reserved(
              use.driver->gpus.front(),
              use.driver->gpus.size() > 1 || world.variables.contains("CUDA_MPS_PIPE_DIRECTORY"),
              finding);
        } else if (!world.machine.closed_device.empty()) {
          finding.subject = world.machine.closed_device;
          finding.message = "this user may not open " + finding.subject;
          finding.fixes.emplace_back(
              AskAdministrator{"have this user added to the group that owns it"});
        } else {
          finding.confidence = child_error.empty() ? Confidence::certain : Confidence::likely;
          finding.message =
              child_error.empty() ? "the driver fails to start" : "the driver " + child_error;
          finding.symptom = child_error.empty() ? "CUDA driver initialization failed" : "";
          finding.fixes.emplace_back(
              Fix(AskAdministrator{"have the nvidia_uvm module reloaded, or the machine rebooted"})
                  .noting("nvidia-smi and the kernel's log may say more"));
        }
      });
}

}  // namespace gpuwhy::rules
