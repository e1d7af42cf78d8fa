#include "replay/checks.hpp"

#include <algorithm>

#include "formats/packaging/metadata.hpp"
#include "packages/registry.hpp"
#include "packages/requirements.hpp"

namespace gpuwhy::replay {
namespace {

// "==2.4.1" and ">=2.4,<2.5" both give 2.4. A wider range is no pin, and often works beyond its
// end.
std::optional<Version> pinned_series(const std::string& requirement) {
  const auto lowest = lowest_admitted(requirement);
  const auto parsed = Requirement::parse(requirement);
  if (!lowest || !parsed) {
    return std::nullopt;
  }
  const auto next = PackageVersion::parse(Version{lowest->part(0), lowest->part(1) + 1}.text());
  return next && !admits(parsed->specifiers, *next) ? lowest : std::nullopt;
}

}  // namespace

void check_dependents(Process& process, const std::string& framework, const Version& release,
                      const std::string& label) {
  Variables modules;  // By the name that their distribution would have.
  for (const std::string& module : process.hints().imported) {
    modules[normal_package_name(module)] = module;
  }
  for (const Package& other : process.world().packages) {
    const auto module = optional_value(modules, other.name);
    if (!module && !process.hints().surveying) {
      continue;
    }
    // Plain Python often works with another release than its pin.
    const registry::Entry* entry = registry::of_wheel(other.name);
    const bool is_tied =
        (entry != nullptr && entry->companion_of == framework) ||
        other.name.starts_with(framework) ||
        (module && std::ranges::count(process.outcome().loads, *module, &Load::on_behalf_of) > 0);
    if (!is_tied && !module) {
      continue;
    }
    for (const std::string& requirement :
         requirements_in_force(process.explorer(), other, framework)) {
      const auto pinned =
          requirement_name(requirement) == framework ? pinned_series(requirement) : std::nullopt;
      if (pinned && pinned->first(2) != release.first(2)) {
        process.add_problem(
            {.subject = other.name,
             .message = other.label() + " is made for " + framework + " " + pinned->text() +
                        ", not for " + label,
             .fixes = {Replace{other.name,
                               "the release of " + other.name + " for this " + framework,
                               "\"" + requirement + "\""}},
             .path = other.metadata,
             .fatal = is_tied && module,
             .confidence = is_tied ? Confidence::likely : Confidence::possible});
      }
    }
  }
}

}  // namespace gpuwhy::replay
