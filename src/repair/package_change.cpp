#include "repair/package_change.hpp"

#include <re2/re2.h>

#include "formats/packaging/metadata.hpp"
#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "repair/alternatives.hpp"
#include "repair/blockers.hpp"
#include "repair/wheel_choice.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;

// A package that is asked for though it is there has lost a file, and is installed again.
bool is_met_by(const Package* present, const Requirement& requirement) {
  const auto version = present != nullptr ? PackageVersion::parse(present->version) : std::nullopt;
  return version && admits(requirement.specifiers, *version);
}

// Packages that differ only in this part of their names write the same files, or fight for a place.
bool are_rivals(const std::string& first, const std::string& second) {
  static const RE2 kBuild("-cu1[0-9]$|-cuda1[0-9]x?|-gpu$|-cpu$");
  const auto stem = [](std::string name) {
    RE2::Replace(&name, kBuild, "");
    return name;
  };
  // CUDA 13's wheels without a suffix have a directory of their own.
  const bool are_apart =
      first.starts_with("nvidia-") && (stem(first) == first || stem(second) == second);
  return first != second && stem(first) == stem(second) && !are_apart;
}

// The name of conda's package for a wheel's files, where conda is what has installed those.
std::string conda_name_for(const World& world, const std::string& wheel) {
  if (installed_wheel(world, wheel) != nullptr) {
    return "";
  }
  const tables::Family* family = find_where(tables::families(), [&](const tables::Family& each) {
    return !each.conda.empty() && each.is_own_package(wheel);
  });
  std::string name = family != nullptr ? family->conda.front() : wheel;
  name = wheel.starts_with("nvidia-cuda-nvcc") ? "cuda-nvcc-tools" : name;
  return conda_package(world, name) != nullptr ? name : "";
}

std::string wheel_like(const std::string& conda, int cuda) {
  const std::string name = conda.ends_with("-dev") ? std::string(before(conda, "-dev")) : conda;
  if (name == "cuda-nvcc-tools" || name == "cuda-nvvm-tools") {
    const char* own = name == "cuda-nvcc-tools" ? "nvidia-cuda-nvcc" : "nvidia-nvvm";
    return cuda >= 13 ? own : "nvidia-cuda-nvcc-cu" + std::to_string(cuda);
  }
  const tables::Family* family = find_where(
      tables::families(), [&](const tables::Family& each) { return has(each.conda, name); });
  return family != nullptr ? family->wheel_for(cuda) : name;
}

void add_stand_in(const World& world, const std::string& spec, int cuda, PackageChange& change) {
  const auto wanted = Requirement::parse(spec);
  const Build* release =
      !wanted
          ? nullptr
          : find_where(
                catalogue::releases_of(wheel_like(wanted->name, cuda)), [&](const Build& each) {
                  return admits(wanted->specifiers, each.version) && platform_of(world).takes(each);
                });
  if (release != nullptr) {
    change.stand_ins.push_back(release);
  } else {
    change.is_in_catalogue = false;
  }
}

void add_reinstall(const World& world, const std::string& name, int cuda, PackageChange& change) {
  const Package* wheel = installed_wheel(world, name);
  if (const Package* conda = wheel == nullptr ? conda_package(world, name) : nullptr) {
    change.conda_again.push_back(name + "=" + conda->version + "=" + conda->build);
    add_stand_in(
        world,
        name + "==" + Version::parse(conda->version).value_or(Version()).first(1).text() + ".*",
        cuda, change);
  }
  if (wheel == nullptr || has(change.remove, name) ||
      std::ranges::count(change.arriving, name, &Build::name) > 0) {
    return;
  }
  add_once(change.reinstall, name + "==" + wheel->version);
  if (const Build* release = release_of(*wheel, platform_of(world))) {
    change.arriving.push_back(release);
  } else {
    change.is_in_catalogue = false;
  }
}

// Sorts out the requirements that are no plain install of a wheel.
std::vector<Requirement> wheels_among(const World& world, PackageRequest& request,
                                      PackageChange& change) {
  std::vector<Requirement> wheels;
  for (const std::string& text : request.install) {
    const Requirement requirement = Requirement::parse(text).value_or(Requirement());
    const std::string conda = conda_name_for(world, requirement.name);
    if (!conda.empty()) {
      add_once(request.conda, Requirement{conda, {}, requirement.specifiers}.text());
    } else if (requirement.name.starts_with("nvidia-") &&
               is_met_by(installed_wheel(world, requirement.name), requirement)) {
      request.reinstall.push_back(requirement.name);
    } else if (catalogue::releases_of(requirement.name).empty() ||
               (!change.is_in_catalogue &&
                is_met_by(installed_wheel(world, requirement.name), requirement))) {
      // A pin that follows such a package keeps the installer from moving that one in its place.
      change.install.push_back(text);
      change.bounds.push_back(text);
      change.is_in_catalogue = false;
    } else {
      // A later requirement for the same package overrules an earlier one.
      std::erase_if(wheels, [&](const Requirement& each) { return each.name == requirement.name; });
      wheels.push_back(requirement);
    }
  }
  return wheels;
}

