#include "replay/checks.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include "formats/packaging/metadata.hpp"
#include "packages/registry.hpp"
#include "packages/requirements.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

// The catalogue can choose among the releases of some. For any other, the installer must.
std::vector<Fix> fixes_for_pin(const Package& other, const std::string& requirement,
                               const std::string& framework, const Version& release) {
  const Replace other_release{other.name,
                              "the release of " + other.name + " for this " + framework};
  const Fix as_pinned(Install{{requirement}},
                      "the " + framework + " that " + other.label() + " is made for");
  if (catalogue::releases_of(other.name).empty()) {
    return {as_pinned,
            {Install{{other.name, framework + "==" + release.text()}}, other_release.wanted}};
  }
  const registry::Entry* entry = registry::of_wheel(other.name);
  return entry != nullptr && entry->leads ? std::vector<Fix>{as_pinned, other_release}
                                          : std::vector<Fix>{other_release, as_pinned};
}

const Package* abi_base(Process& process, const registry::Entry& entry) {
  const auto [base, is_new] = process.hints().abi_bases.try_emplace(entry.name);
  if (is_new) {
    base->second = find_where(process.world().packages,
                              [&](const Package& each) { return entry.is_wheel(each.name); });
  }
  return base->second;
}

}  // namespace

std::optional<Version> pinned_series(const std::string& requirement) {
  const auto lowest = lowest_admitted(requirement);
  auto parsed = Requirement::parse(requirement);
  if (!lowest || !parsed) {
    return std::nullopt;
  }
  // ">=1.11,!=1.12.0" leaves out one faulty release, and admits all later ones.
  std::erase_if(parsed->specifiers, [](const Specifier& each) { return each.relation == "!="; });
  const auto next = PackageVersion::parse(Version{lowest->part(0), lowest->part(1) + 1}.text());
  return next && !admits(parsed->specifiers, *next) ? lowest : std::nullopt;
}

void check_removed(Process& process, const std::string& function, const std::string& caller,
                   const std::function<ImportChain()>& chain) {
  const FrameworkUse* use = process.outcome().framework(before(function, "."));
  const registry::Entry* entry = use != nullptr ? registry::find(use->name) : nullptr;
  if (entry == nullptr || !entry->removed.contains(function) ||
      Version::parse(use->version) < entry->removed.at(function)) {
    return;
  }
  const std::string release = entry->removed.at(function).text();
  process.attribute_to(caller, chain(), Phase::import);
  Problem problem{.subject = caller,
                  .message = fmt::format("{} calls {}, which {} has dropped in {}", caller,
                                         function, entry->title, release),
                  .fixes = {Install{{entry->pypi.name + "<" + release}}},
                  .symptom = "has no attribute '" + function.substr(function.rfind('.') + 1) + "'",
                  .confidence = Confidence::likely};
  problem.chain = process.chain();
  process.add_problem(std::move(problem));
  process.crash();
}

void check_abi(Process& process, const std::string& module, const std::string& path) {
  for (const registry::Entry& entry : registry::entries()) {
    const bool is_open = !entry.abi_marks.empty() && entry.name != module &&
                         !process.hints().has_known_abi.contains(module);
    const Package* base = is_open ? abi_base(process, entry) : nullptr;
    const int now = base != nullptr ? Version::parse(base->version).value_or(Version()).part(0) : 0;
    const int built_for = entry.abi_marks.contains(now) && entry.abi_marks.contains(now - 1)
                              ? process.explorer().abi(path, entry.name)
                              : 0;
    if (built_for > 0) {
      process.hints().has_known_abi.insert(module);
    }
    if (built_for == 0 || built_for >= now) {
      continue;
    }
    std::vector<Fix> fixes{Install{{fmt::format("{}<{}", base->name, built_for + 1)}}};
    const std::string file = path.ends_with(".so") ? path : path + "/__init__.py";
    if (const Owner* owner =
            process.explorer().release(process.explorer().library(file).real_path).owner()) {
      fixes.emplace_back(
          Install{{owner->name + ">" + owner->version, base->name + "==" + base->version}},
          "a release that is built for " + base->label());
    }
    process.add_problem(
        {.subject = module,
         .message = fmt::format("{} was compiled for {} {}, and cannot be imported with {}", module,
                                base->name, built_for, base->label()),
         .fixes = fixes,
         .symptom = registry::symptom(entry.name, Code::package_skew),
         .path = path,
         .confidence = Confidence::likely});
  }
}

void check_dependents(Process& process, const std::string& framework, const Version& release,
                      const std::string& label) {
  Variables modules;  // By the name that their distribution would have.
  for (const std::string& module : process.hints().imported) {
    modules[normal_package_name(module)] = module;
  }
  std::set<std::string> compiled;
  std::ranges::transform(process.outcome().loads, std::inserter(compiled, compiled.end()),
                         &Load::on_behalf_of);
  for (const Package& other : process.world().packages) {
    const auto module = optional_value(modules, other.name);
    if (!module && !process.hints().surveying) {
      continue;
    }
    // Plain Python often works with another release than its pin.
    const registry::Entry* entry = registry::of_wheel(other.name);
    const bool is_tied = (entry != nullptr && entry->companion_of == framework) ||
                         other.name.starts_with(framework) ||
                         (module && compiled.contains(*module));
    if (!is_tied && !module) {
      continue;
    }
    for (const std::string& requirement :
         requirements_in_force(process.explorer(), other, framework)) {
      const auto pinned =
          requirement_name(requirement) == framework ? pinned_series(requirement) : std::nullopt;
      if (pinned && pinned->first(2) != release.first(2)) {
        process.add_problem({.subject = other.name,
                             .message = other.label() + " is made for " + framework + " " +
                                        pinned->text() + ", not for " + label,
                             .fixes = fixes_for_pin(other, requirement, framework, release),
                             .path = other.metadata,
                             .fatal = is_tied && module,
                             .confidence = is_tied ? Confidence::likely : Confidence::possible});
      }
    }
  }
}

}  // namespace gpuwhy::replay
