#include <fmt/format.h>

#include "rules/advice.hpp"
#include "rules/kernels.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

void describe_ptx_too_new(const Outcome& outcome, const Kernels& kernels, const Gpu& /*gpu*/,
                          Finding& finding) {
  const std::string cuda = outcome.driver->driver->cuda->text();
  finding.message =
      fmt::format("{} has only PTX for this GPU, and it is newer than the driver's CUDA {}",
                  outcome.title_of(kernels.framework), cuda);
  finding.symptom = "the provided PTX was compiled with an unsupported toolchain";
  finding.fixes.emplace_back(
      Replace{kernels.framework,
              fmt::format("a build of {} made with CUDA {} or earlier", kernels.framework, cuda)});
  finding.fixes.emplace_back(AskAdministrator{"have the driver upgraded"});
}

}  // namespace

std::vector<Finding> ptx_too_new(const World& /*world*/, const Outcome& outcome) {
  return for_each_misfit(outcome, Fit::ptx_too_new, describe_ptx_too_new);
}

}  // namespace gpuwhy::rules
