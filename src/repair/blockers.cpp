#include "repair/blockers.hpp"

#include <set>

#include "formats/packaging/metadata.hpp"
#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "packages/requirements.hpp"
#include "repair/companions.hpp"
#include "repair/installed.hpp"
#include "repair/wheel_choice.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;

// The first in sys.path is the one that is imported.
const Package* seen_by_pip(const World& world, const std::string& name) {
  return find_where(world.packages,
                    [&](const Package& each) { return !each.conda && each.name == name; });
}

bool is_met_now(const World& world, const Requirement& requirement) {
  const Package* package = seen_by_pip(world, requirement.name);
  const auto version = package != nullptr ? PackageVersion::parse(package->version) : std::nullopt;
  return package != nullptr && (!version || admits(requirement.specifiers, *version));
}

// The new version of each package that changes, by the name that pip knows. Empty for one that
// goes.
Variables versions_after(const PackageChange& change) {
  Variables versions;
  for (const std::string& name : change.remove) {
    versions[name] = "";
  }
  for (const auto* names : {&change.conda_remove, &change.conda_dropped}) {
    for (const std::string& name : *names) {
      versions[normal_package_name(registry::wheel_name_of(name))] = "";
    }
  }
  for (const Build* build : change.conda_builds) {
    versions[normal_package_name(registry::wheel_name_of(build->name))] = build->version.text;
  }
  for (const Build* release : change.arriving) {
    versions[release->name] = release->version.text;
  }
  for (const Move& move : change.moves) {
    versions[move.conda ? normal_package_name(registry::wheel_name_of(move.name)) : move.name] =
        move.version;
  }
  return versions;
}

class Aftermath {
 public:
  Aftermath(const World& world, Explorer& present, const PackageChange& change)
      : world_(world), present_(present), change_(change), versions_(versions_after(change)) {}

  std::vector<Blocker> blockers() {
    std::vector<Blocker> found;
    std::set<std::string_view> seen;
    for (const Package& package : world_.packages) {
      if (package.conda || !seen.insert(package.name).second || changes(package)) {
        continue;
      }
      Blocker blocker = by_requirement(package);
      blocker.reason = blocker.reason.empty() ? by_library(package) : blocker.reason;
      if (!blocker.reason.empty()) {
        found.push_back({package.name, package.label() + " " + blocker.reason, blocker.requirement,
                         package.metadata});
      }
    }
    // First what the user asked for, and then what no installer can move.
    std::stable_partition(found.begin(), found.end(), [&](const Blocker& each) {
      return each.requirement.empty() || dependents_of(present_, {each.package}).empty();
    });
    std::stable_partition(found.begin(), found.end(), [&](const Blocker& each) {
      return dependents_of(present_, {each.package}).empty();
    });
    for (const Move& move : change_.moves) {
      const Package* lost = move.conda && move.version.empty()
                                ? seen_by_pip(world_, normal_package_name(move.name))
                                : nullptr;
      if (lost != nullptr && !has(change_.conda_remove, move.name)) {
        found.push_back({"", "conda would remove " + lost->label(), "", lost->metadata});
      }
    }
    return found;
  }

 private:
  // One of conda's packages can hold what pip sees as several.
  [[nodiscard]] bool changes(const Package& package) const {
    const registry::Entry* entry = registry::of_wheel(package.name);
    const bool is_part_of_condas = entry != nullptr && entry->has_part(package.name) &&
                                   installed_wheel(world_, package.name) == nullptr &&
                                   versions_.contains(entry->pypi.core);
    return versions_.contains(package.name) || is_part_of_condas;
  }

  Blocker by_requirement(const Package& package) {
    const Ties& ties = present_.ties(package);
    // Its extras are only guessed at, and a change that names it says which it is to have.
    const bool is_named = std::ranges::count(change_.install, package.name, requirement_name) > 0 &&
                          !catalogue::releases_of(package.name).empty();
    for (const auto* texts : {&ties.requirements, &package.requirements}) {
      const bool is_plain = texts == &ties.requirements;
      for (const std::string& text : *texts) {
        const auto after = optional_value(versions_, requirement_name(text));
        const auto requirement =
            after && (is_plain || !is_named) ? Requirement::parse(text) : failure("");
        if (!requirement || !is_met_now(world_, *requirement)) {
          continue;
        }
        const auto version = PackageVersion::parse(*after);
        if (after->empty() ? is_plain : version && !admits(requirement->specifiers, *version)) {
          const bool is_implied = !is_plain && has(ties.bounds, text);
          return {"", (is_implied ? "was compiled for " : "requires ") + text, text};
        }
      }
    }
    return {};
  }

