#include <algorithm>

#include "formats/text.hpp"
#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

constexpr std::string_view kExplanation =
    "The loader searched every place that it would, and none has a file of that name. Either "
    "the library was never installed, or it lies in a folder that this program does not search.\n\n"
    "JAX often does not name the library. With no cuDNN it reports CUDNN_STATUS_INTERNAL_ERROR "
    "and then \"DNN library initialization failed\", however much GPU memory is free; newer "
    "releases say \"Unable to load cuDNN\" and go on with the CPU. A jaxlib installed without "
    "its CUDA extra brings no NVIDIA libraries. PyTorch stops at import with \"cannot open "
    "shared object file\".\n\n"
    "Install the library into the environment, or add the folder of an existing copy to "
    "LD_LIBRARY_PATH before Python starts. Setting that variable from inside Python has no "
    "effect.";

void describe(const Unmet& unmet, Finding& finding) {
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
    const std::vector<std::string>& wheels = usable.front()->wheel_folders;
    finding.fixes.push_back(put_first(unmet.world, "LD_LIBRARY_PATH",
                                      wheels.empty() ? usable.front()->folder : join(wheels, ":")));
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
         "where it is installed, put its folder in LD_LIBRARY_PATH before Python starts; for "
         "NVIDIA's wheels, every site-packages/nvidia/*/lib"});
  } else if (!failure.lookup.route && !is_nvidia && !unmet.outcome.from_log) {
    finding.fixes.push_back({.summary = "reinstall " + finding.framework + ", whose file this is",
                             .packages = {.reinstall = {finding.framework}}});
  } else {
    advise_install(unmet, finding);
  }
}

std::vector<Finding> apply(const World& world, const Outcome& outcome) {
  return for_each_unmet(world, outcome, Cause::missing, describe);
}

}  // namespace

const Rule kLibraryMissing{"library-missing", "A library that the program needs cannot be found",
                           kExplanation, apply, kFollowsFromPackages};

}  // namespace gpuwhy::rules
