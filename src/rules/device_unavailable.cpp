#include "rules/driver_fault.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

constexpr std::string_view kExplanation =
    "Starting the driver failed, crashed or did not return. The GPU may be reserved by another "
    "process, closed to this user, or in a state that needs a reset, as after a suspend. The "
    "messages include \"CUDA unknown error\" and \"CUDA-capable device(s) is/are busy or "
    "unavailable\".\n\n"
    "The fault is the machine's, not the environment's. gpuwhy waits 20 seconds for the driver;"
    " the variable GPUWHY_DEADLINE changes that.";

std::vector<Finding> apply(const World& /*world*/, const Outcome& outcome) {
  return on_driver_fault(outcome, DriverFault::other, [](const DriverUse& use, Finding& finding) {
    const std::string& mishap = use.driver->mishap;
    finding.confidence = mishap.empty() ? Confidence::certain : Confidence::likely;
    finding.message = mishap.empty() ? "the driver fails to start" : "the driver " + mishap;
    finding.symptom = mishap.empty() ? "CUDA driver initialization failed" : "";
    finding.fixes.push_back({Fix::Kind::admin,
                             "have the nvidia_uvm module reloaded, or the machine rebooted; "
                             "nvidia-smi and the kernel's log may say more"});
  });
}

}  // namespace

const Rule kDeviceUnavailable{"device-unavailable", "There is a driver, but the GPU cannot be used",
                              kExplanation, apply};

}  // namespace gpuwhy::rules
