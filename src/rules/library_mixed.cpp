#include <fmt/format.h>

#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

void describe_stray_part(const Unmet& unmet, Finding& finding) {
  const Load& load = *unmet.need.got;
  finding.found = load.release.version->text();
  finding.message = fmt::format("{} will get parts of two releases of cuDNN, {} and {}",
                                unmet.who(), unmet.need.range->lowest.text(), finding.found);
  add_load(finding, unmet.need);
  finding.evidence.push_back({"but", unmet.need.basis});
  advise_dropping_entry(unmet.world, load.lookup, finding);
  finding.fixes.emplace_back(
      Manual{"leave only one whole release of cuDNN where the loader finds it", FixKind::launch});
  // The stray part is found only where the whole release has lost its own.
  const Need* front = find_where(unmet.outcome.needs, [](const Need& each) {
    return each.got && each.name.starts_with("libcudnn.so");
  });
  if (front != nullptr && front->got->release.owner() != nullptr &&
      unmet.copies_that_would_do().empty()) {
    finding.fixes.emplace_back(reinstall(front->got->release, front->got->path));
  }
}

void describe_misfit(const Unmet& unmet, Finding& finding) {
  const LoadFailure& failure = *unmet.need.failure;
  finding.needed = "";
  finding.message = fmt::format("{} {} {} from {}, whose {} does not fit this environment",
                                unmet.who(), unmet.outcome.gets(), finding.subject,
                                parent_of(unmet.intruder()->path), library_title(finding.subject));
  finding.evidence.push_back(file_evidence("wanted", failure.lookup.requested_by, failure.requester,
                                           "needs " + failure.lookup.name + ", which is not here"));
}

// The catalogue knows no symbols, so only the newest release can be trusted to have them all.
Fix advise_upgrade(const Unmet& unmet, const std::string& wanted) {
  const Owner* owner = unmet.need.failure->release.owner();
  if (owner != nullptr && !owner->conda && owner->name.starts_with("nvidia-")) {
    return {Install{{owner->name + ">" + owner->version}}, wanted};
  }
  return Replace{unmet.need.framework, wanted, "a later one"};
}

void describe_library_mixed(const Unmet& unmet, Finding& finding) {
  if (unmet.need.got) {
    describe_stray_part(unmet, finding);
    return;
  }
  if (unmet.has_misfit_intruder()) {
    describe_misfit(unmet, finding);
    return;
  }
  const LoadFailure& failure = *unmet.need.failure;
  const std::string requester = library_title(std::string(base_name(failure.lookup.requested_by)));
  const std::string provider =
      failure.path.empty() ? "its libraries" : library_title(finding.subject);
  finding.found = failure.release.version ? failure.release.version->text() : "";
  finding.needed = "";
  finding.message =
      fmt::format("{} cannot load {}, which needs another release of {}{}", unmet.who(), requester,
                  provider, finding.found.empty() ? "" : " than " + finding.found);
  if (requester == provider) {
    finding.message = fmt::format("{} {} parts of two releases of {}", unmet.who(),
                                  unmet.outcome.gets(), provider);
  }
  add_mismatch(finding, failure);
  if (unmet.outcome.from_log) {
    finding.fixes.emplace_back(advice_for(Code::library_mixed));
  }
  if (!advise_dropping_entry(unmet.world, failure.lookup, finding)) {
    finding.fixes.emplace_back(
        advise_upgrade(unmet, provider + " of the CUDA release that " + requester + " comes from"));
  }
}

}  // namespace

std::vector<Finding> library_mixed(const World& world, const Outcome& outcome) {
  return for_each_unmet(world, outcome, Cause::mixed, describe_library_mixed);
}

}  // namespace gpuwhy::rules
