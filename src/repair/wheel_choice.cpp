#include "repair/wheel_choice.hpp"

#include "packages/registry.hpp"
#include "repair/alternatives.hpp"
#include "repair/companions.hpp"
#include "repair/installed.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;

// How firmly a requirement holds. The weakest in a clash gives way.
enum class Hold { preferred, companion, bound, kept, asked };

struct Demands {
  std::vector<Wanted> wanted;
  std::vector<Hold> holds;

  void add(Requirement requirement, Hold hold, bool only_constrains) {
    wanted.push_back({std::move(requirement), only_constrains});
    holds.push_back(hold);
  }
  void drop(size_t index) {
    wanted.erase(wanted.begin() + static_cast<std::ptrdiff_t>(index));
    holds.erase(holds.begin() + static_cast<std::ptrdiff_t>(index));
  }
};

bool has_release(const Requirement& requirement) {
  return std::ranges::any_of(catalogue::releases_of(requirement.name), [&](const Build& each) {
    return admits(requirement.specifiers, each.version);
  });
}

// For a package that the catalogue does not hold.
void add_pins_of(const Package& package, Demands& demands) {
  for (const std::string& text : package.requirements) {
    const auto requirement = Requirement::parse(text);
    if (requirement && has_release(*requirement)) {
      demands.add(*requirement, Hold::bound, true);
    }
  }
}

void add_installed(const Package& package, const catalogue::Platform& platform, Demands& demands) {
  const registry::Entry* entry = registry::of_wheel(package.name);
  const Build* release = release_of(package, platform);
  if (release == nullptr) {
    add_pins_of(package, demands);
  } else if (entry != nullptr && !entry->companion_of.empty()) {
    demands.add(pinned(*release, {}), Hold::companion, false);
  } else {
    const bool is_framework = (registry::framework_in(package.name) != nullptr);
    demands.add(pinned(*release, {}), is_framework ? Hold::kept : Hold::preferred, !is_framework);
  }
}

// False where the clash is between what was asked for and what must stay.
bool give_way(const std::vector<size_t>& clashing, Demands& demands) {
  if (clashing.empty()) {
    return false;
  }
  const auto [weakest, firmest] =
      std::ranges::minmax(clashing, {}, [&](size_t each) { return demands.holds[each]; });
  if (demands.holds[firmest] != Hold::asked || demands.holds[weakest] == Hold::preferred ||
      demands.holds[weakest] == Hold::bound) {
    // A clash among installed packages is none of this fix's making, and a bound that gives way
    // makes its package a blocker.
    demands.drop(weakest);
    return true;
  }
  if (demands.holds[weakest] != Hold::companion) {
    return false;
  }
  demands.wanted[weakest].requirement.specifiers.clear();
  demands.holds[weakest] = Hold::asked;
  return true;
}

// An installer leaves a package alone that meets all that is asked of it.
bool stays(const World& world, const Build& release, const catalogue::Resolution& resolution,
           bool is_named) {
  const Package* present = installed_wheel(world, release.name);
  if (present == nullptr && !is_named) {
    present = find_where(world.packages, [&](const Package& each) {
      return !each.conda && each.name == release.name;
    });
  }
  const auto version = present != nullptr ? PackageVersion::parse(present->version) : std::nullopt;
  return version &&
         (is_named ? *version == release.version
                   : std::ranges::all_of(resolution.demands, [&](const catalogue::Demand& each) {
                       return each.requirement->name != release.name ||
                              admits(each.requirement->specifiers, *version);
                     }));
}

// The installer is told only of what is named, and so installs only what that needs.
void add_with_needs(const Build& release, const catalogue::Resolution& resolution,
                    std::vector<const Build*>& releases) {
  if (has(releases, &release)) {
    return;
  }
  releases.push_back(&release);
  for (const catalogue::Demand& demand : resolution.demands) {
    const auto needed =
        std::ranges::find(resolution.releases, demand.requirement->name, &Build::name);
    if (demand.by == &release && needed != resolution.releases.end()) {
      add_with_needs(**needed, resolution, releases);
    }
  }
}

std::optional<WheelChoice> choice_of(const World& world, const Demands& demands,
                                     const catalogue::Resolution& resolution,
                                     const catalogue::Platform& platform) {
  WheelChoice choice;
  for (size_t index = 0; index < demands.wanted.size(); ++index) {
    const Requirement& requirement = demands.wanted[index].requirement;
    const auto chosen = std::ranges::find(resolution.releases, requirement.name, &Build::name);
    if (demands.holds[index] == Hold::asked && chosen != resolution.releases.end()) {
      choice.named.emplace_back(requirement, *chosen);
      add_with_needs(**chosen, resolution, choice.arriving);
    }
  }
  std::erase_if(choice.arriving, [&](const Build* release) {
    return stays(world, *release, resolution,
                 std::ranges::any_of(choice.named,
                                     [&](const auto& each) { return each.second == release; }));
  });
  const bool can_be_had = std::ranges::all_of(
      choice.arriving, [&](const Build* each) { return platform.has_wheel(*each); });
  return can_be_had && !choice.arriving.empty() ? std::optional(choice) : std::nullopt;
}

