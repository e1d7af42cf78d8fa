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
    advise_newer_jax(unmet.world, unmet.outcome.framework(need.framework), finding);
  }
}

}  // namespace

std::vector<Finding> library_wrong_major(const World& world, const Outcome& outcome) {
  return for_each_unmet(world, outcome, Cause::wrong_major, describe_library_wrong_major);
}

}  // namespace gpuwhy::rules
