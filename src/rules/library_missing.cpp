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
    finding.fixes.push_back(
        put_first(unmet.world, "LD_LIBRARY_PATH",
                  wheels.empty() ? usable.front()->directory : join(wheels, ":")));
    if (!wheels.empty()) {
      finding.fixes.back().summary = "before Python starts, put every " +
                                     parent_of(parent_of(wheels.front())) +
                                     "/*/lib in LD_LIBRARY_PATH";
      return;
    }
  }
  if (unmet.outcome.from_log && is_nvidia) {
    if (usable.empty()) {
      advise_install(unmet, finding);
    }
    finding.fixes.push_back(
        {Fix::Kind::launch,
         "where it is installed, put its directory in LD_LIBRARY_PATH before Python starts; for "
         "NVIDIA's wheels, every site-packages/nvidia/*/lib"});
  } else if (!failure.lookup.route && !is_nvidia && !unmet.outcome.from_log) {
    finding.fixes.push_back({.summary = "reinstall " + finding.framework + ", whose file this is",
                             .packages = {.reinstall = {finding.framework}}});
  } else {
    advise_install(unmet, finding);
  }
}

}  // namespace

std::vector<Finding> library_missing(const World& world, const Outcome& outcome) {
  return for_each_unmet(world, outcome, Cause::missing, describe_library_missing);
}

}  // namespace gpuwhy::rules
