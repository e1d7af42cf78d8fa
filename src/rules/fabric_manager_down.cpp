#include "rules/driver_fault.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

constexpr std::string_view kExplanation =
    "On a machine whose GPUs are joined by NVSwitch, CUDA gives error 802, \"system not yet "
    "initialized\", until the nvidia-fabricmanager service runs. nvidia-smi looks healthy "
    "meanwhile.\n\n"
    "An administrator must start that service, in the same version as the driver.";

std::vector<Finding> apply(const World& world, const Outcome& outcome) {
  return on_driver_fault(
      world, outcome, DriverFault::not_ready, [&](const DriverUse& /*use*/, Finding& finding) {
        finding.confidence = world.machine.nvswitch ? Confidence::certain : Confidence::likely;
        finding.message = "the driver is not ready, as happens while Fabric Manager is not running";
        finding.symptom = "system not yet initialized";
        finding.fixes.push_back(
            {Fix::Kind::admin, "have nvidia-fabricmanager started, in the driver's own version"});
      });
}

}  // namespace

const Rule kFabricManagerDown{"fabric-manager-down", "The GPUs are waiting for Fabric Manager",
                              kExplanation, apply};

}  // namespace gpuwhy::rules
