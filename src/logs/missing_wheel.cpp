// A build that ran only because the release has no wheel for this Python. Whatever stopped it, the
// cure is another Python or another release.
#include <fmt/format.h>

#include "formats/packaging/metadata.hpp"
#include "logs/incidents.hpp"
#include "logs/release_values.hpp"
#include "logs/remedies.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

// The line that gives the release whose build failed, or null.
const Match* failed_release(const Log& log) {
  // pip asks a source release for its requirements as soon as it has fetched it.
  constexpr size_t kReach = 500;
  const Match* named = log.fact("failed_build");
  if (named == nullptr) {
    const Match* died = log.fact("died");
    // A paste may end before pip's own words.
    for (const char* meaning : {"complaint", "exception"}) {
      died = died != nullptr || log.all(meaning).empty() ? died : log.all(meaning).front();
    }
    return died != nullptr ? log.last_before(*died, "source-release", kReach) : nullptr;
  }
  const Match* fetched = line_on_package(log, "source-release", named->text("failed_build"));
  return fetched != nullptr ? fetched : line_on_package(log, "pinned", named->text("failed_build"));
}

}  // namespace

void add_missing_wheel(const Log& log, LogAnalysis& analysis) {
  const Match* release = failed_release(log);
  if (release == nullptr) {
    return;
  }
  Match match = *release;
  match.values["spec"] =
      fmt::format("{}=={}", normal_package_name(match.text("dist")), match.text("release"));
  const Variables values = values_for(log, match, {});
  if (!values.contains("release_with_wheel") &&
      !(python_of(log) && values.contains("other_python"))) {
    return;
  }
  for (Incident& each : analysis.incidents) {
    each.weight = each.weight < Incident::Weight::echo ? Incident::Weight::echo : each.weight;
  }
  const Claim claim{{Code::wheel_unavailable},
                    "{spec} has no wheel for this Python, and its build from source fails",
                    remedies_named("other-python")};
  analysis.incidents.push_back(incident_of_claim(log, match, claim, Incident::Weight::cause));
}

}  // namespace gpuwhy::logs
