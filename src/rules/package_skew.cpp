#include <fmt/format.h>
#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"
#include "rules/unmet.hpp"

namespace gpuwhy::rules {
namespace {

void describe_package_skew(const Unmet& unmet, Finding& finding) {
  const LoadFailure& failure = *unmet.need.failure;
  const bool misses_library = failure.kind == LoadFailure::Kind::not_found;
  const std::string& base =
      misses_library ? failure.built_on : registry::of_symbol(failure.detail)->name;
  const Owner* owner = failure.requester.owner();
  finding.subject = owner != nullptr ? owner->name : finding.framework;
  if (misses_library) {
    finding.message = fmt::format(
        "{} was built for {} with CUDA {}, but the one installed is for CUDA {}", unmet.who(), base,
        *unmet.other_cuda_than(base), unmet.outcome.framework(base)->cuda->text());
    finding.evidence.push_back(file_evidence("wanted", failure.lookup.requested_by,
                                             failure.requester, "needs " + failure.lookup.name));
  } else {
    finding.message =
        unmet.who() + " was built for another release of " + base + " than the one installed";
    add_mismatch(finding, failure);
  }
  add_chain(finding, "because", unmet.need.chain);
  finding.fixes.emplace_back(
      Replace{finding.subject, "the build of " + finding.subject + " that is made for this " + base,
              "build it again from source"});
}

}  // namespace

std::vector<Finding> package_skew(const World& world, const Outcome& outcome) {
  std::vector<Finding> findings = known_faults(world, outcome, "package");
  for (Finding& finding :
       for_each_unmet(world, outcome, Cause::package_skew, describe_package_skew)) {
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace gpuwhy::rules
