#include "replay/distributions.hpp"

#include <fmt/format.h>

#include "formats/packaging/metadata.hpp"
#include "packages/registry.hpp"
#include "packages/requirements.hpp"
#include "replay/checks.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

// Empty where data/providers.toml does not have it.
std::vector<std::string> known_providers(const std::string& module) {
  static const auto providers = embedded::pairs("data/providers.toml", "modules");
  const auto* row = find_where(providers, [&](const auto& each) { return each.first == module; });
  static const auto same_name = embedded::list("data/providers.toml", "same_name");
  return words(row != nullptr           ? row->second
               : has(same_name, module) ? normal_package_name(module)
                                        : "");
}

// By its names alone: reading every RECORD would cost more than the rest of a check.
class Providers {
 public:
  explicit Providers(const World& world) {
    // In the order of sys.path, so the first is the one that is imported.
    for (const Package& package : world.packages) {
      if (package.conda) {
        by_conda_.insert(registry::wheel_name_of(package.name) + " " + package.version);
        continue;
      }
      wheels_.emplace(package.name, &package);
      if (const registry::Entry* entry = registry::of_wheel(package.name);
          entry != nullptr && entry->is_wheel(package.name)) {
        aliases_.emplace(normal_package_name(entry->name), &package);
      } else if (cuda_major_in(package.name)) {
        aliases_.emplace(package.name.substr(0, package.name.rfind('-')), &package);
      }
    }
  }

  [[nodiscard]] const Package* named(const std::string& name) const {
    const auto found = wheels_.find(name);
    return found != wheels_.end() ? found->second : nullptr;
  }

  [[nodiscard]] const Package* of(const std::string& module) const {
    std::vector<std::string> names = known_providers(module);
    names.push_back(module);
    for (const std::string& name : names) {
      if (const Package* found = named(requirement_name(name))) {
        return found;
      }
    }
    const auto alias = aliases_.find(normal_package_name(module));
    return alias != aliases_.end() ? alias->second : nullptr;
  }

  // conda's recipes overrule a wheel's metadata, which then lags behind them.
  [[nodiscard]] bool is_condas(const Package& wheel) const {
    return by_conda_.contains(wheel.label());
  }

 private:
  Table<const Package*> wheels_;
  Table<const Package*> aliases_;
  std::set<std::string> by_conda_;
};

std::vector<std::string> requirements_of_wheel(Process& process, const Package& wheel) {
  return wheel.metadata.empty() ? plain_requirements(process.world(), wheel.requirements)
                                : process.explorer().plain_requirements(wheel);
}

bool is_met_by(const std::string& requirement, const Package& wheel) {
  const auto parsed = Requirement::parse(requirement);
  const auto version = PackageVersion::parse(wheel.version);
  return !parsed || !version || admits(parsed->specifiers, *version);
}

// An import hook, a package's own copy, an archive on sys.path, an install by the program itself,
// or `python -m` from a directory further up.
bool may_be_supplied(Process& process, const Providers& providers, const std::string& module) {
  Explorer& explorer = process.explorer();
  const World& world = process.world();
  const auto has_its_own_ways = [&](const ImportStep& step) {
    const bool is_main = world.program && step.location.file == world.program->shown_as;
    const std::string& file = is_main ? world.program->path : step.location.file;
    const std::string alias = "sys.modules[\"" + module;
    return !file.empty() &&
           std::ranges::any_of(std::vector<std::string>{alias, replaced(alias, "\"", "'"),
                                                        "meta_path", "pip install "},
                               [&](const std::string& text) {
                                 // A library only tells its users what to install.
                                 return (is_main || !text.starts_with("pip")) &&
                                        explorer.mentions(file, text);
                               });
  };
  const auto holds_a_copy = [&](const std::string& package) {
    const Package* wheel = providers.of(package);
    return wheel == nullptr ||
           explorer.mentions(wheel->metadata + "/RECORD", "/" + module + "/__init__.py") ||
           explorer.mentions(wheel->metadata + "/RECORD", "/" + module + ".");
  };
  std::vector<std::string> directories{world.working_directory};
  for (std::string up = world.program ? world.program->path : ""; up.size() > 1;) {
    directories.push_back(up = parent_of(up));
  }
  return module.starts_with('_') || std::ranges::any_of(process.hints().edit_path, holds_a_copy) ||
         std::ranges::any_of(process.chain(), has_its_own_ways) ||
         std::ranges::any_of(
             process.modules().search_path(),
             [&](const SearchEntry& entry) { return explorer.is_file(entry.path); }) ||
         std::ranges::any_of(directories, [&](const std::string& directory) {
           return explorer.is_file(join_path(directory, module + ".py")) ||
                  explorer.is_directory(join_path(directory, module));
         });
}

}  // namespace

