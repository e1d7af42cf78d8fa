#include "rules/advice.hpp"
#include "rules/driver_fault.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {

std::vector<Finding> driver_stub(const World& world, const Outcome& outcome) {
  return on_driver_fault(
      world, outcome, DriverFault::stub, [&](const DriverUse& use, Finding& finding) {
        finding.message =
            "the libcuda.so.1 that gets loaded is the CUDA toolkit's stub, not the driver";
        finding.symptom = "CUDA driver is a stub library";
        if (!use.load || !advise_dropping_entry(world, use.load->lookup, finding)) {
          finding.fixes.emplace_back(
              outcome.from_log ? advice_for(Code::driver_stub)
                               : Manual{"remove the libcuda.so.1 that leads to the stub"});
        }
      });
}

}  // namespace gpuwhy::rules