// When a framework moves between CUDA 12 and 13, the old wheels share no file with the new. But the
// frameworks preload from both directories, and would take the old ones.
void remove_twins_left_behind(const World& world, PackageChange& change) {
  const bool keeps_cudnn =
      std::ranges::any_of(
          world.packages,
          [&](const Package& each) { return each.name.starts_with("nvidia-cudnn"); }) &&
      std::ranges::none_of(
          change.remove, [](const std::string& each) { return each.starts_with("nvidia-cudnn"); });
  const bool moves =
      !keeps_cudnn &&
      std::ranges::any_of(change.install,
                          [](const std::string& each) {
                            return registry::framework_in(requirement_name(each)) != nullptr;
                          }) &&
      std::ranges::any_of(change.arriving, [](const Build* each) {
        return each->name.starts_with("nvidia-cuda-runtime");
      });
  for (const Build* release : moves ? change.arriving : std::vector<const Build*>()) {
    const std::string& name = release->name;
    const std::string twin =
        name.ends_with("-cu12") ? std::string(before(name, "-cu12")) : name + "-cu12";
    if (name.starts_with("nvidia-") && installed_wheel(world, twin) != nullptr) {
      add_once(change.remove, twin);
    }
  }
}

void add_wheels(const World& world, const WheelChoice& choice, PackageChange& change) {
  change.arriving = choice.arriving;
  for (const auto& [requirement, release] : choice.named) {
    change.install.push_back(pinned(*release, requirement.extras).text());
    const bool is_open = std::ranges::count(requirement.specifiers, "!=", &Specifier::relation) ==
                         std::ssize(requirement.specifiers);
    change.bounds.push_back(is_open ? change.install.back() : requirement.text());
    // To an installer, 2.5.1+cpu is as good a 2.5.1 as any.
    const Package* present = installed_wheel(world, release->name);
    if (present != nullptr && present->version.starts_with(release->version.text + "+")) {
      add_once(change.remove, release->name);
    }
  }
  for (const Build* release : choice.arriving) {
    if (!release->index.empty()) {
      add_once(change.options, release->index_option());
    }
    for (const Package& package : world.packages) {
      if (are_rivals(package.name, release->name) &&
          installed_wheel(world, package.name) != nullptr) {
        add_once(change.remove, package.name);
      }
    }
  }
  remove_twins_left_behind(world, change);
}

// False where a build that is named cannot be installed.
bool add_conda(const World& world, PackageRequest& request, const CudaInUse& cuda,
               PackageChange& change) {
  std::vector<CondaSpec> asked;
  for (const std::string& text : request.conda) {
    const CondaSpec spec = CondaSpec::parse(text).value_or(CondaSpec{.text = text});
    const Requirement bound = Requirement::parse(text).value_or(Requirement());
    if (is_met_by(conda_package(world, bound.name), bound)) {
      request.reinstall.push_back(bound.name);
    } else {
      std::erase_if(asked, [&](const CondaSpec& each) { return each.name == spec.name; });
      asked.push_back(spec);
    }
  }
  if (auto solved = asked.empty() ? std::nullopt : change_by_conda(world, asked, cuda.supported)) {
    change.conda = solved->pins;
    change.conda_remove = solved->removed;
    change.conda_builds = solved->arriving;
    change.conda_dropped = solved->dropped;
    change.side_effect = solved->side_effect;
    change.takes_gpu_away = solved->takes_gpu_away;
    return true;
  }
  for (const CondaSpec& spec : asked) {
    change.conda.push_back(spec.text);
    add_stand_in(world, spec.text, cuda.major, change);
  }
  return std::ranges::none_of(
      asked, [](const CondaSpec& each) { return !each.build.empty() && !each.versions.empty(); });
}

std::optional<PackageChange> change_in(const World& world, PackageRequest request,
                                       const CudaInUse& cuda) {
  PackageChange change;
  std::ranges::copy_if(
      request.remove, std::back_inserter(change.remove),
      [&](const std::string& name) { return installed_wheel(world, name) != nullptr; });
  if (const std::vector<Requirement> wheels = wheels_among(world, request, change);
      !wheels.empty()) {
    const auto choice = choose_wheels(world, wheels, change.remove);
    if (!choice) {
      return std::nullopt;
    }
    add_wheels(world, *choice, change);
  }
  if (!add_conda(world, request, cuda, change)) {
    return std::nullopt;
  }
  // Removing a wheel takes the files that it shares with one that stays.
  for (const Package& package : world.packages) {
    const registry::Entry* entry = registry::of_wheel(package.name);
    if ((entry == nullptr || !entry->has_part(package.name)) &&
        std::ranges::any_of(change.remove, [&](const std::string& each) {
          return are_rivals(each, package.name);
        })) {
      request.reinstall.push_back(package.name);
    }
  }
  for (const std::string& name : request.reinstall) {
    add_reinstall(world, name, cuda.major, change);
  }
  return change;
}

