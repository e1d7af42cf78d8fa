#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"
#include "rules/unmet.hpp"

namespace gpuwhy::rules {
namespace {

void describe_package_skew(const Unmet& unmet, Finding& finding) {
  finding.subject = finding.framework;
  const std::string& base = registry::of_symbol(unmet.need.failure->detail)->name;
  finding.message =
      unmet.who() + " was built for another release of " + base + " than the one installed";
  add_mismatch(finding, *unmet.need.failure);
  add_chain(finding, "because", unmet.need.chain);
  finding.fixes.emplace_back(Replace{
      finding.framework, "the build of " + finding.framework + " that is made for this " + base,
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
