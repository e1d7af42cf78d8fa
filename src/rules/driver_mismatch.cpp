#include "rules/driver_fault.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {

std::vector<Finding> driver_mismatch(const World& world, const Outcome& outcome) {
  return on_driver_fault(
      world, outcome, DriverFault::mismatch, [&](const DriverUse& use, Finding& finding) {
        finding.message =
            "the libcuda.so.1 that gets loaded does not match the driver's kernel module";
        finding.symptom = "system has unsupported display driver / cuda driver combination";
        finding.found = use.driver->version ? use.driver->version->text() : "";
        if (world.machine.kernel_module) {
          finding.needed = world.machine.kernel_module->text();
          finding.evidence.push_back({"kernel", "the loaded module is " + finding.needed});
        }
        if (outcome.from_log) {
          finding.fixes.push_back(
              {Manual{"where a container or LD_LIBRARY_PATH brings a libcuda of its "
                      "own, as in /usr/local/cuda/compat, take it off the path",
                      FixKind::launch},
               "", Confidence::possible});
        }
        if (!advise_other_driver(world, use, finding)) {
          finding.fixes.emplace_back(AskAdministrator{
              "reboot the machine, so that the upgraded driver's module is loaded"});
        }
      });
}

}  // namespace gpuwhy::rules
