#include <fmt/format.h>

#include "formats/packaging/metadata.hpp"
#include "model/tables.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"
#include "rules/unmet.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

std::optional<Finding> judge(const FrameworkUse& framework, const Need& need) {
  const Release& release = need.got->release;
  const Owner* lost = find_where(release.owners, [&](const Owner& owner) {
    return !owner.intact && cuda_major_in(owner.name) == framework.cuda->part(0);
  });
  if (lost == nullptr || release.owner() == nullptr) {
    return std::nullopt;
  }
  Finding finding{.confidence = Confidence::likely,
                  .subject = need.name,
                  .framework = framework.name,
                  .step = need.step};
  finding.explains_framework = true;
  finding.message =
      fmt::format("{} is for CUDA {}, but {} has written over its {}", framework.title,
                  framework.cuda->first(1).text(), release.owner()->label(), lost->label());
  finding.evidence.push_back(file_evidence("loads", need.got->path, release));
  finding.fixes.emplace_back(Remove{{release.owner()->name}}).then(Reinstall{{lost->name}});
  return finding;
}

// The file that has taken its place lacks a symbol.
void describe_overwritten(const Unmet& unmet, Finding& finding) {
  const LoadFailure& failure = *unmet.need.failure;
  const Owner& lost = *find_where(failure.release.owners, std::not_fn(&Owner::intact));
  finding.message = fmt::format("{} cannot load {}: {} has written over the {} of {}", unmet.who(),
                                base_name(failure.lookup.requested_by),
                                failure.release.owner()->label(), finding.subject, lost.label());
  add_mismatch(finding, failure);
  finding.fixes.emplace_back(Remove{{failure.release.owner()->name}}).then(Reinstall{{lost.name}});
}

}  // namespace

std::vector<Finding> library_overwritten(const World& world, const Outcome& outcome) {
  std::vector<Finding> findings =
      for_each_unmet(world, outcome, Cause::overwritten, describe_overwritten);
  if (!findings.empty()) {
    return findings;
  }
  for (const FrameworkUse& framework : outcome.frameworks) {
    // A library that is absent comes first, and the fix for that removes the other set of wheels.
    const bool lacks_library = std::ranges::any_of(outcome.needs, [&](const Need& need) {
      return need.framework == framework.name && need.failure &&
             need.failure->kind == LoadFailure::Kind::not_found &&
             tables::family_of(need.failure->lookup.requested_by) == nullptr;
    });
    for (const Need& need : outcome.needs) {
      const bool counts =
          !lacks_library && framework.cuda && need.framework == framework.name && need.got;
      if (const auto finding = counts ? judge(framework, need) : std::nullopt) {
        findings.push_back(*finding);
        break;
      }
    }
  }
  return findings;
}

}  // namespace gpuwhy::rules
