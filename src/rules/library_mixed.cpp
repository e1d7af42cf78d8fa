#include <fmt/format.h>

#include "formats/text.hpp"
#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

constexpr std::string_view kExplanation =
    "NVIDIA's libraries need each other, and each finds the next by its own search. So one can "
    "come from the environment and the next from an older toolkit on LD_LIBRARY_PATH, or from "
    "another package.\n\n"
    "The usual pair is a new cuSPARSE and an older nvJitLink, which gives \"undefined symbol: "
    "__nvJitLinkComplete_12_4\" in PyTorch and \"Unable to load cuSPARSE\" in JAX.\n\n"
    "Take the older toolkit off LD_LIBRARY_PATH, or bring both libraries to the same release.";

void describe(const Unmet& unmet, Finding& finding) {
  const LoadFailure& failure = *unmet.need.failure;
  const std::string requester = library_title(std::string(base_name(failure.lookup.requested_by)));
  const std::string provider =
      failure.path.empty() ? "its libraries" : library_title(finding.subject);
  finding.found = failure.release.version ? failure.release.version->text() : "";
  finding.needed = "";
  finding.message =
      fmt::format("{} cannot load {}, which needs another release of {}{}", unmet.who(), requester,
                  provider, finding.found.empty() ? "" : " than " + finding.found);
  add_mismatch(finding, failure);
  if (!advise_dropping_entry(unmet.world, failure.lookup, finding)) {
    finding.fixes.push_back({Fix::Kind::packages, "upgrade " + provider +
                                                      " to the CUDA release that " + requester +
                                                      " comes from, or a later one"});
  }
}

std::vector<Finding> apply(const World& world, const Outcome& outcome) {
  return for_each_unmet(world, outcome, Cause::mixed, describe);
}

}  // namespace

const Rule kLibraryMixed{"library-mixed", "Parts of different CUDA releases meet in one process",
                         kExplanation, apply};

}  // namespace gpuwhy::rules
