#include "rules/driver_fault.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {

std::vector<Finding> fabric_manager_down(const World& world, const Outcome& outcome) {
  return on_driver_fault(
      world, outcome, DriverFault::not_ready, [&](const DriverUse& /*use*/, Finding& finding) {
        finding.confidence = world.machine.nvswitch ? Confidence::certain : Confidence::likely;
        finding.message = "the driver is not ready, as happens while Fabric Manager is not running";
        finding.symptom = "system not yet initialized";
        finding.fixes.emplace_back(
            AskAdministrator{"have nvidia-fabricmanager started, in the driver's own version"});
      });
}

}  // namespace gpuwhy::rules