// With the packages that are built for it, or only stand for it.
bool goes_with(const std::string& framework, const std::string& name) {
  const registry::Entry* entry = registry::framework_in_conda(framework);
  const registry::Entry* other = registry::of_conda(name);
  return entry != nullptr &&
         (other == entry || has(entry->conda.foreign, name) || has(entry->conda.parts, name) ||
          (other != nullptr && other->companion_of == entry->name));
}

// What was compiled against conda's build cannot be trusted with a wheel.
bool can_do_with_wheels(const Package& package, const std::vector<std::string>& gone,
                        const PackageChange& change) {
  return std::ranges::all_of(package.requirements, [&](const std::string& text) {
    const auto need = package.conda ? CondaSpec::parse(text) : std::nullopt;
    if (!need || !has(gone, need->name)) {
      return true;
    }
    const Build* wheel =
        catalogue::build_named(change.arriving, registry::wheel_name_of(need->name));
    return wheel != nullptr && need->admits(wheel->version) &&
           package.requirement_on("python-abi") == nullptr;
  });
}

std::optional<PackageChange> change_as_asked(const World& world, const PackageRequest& request,
                                             const CudaInUse& cuda) {
  std::vector<std::string> gone;
  for (const Package& package : world.packages) {
    if (package.conda && std::ranges::any_of(request.remove, [&](const std::string& each) {
          return goes_with(each, package.name);
        })) {
      gone.push_back(package.name);
    }
  }
  if (gone.empty()) {
    return change_in(world, request, cuda);
  }
  World without = world;
  PackageRequest more = request;
  for (const std::string& name : gone) {
    forget_conda_package(without, name);
    if (const registry::Entry* entry = registry::of_conda(name);
        entry != nullptr && !entry->companion_of.empty()) {
      more.install.push_back(name);
    }
  }
  auto change = change_in(without, more, cuda);
  if (!change || !std::ranges::all_of(without.packages, [&](const Package& each) {
        return can_do_with_wheels(each, gone, *change);
      })) {
    return std::nullopt;
  }
  change->conda_remove.insert(change->conda_remove.end(), gone.begin(), gone.end());
  return change;
}

bool is_needed_by_what_stays(const World& world, Explorer& present, const PackageChange& change,
                             const std::string& name) {
  const std::vector<std::string> changed = packages_changed_by(change);
  return std::ranges::any_of(world.packages, [&](const Package& each) {
    return !has(changed, each.name) && !each.name.starts_with("nvidia-") &&
           std::ranges::count(present.ties(each).requirements, name, requirement_name) > 0;
  });
}

// Adds to the request what gets this blocker out of the way. False where the catalogue cannot.
bool make_way(const World& world, Explorer& present, const Blocker& blocker,
              const PackageChange& change, PackageRequest& request) {
  const Package* package = installed_wheel(world, blocker.package);
  const std::string needed = requirement_name(blocker.requirement);
  const bool is_in_catalogue = package != nullptr && !catalogue::releases_of(package->name).empty();
  if (!has(change.remove, needed)) {
    const bool can_follow =
        is_in_catalogue && !needed.empty() && registry::framework_in(package->name) == nullptr;
    if (can_follow) {
      request.install.push_back(package->name + "!=" + package->version);
    }
    return can_follow;
  }
  if (is_in_catalogue && package->name.starts_with("nvidia-") &&
      !is_needed_by_what_stays(world, present, change, package->name)) {
    request.remove.push_back(package->name);
    return true;
  }
  // Of two wheels that share files, the one that is needed can stay on record under the other.
  return !request.reinstall.empty() && std::erase(request.remove, needed) > 0;
}

}  // namespace

std::optional<PackageChange> change_for(const World& world, Explorer& present,
                                        const PackageRequest& request, const CudaInUse& cuda) {
  constexpr int kMostRounds = 6;
  PackageRequest wider = request;
  std::optional<PackageChange> last;
  for (int round = 0; round < kMostRounds; ++round) {
    auto change = change_as_asked(world, wider, cuda);
    if (!change) {
      break;
    }
    change->blockers = blockers_of(world, present, *change);
    last = std::move(change);
    if (std::ranges::count_if(last->blockers, [&](const Blocker& each) {
          return make_way(world, present, each, *last, wider);
        }) == 0) {
      break;
    }
  }
  return last;
}

}  // namespace gpuwhy::repair
