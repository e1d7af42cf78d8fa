#include <fmt/format.h>

#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

void describe_library_wrong_major(const Unmet& unmet, Finding& finding) {
  const Need& need = unmet.need;
  std::optional<Version> found;
  std::optional<Version> wanted = Version::parse(after(finding.subject, ".so."));
  if (need.failure) {
    auto others = unmet.copies_of_other_majors();
    std::stable_partition(others.begin(), others.end(),
                          [&](const Copy* copy) { return unmet.world.in_environment(copy->path); });
    found = others.front()->release.version;
    found = found ? found : Version::parse(after(others.front()->name, ".so."));
    add_copies(finding, "found", others, "");
    add_search(finding, *need.failure);
  } else {
    found = need.got->release.version;
    add_load(finding, need);
  }
  if (!finding.needed.empty()) {
    wanted = need.range->lowest;
    finding.evidence.push_back({"needs", need.basis});
  }
  finding.found = found->text();
  finding.message =
      fmt::format("{} needs {} {} ({}), but {} {}", unmet.who(), library_title(finding.subject),
                  wanted->first(1).text(), finding.subject,
                  need.failure ? "the one installed is" : unmet.outcome.gets(), finding.found);
  if (need.got) {
    advise_dropping_entry(unmet.world, need.got->lookup, finding);
  }
  advise_install(unmet, finding);
  if (finding.subject == "libcudnn.so.8" && found->part(0) > 8) {
    advise_current_release(unmet.world, need.framework, finding);
  }
}

// It works today, and breaks on the day that the next major comes out.
Finding warn_of_open_bound(const Outcome& outcome, const Need& need) {
  const Owner& owner = *need.got->release.owner();
  return {.confidence = Confidence::possible,
          .message = fmt::format("{} needs {} {}, but nothing sets an upper bound on {}. A later "
                                 "install will get a major that it cannot load",
                                 outcome.title_of(need.framework), library_title(need.name),
                                 need.range->lowest.first(1).text(), owner.name),
          .subject = need.name,
          .framework = need.framework,
          .found = owner.version,
          .needed = need.range->specifier(),
          .fixes = {Install{{owner.name + need.range->specifier()}}},
          .step = need.step};
}

}  // namespace

std::vector<Finding> library_wrong_major(const World& world, const Outcome& outcome) {
  std::vector<Finding> findings =
      for_each_unmet(world, outcome, Cause::wrong_major, describe_library_wrong_major);
  if (const Need* need =
          find_where(outcome.needs, [](const Need& each) { return each.may_be_outgrown; });
      need != nullptr && findings.empty()) {
    findings.push_back(warn_of_open_bound(outcome, *need));
  }
  return findings;
}

}  // namespace gpuwhy::rules