  std::string by_library(const Package& package) {
    const Ties& ties = present_.ties(package);
    for (const std::string& library : ties.libraries) {
      if (const Build* framework = leaves_cuda_of(library, ties)) {
        return "links " + library + ", and so needs " + framework->name + " to stay on that CUDA";
      }
      if (is_lost(library)) {
        return "links " + library + ", which would go";
      }
    }
    return "";
  }

  // The framework that has this CUDA runtime now, and will have another. Null where none does.
  [[nodiscard]] const Build* leaves_cuda_of(const std::string& library, const Ties& ties) const {
    const tables::Family& runtime = tables::family("cudart");
    for (const Build* next : change_.arriving) {
      const registry::Entry* entry =
          tables::family_of(library) == &runtime ? registry::framework_in(next->name) : nullptr;
      const Package* present = entry != nullptr ? installed_wheel(world_, next->name) : nullptr;
      const Build* now = present != nullptr ? release_of(*present, platform_of(world_)) : nullptr;
      const bool shares_it =
          entry != nullptr &&
          (has(ties.built_on, entry->name) ||
           (now != nullptr && runtime.soname(cuda_major_of(*now).value_or(0)) == library));
      if (const int cuda = shares_it && entry->pypi.cuda_in != registry::OnPypi::CudaIn::extra
                               ? cuda_major_of(*next).value_or(0)
                               : 0;
          cuda > 0 && runtime.soname(cuda) != library) {
        return next;
      }
    }
    return nullptr;
  }

  bool is_lost(const std::string& library) {
    const auto has_file = [&](const Build* release, auto matches) {
      return std::ranges::any_of(catalogue::layout_of(*release),
                                 [&](const auto& file) { return matches(base_name(file.first)); });
    };
    const auto is_it = [&](std::string_view name) { return name == library; };
    const auto is_like_it = [&](std::string_view name) {
      return tables::library_stem(name) == tables::library_stem(library);
    };
    bool was_held = false;
    for (const Package& holder : world_.packages) {
      if (!has(present_.ties(holder).holds, library)) {
        continue;
      }
      // The catalogue lists only some files, so it tells of a loss only by one of another name.
      const Build* next = catalogue::build_named(change_.arriving, holder.name);
      if (next != nullptr ? !has_file(next, is_like_it) : !has(change_.remove, holder.name)) {
        return false;
      }
      was_held = true;
    }
    return was_held && std::ranges::none_of(change_.arriving, [&](const Build* each) {
             return has_file(each, is_it);
           });
  }

  const World& world_;
  Explorer& present_;
  const PackageChange& change_;
  Variables versions_;
};

}  // namespace

std::vector<Blocker> blockers_of(const World& world, Explorer& present,
                                 const PackageChange& change) {
  return Aftermath(world, present, change).blockers();
}

bool may_move(const std::vector<Blocker>& blockers) {
  return std::ranges::none_of(blockers,
                              [](const Blocker& each) { return each.requirement.empty(); });
}

std::vector<std::string> unmet_requirements(Explorer& explorer) {
  std::vector<std::string> unmet;
  for (const Package& package : explorer.world().packages) {
    for (const std::string& text : explorer.ties(package).requirements) {
      // conda's builds leave out what conda provides in its own way, and keep it in their metadata.
      if (const auto requirement = Requirement::parse(text);
          requirement && installed_wheel(explorer.world(), package.name) == &package &&
          !is_met_now(explorer.world(), *requirement)) {
        unmet.push_back(package.label() + " requires " + text);
      }
    }
  }
  return unmet;
}

std::vector<const Package*> dependents_of(Explorer& explorer,
                                          const std::vector<std::string>& changed) {
  std::vector<const Package*> found;
  for (const Package& package : explorer.world().packages) {
    const Ties& ties = explorer.ties(package);
    const auto is_changed = [&](const std::string& text) {
      return has(changed, requirement_name(text));
    };
    if (!has(changed, package.name) && (std::ranges::any_of(ties.requirements, is_changed) ||
                                        std::ranges::any_of(ties.built_on, is_changed) ||
                                        std::ranges::any_of(ties.bounds, is_changed))) {
      found.push_back(&package);
    }
  }
  return found;
}

std::vector<std::string> packages_changed_by(const PackageChange& change) {
  std::vector<std::string> names;
  for (const auto& [name, version] : versions_after(change)) {
    names.push_back(name);
  }
  return names;
}

}  // namespace gpuwhy::repair