void check_missing(Process& process, const MissingImport& missing) {
  const Providers providers(process.world());
  const std::vector<std::string> known = known_providers(missing.module);
  const Package* present = providers.of(missing.module);
  if (present != nullptr && (known.empty() || is_met_by(known.front(), *present))) {
    return;
  }
  const Package* importer = missing.importer.empty() ? nullptr : providers.of(missing.importer);
  std::string required;
  for (const std::string& each : importer != nullptr ? requirements_of_wheel(process, *importer)
                                                     : std::vector<std::string>()) {
    const std::string name = requirement_name(each);
    required = name == normal_package_name(missing.module) || has(known, name) ? each : required;
  }
  const bool is_guess = required.empty() && known.empty();
  if ((missing.is_lazy && required.empty()) ||
      (is_guess && process.world().python.has_import_hooks) ||
      may_be_supplied(process, providers, missing.module)) {
    return;
  }
  // Anyone can publish a project under a module's name, so `fix` never installs a guess.
  Fix fix = Manual{"install the package that provides " + missing.module +
                   ", which the project's list of requirements should name"};
  if (!is_guess) {
    fix = Install{{required.empty() ? known.front() : required}};
  }
  const std::string who = importer != nullptr ? importer->label() : missing.importer;
  Problem problem{
      .code = Code::package_missing,
      .subject = missing.module,
      .message = fmt::format(
          "{} imports {}, which {}", who.empty() ? "the program" : who, missing.module,
          present != nullptr ? present->label() + " does not have" : "is not installed"),
      .fixes = {fix},
      .symptom = "No module named '" + missing.module + "'",
      .confidence = Confidence::likely};
  problem.chain = process.chain();
  process.add_problem(std::move(problem));
  process.crash();
}

std::vector<std::string> requirements_behind(Explorer& explorer, const std::string& file) {
  const Owner* owner = explorer.release(file).owner();
  const Package* wheel = find_where(explorer.world().packages, [&](const Package& each) {
    return owner != nullptr && !each.conda && each.name == owner->name && !each.metadata.empty();
  });
  if (wheel == nullptr) {
    return {};
  }
  std::vector<std::string> all = explorer.requirements(*wheel, "");
  std::ranges::copy(explorer.plain_requirements(*wheel), std::back_inserter(all));
  return all;
}

void check_requirements(Process& process, const std::set<std::string>& modules) {
  const Providers providers(process.world());
  std::set<const Package*> imported;
  for (const std::string& module : modules) {
    imported.insert(providers.of(module));
  }
  for (const std::string& module : modules) {
    const Package* wheel = providers.of(module);
    const registry::Entry* entry = registry::find(module);
    const auto is_about_it = [&](const Problem& each) {
      return each.code == Code::package_skew &&
             (each.subject == module || each.subject == wheel->name);
    };
    // data/faults.toml has the bounds of the frameworks that matter.
    if (wheel == nullptr || providers.is_condas(*wheel) ||
        (entry != nullptr && entry->has_start_up() && entry->enforces.empty())) {
      continue;
    }
    for (const std::string& requirement : requirements_of_wheel(process, *wheel)) {
      const Package* other = providers.named(requirement_name(requirement));
      if (other == nullptr || is_met_by(requirement, *other) ||
          std::ranges::any_of(process.outcome().problems, is_about_it)) {
        continue;
      }
      const registry::Entry* framework = registry::framework_in(other->name);
      const bool is_enforced =
          entry != nullptr && (has(entry->enforces, other->name) ||
                               (framework != nullptr && entry->companion_of == framework->name));
      // check_dependents judges a pin on a framework.
      if ((!is_enforced && !imported.contains(other)) ||
          (framework != nullptr && pinned_series(requirement))) {
        continue;
      }
      const Fix other_release(
          Install{{wheel->name + "!=" + wheel->version, other->name + "==" + other->version}},
          "a release of " + wheel->name + " that accepts " + other->label());
      process.attribute_to(module, {}, Phase::later);
      process.add_problem({.subject = wheel->name,
                           .message = fmt::format("{} requires {}, but {} is installed",
                                                  wheel->label(), requirement, other->label()),
                           .fixes = framework != nullptr
                                        ? std::vector<Fix>{other_release, Install{{requirement}}}
                                        : std::vector<Fix>{Install{{requirement}}, other_release},
                           .path = wheel->metadata,
                           .fatal = is_enforced,
                           .confidence = is_enforced ? Confidence::likely : Confidence::possible});
    }
  }
}

}  // namespace gpuwhy::replay
