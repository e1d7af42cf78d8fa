#include <fmt/format.h>

#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

void describe_failure(const Unmet& unmet, const LoadFailure& failure, Finding& finding) {
  finding.message = unmet.who() + " cannot load " + finding.subject + ": ";
  if (failure.kind == LoadFailure::Kind::not_found) {
    const Obstacle& obstacle = failure.lookup.obstacles.front();
    finding.message += "it " + obstacle.reason;
    add_search(finding, failure);
    finding.fixes.emplace_back(reinstall(failure.release, obstacle.path));
  } else if (failure.kind == LoadFailure::Kind::unusable) {
    finding.message += failure.detail;
    finding.evidence.push_back(file_evidence("file", failure.path, failure.release));
    if (failure.lookup.route) {
      finding.evidence.push_back(
          {"because", "it is found through " + describe(failure.lookup.place)});
    }
    finding.fixes.emplace_back(reinstall(failure.release, failure.path));
    advise_dropping_entry(unmet.world, failure.lookup, finding);
  } else {
    finding.message = fmt::format("{} cannot load {}: nothing provides {}", unmet.who(),
                                  base_name(failure.lookup.requested_by), failure.detail);
    add_mismatch(finding, failure);
    advise_dropping_entry(unmet.world, failure.lookup, finding);
    finding.fixes.emplace_back(Manual{"install a build of " + finding.framework +
                                      " that was made for the libraries of this environment"});
  }
}

void describe_library_unloadable(const Unmet& unmet, Finding& finding) {
  if (unmet.need.failure) {
    describe_failure(unmet, *unmet.need.failure, finding);
    return;
  }
  const Load& load = *unmet.need.got;
  finding.confidence = std::max(finding.confidence, Confidence::likely);
  finding.message =
      finding.subject + " " + load.release.child_error + " when asked for its version";
  add_load(finding, unmet.need);
  finding.fixes.emplace_back(reinstall(load.release, load.path));
}

}  // namespace

std::vector<Finding> library_unloadable(const World& world, const Outcome& outcome) {
  return for_each_unmet(world, outcome, Cause::unloadable, describe_library_unloadable);
}

}  // namespace gpuwhy::rules
