#include <fmt/format.h>

#include "rules/advice.hpp"
#include "rules/kernels.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

constexpr std::string_view kExplanation =
    "An older driver runs machine code from any release of its CUDA major, but it compiles "
    "PTX only up to its own release. A library that has no machine code for the GPU, and PTX "
    "from a newer toolkit, fails with error 222: \"the provided PTX was compiled with an "
    "unsupported toolchain\".\n\n"
    "Install a build made with the driver's CUDA or an older one, or have the driver "
    "upgraded.";

void describe(const Outcome& outcome, const Kernels& kernels, const Gpu& /*gpu*/,
              Finding& finding) {
  const std::string cuda = outcome.driver->driver->cuda->text();
  finding.message =
      fmt::format("{} has only PTX for this GPU, and it is newer than the driver's CUDA {}",
                  outcome.title_of(kernels.framework), cuda);
  finding.symptom = "the provided PTX was compiled with an unsupported toolchain";
  finding.fixes.push_back(another_build_of(
      kernels.framework,
      fmt::format("install a build of {} made with CUDA {} or earlier", kernels.framework, cuda)));
  finding.fixes.push_back({Fix::Kind::admin, "have the driver upgraded"});
}

std::vector<Finding> apply(const World& /*world*/, const Outcome& outcome) {
  return for_each_misfit(outcome, Fit::ptx_too_new, describe);
}

}  // namespace

const Rule kPtxTooNew{"ptx-too-new",
                      "The only code for this GPU is PTX that the driver is too old to compile",
                      kExplanation, apply};

}  // namespace gpuwhy::rules