std::optional<WheelChoice> resolved_beside_installed(const World& world,
                                                     const std::vector<Requirement>& asked,
                                                     const std::vector<std::string>& leaving) {
  if (!std::ranges::all_of(asked, has_release)) {
    return std::nullopt;
  }
  const catalogue::Platform platform = platform_of(world);
  Demands demands;
  for (const Requirement& requirement : asked) {
    demands.add(requirement, Hold::asked, false);
  }
  for (const Package& package : world.packages) {
    const bool is_settled = has(leaving, package.name) ||
                            std::ranges::count(asked, package.name, &Requirement::name) > 0;
    const bool has_a_say =
        !package.requirements.empty() || !catalogue::releases_of(package.name).empty();
    const registry::Entry* entry = registry::of_wheel(package.name);
    const bool is_dependency = entry != nullptr && entry->role == registry::Role::dependency;
    if (!is_settled && has_a_say && !package.conda &&
        (installed_wheel(world, package.name) == &package || is_dependency)) {
      add_installed(package, platform, demands);
    }
  }
  while (true) {
    const auto resolution = catalogue::resolve(platform, demands.wanted, false);
    if (resolution) {
      return choice_of(world, demands, *resolution, platform);
    }
    if (!give_way(resolution.error().wanted, demands)) {
      return std::nullopt;
    }
  }
}

// The framework's build once the choice is installed. Null where the catalogue lacks it.
const Build* framework_after(const World& world, const WheelChoice& choice,
                             const std::string& framework) {
  const std::string& name = registry::find(framework)->pypi.name;
  const Build* arriving = catalogue::build_named(choice.arriving, name);
  const Package* present = installed_wheel(world, name);
  return arriving != nullptr || present == nullptr ? arriving
                                                   : release_of(*present, platform_of(world));
}

// Pins each companion that would not suit its framework. False where one has no release that does.
bool pin_companions(const World& world, const WheelChoice& choice,
                    const std::vector<std::string>& leaving, std::vector<Requirement>& asked) {
  const catalogue::Platform platform = platform_of(world);
  for (const registry::Entry& entry : registry::entries()) {
    const std::string& name = entry.pypi.name;
    const Build* framework = entry.companion_of.empty() || has(leaving, name)
                                 ? nullptr
                                 : framework_after(world, choice, entry.companion_of);
    const Package* present = installed_wheel(world, name);
    Requirement* named =
        find_where(asked, [&](const Requirement& each) { return each.name == name; });
    if (framework == nullptr || (named == nullptr && !has(choice.arriving, framework))) {
      continue;
    }
    const Build* release = catalogue::build_named(choice.arriving, name);
    release = release == nullptr && present != nullptr ? release_of(*present, platform) : release;
    if (release == nullptr || suits(*release, *framework)) {
      continue;
    }
    release = companion_for(named != nullptr ? *named : Requirement{name}, *framework, platform,
                            present != nullptr ? present->version : "");
    if (release == nullptr) {
      // It stays, and its files show that it is in the way.
      if (named != nullptr || catalogue::build_named(choice.arriving, name) != nullptr) {
        return false;
      }
      continue;
    }
    (named != nullptr ? *named : asked.emplace_back()) = pinned(*release, {});
  }
  return true;
}

}  // namespace

const Build* release_of(const Package& wheel, const catalogue::Platform& platform) {
  return find_where(catalogue::releases_of(wheel.name), [&](const Build& each) {
    return each.version.text == wheel.version && has(each.flags, platform.cpu);
  });
}

std::optional<WheelChoice> choose_wheels(const World& world, const std::vector<Requirement>& asked,
                                         const std::vector<std::string>& leaving) {
  auto choice = resolved_beside_installed(world, asked, leaving);
  std::vector<Requirement> with_companions = asked;
  if (!pin_companions(world, choice.value_or(WheelChoice()), leaving, with_companions)) {
    return std::nullopt;
  }
  return std::ranges::equal(asked, with_companions, {}, &Requirement::text, &Requirement::text)
             ? choice
             : resolved_beside_installed(world, with_companions, leaving);
}

}  // namespace gpuwhy::repair
