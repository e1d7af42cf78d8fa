#include <algorithm>

#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

void describe_library_missing(const Unmet& unmet, Finding& finding) {
  const LoadFailure& failure = *unmet.need.failure;
  const std::string title = library_title(finding.subject);
  const bool is_nvidia = title != finding.subject;
  const auto usable = unmet.copies_that_would_do();
  finding.message =
      unmet.who() + " cannot find " + finding.subject + (is_nvidia ? " (" + title + ")" : "");
  finding.depends_on_machine = std::ranges::none_of(
      usable, [&](const Copy* copy) { return unmet.world.in_environment(copy->path); });
  add_search(finding, failure);
  add_chain(
      finding, "because",
      unmet.outcome.framework(finding.framework) != nullptr ? ImportChain() : unmet.need.chain);
  add_copies(finding, "unused", usable, "would do, but is not searched");
  add_copies(finding, "other", unmet.copies_of_other_majors(), "is another major");
  if (!usable.empty() && failure.lookup.route) {
    const std::vector<std::string>& wheels = usable.front()->wheel_directories;
    PrependPath prepend = put_first(unmet.world, "LD_LIBRARY_PATH",
                                    wheels.empty() ? usable.front()->directory : join(wheels, ":"));
    prepend.shown_as =
        wheels.empty() ? "" : "every " + parent_of(parent_of(wheels.front())) + "/*/lib";
    finding.fixes.emplace_back(prepend);
    if (!wheels.empty()) {
      return;
    }
  }
  if (unmet.outcome.from_log && is_nvidia) {
    if (usable.empty()) {
      advise_install(unmet, finding);
    }
    finding.fixes.emplace_back(Manual{
        "where it is installed, put its directory in LD_LIBRARY_PATH before Python starts; for "
        "NVIDIA's wheels, every site-packages/nvidia/*/lib",
        FixKind::launch});
  } else if (!failure.lookup.route && !is_nvidia && !unmet.outcome.from_log) {
    finding.fixes.emplace_back(Reinstall{{finding.framework}});
  } else if (is_nvidia || !advise_system_library(unmet, finding)) {
    advise_install(unmet, finding);
  }
}

}  // namespace

std::vector<Finding> library_missing(const World& world, const Outcome& outcome) {
  std::vector<Finding> findings =
      for_each_unmet(world, outcome, Cause::missing, describe_library_missing);
  for (Finding& finding : findings) {
    if (outcome.system_is_unseen && finding.depends_on_machine) {
      leave_to_system(outcome, finding);
    } else if (outcome.system_is_unseen &&
               std::ranges::any_of(finding.evidence, [&](const Evidence& each) {
                 return parent_of(each.path) == world.python.prefix + "/lib" &&
                        each.label == "unused";
               })) {
      finding.confidence = Confidence::possible;
      finding.message += ", unless the system has it or LD_LIBRARY_PATH names $CONDA_PREFIX/lib";
    }
  }
  return findings;
}

}  // namespace gpuwhy::rules
