#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/known_faults.hpp"
#include "rules/rule.hpp"
#include "rules/unmet.hpp"

namespace gpuwhy::rules {
namespace {

constexpr std::string_view kExplanation =
    "jax, jaxlib and the CUDA plugin are released together, and an extension of PyTorch works "
    "only with the release that it was compiled for. Installers do not always know this, so "
    "upgrading one package can break another.\n\n"
    "The signs are an ImportError with \"undefined symbol: _ZN3c10...\", or JAX's own complaint"
    " about its parts. Install the releases that belong together.";

void describe(const Unmet& unmet, Finding& finding) {
  finding.subject = finding.framework;
  finding.message = unmet.who() + " was built for another release of torch than the one installed";
  add_mismatch(finding, *unmet.need.failure);
  add_chain(finding, "because", unmet.need.chain);
  finding.fixes.push_back(
      another_build_of(finding.framework,
                       "install the build of " + finding.framework + " that is made for this torch",
                       ", or build it again from source"));
}

std::vector<Finding> apply(const World& world, const Outcome& outcome) {
  std::vector<Finding> findings = known_faults(world, outcome, "package");
  for (Finding& finding : for_each_unmet(world, outcome, Cause::package_skew, describe)) {
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace

const Rule kPackageSkew{"package-skew", "Packages that must match do not", kExplanation, apply,
                        kFollowsFromPackages};

}  // namespace gpuwhy::rules
