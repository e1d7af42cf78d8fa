#include "rules/driver_fault.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {

std::vector<Finding> no_device(const World& world, const Outcome& outcome) {
  return on_driver_fault(
      world, outcome, DriverFault::no_device, [&](const DriverUse& use, Finding& finding) {
        finding.symptom = "no CUDA-capable device is detected";
        if (use.driver->mig_mode &&
            !(use.visible_devices && hides_every_gpu(*use.visible_devices))) {
          finding.message = "the GPU is in MIG mode, and has no instance that this process may use";
          finding.fixes.emplace_back(
              Fix(AskAdministrator{"have MIG instances made, or MIG mode turned off"})
                  .noting("instances do not outlast a reboot"));
        } else if (use.visible_devices) {
          finding.subject = "CUDA_VISIBLE_DEVICES";
          finding.depends_on_machine =
              finding.depends_on_machine && !hides_every_gpu(*use.visible_devices);
          finding.message =
              "CUDA_VISIBLE_DEVICES is \"" + *use.visible_devices + "\", which leaves no GPU";
          // Slurm writes this for a job that has asked for no GPU, so none is the user's to take.
          finding.fixes
              .emplace_back(
                  SetVariable{finding.subject}, "",
                  use.visible_devices == "NoDevFiles" ? Confidence::possible : Confidence::likely)
              .noting("or set it to the index of a GPU that is yours to use");
        } else if (world.machine.nvidia_card && !world.machine.kernel_module) {
          finding.message = "there is an NVIDIA card, but the driver's kernel module is not loaded";
          finding.fixes.emplace_back(Fix(AskAdministrator{"have the nvidia module loaded"})
                                         .noting("the kernel's log says why it was not"));
        } else {
          finding.message = "the driver finds no GPU that this process may use";
          finding.fixes.emplace_back(Manual{
              "ask the scheduler or the container for a GPU, or run on a machine that has one",
              FixKind::launch});
        }
      });
}

}  // namespace gpuwhy::rules
