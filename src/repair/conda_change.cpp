#include "repair/conda_change.hpp"

#include <array>

#include "packages/registry.hpp"
#include "repair/alternatives.hpp"
#include "repair/installed.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;
using catalogue::build_named;
using catalogue::Builds;
using catalogue::conda_builds_of;
using Specs = std::vector<CondaSpec>;

constexpr const char* kCuda = "cuda-version";

bool is_framework(const std::string& name) { return conda_framework_of(name) == name; }

bool admits(const CondaSpec& spec, const Package& package) {
  const auto version = PackageVersion::parse(package.version);
  return spec.name != package.name || !version || spec.admits(*version, package.build);
}

bool admits(const CondaSpec& spec, const Builds& builds) {
  const Build* build = build_named(builds, spec.name);
  return build == nullptr || spec.admits(build->version, build->build);
}

template <typename Subject>
bool all_admit(const Build& build, const Subject& subject) {
  const auto holds = [&](const std::string& term) {
    return admits(catalogue::parsed_spec(term), subject);
  };
  return std::ranges::all_of(build.requirements, holds) &&
         std::ranges::all_of(build.constraints, holds);
}

bool depends_on(const Build& build, const std::string& name) {
  return std::ranges::any_of(build.requirements, [&](const std::string& term) {
    return catalogue::parsed_spec(term).name == name;
  });
}

// They are read for the frameworks and what is built on them.
Specs needs_of(const Package& package) {
  Specs needs;
  for (const std::string& text : package.requirements) {
    if (const auto spec = CondaSpec::parse(text)) {
      needs.push_back(*spec);
    }
  }
  return needs;
}

bool is_in_catalogue(const CondaSpec& spec) {
  return std::ranges::any_of(conda_builds_of(spec.name), [&](const Build& each) {
    return spec.admits(each.version, each.build);
  });
}

const Build* build_of(const Package& package) {
  return find_where(conda_builds_of(package.name), [&](const Build& each) {
    return each.version.text == package.version && each.build == package.build;
  });
}

// Its own build, then the others of its release, then those of its series.
void add_nearest(const Package& package, Builds& nearest) {
  const auto version = PackageVersion::parse(package.version);
  std::multimap<std::array<bool, 3>, const Build*> ranked;
  for (const Build& each : conda_builds_of(package.name)) {
    if (version && each.version.part(0) == version->part(0) &&
        each.version.part(1) == version->part(1)) {
      ranked.emplace(std::array{each.version.text != package.version,
                                variant_of(each.build) != variant_of(package.build),
                                each.build != package.build},
                     &each);
    }
  }
  for (const auto& [rank, build] : ranked) {
    nearest.push_back(build);
  }
}

std::string pin_of(const Build& build) {
  const std::string pin = build.name + "=" + build.version.text;
  const std::string variant = build.build.starts_with("cpu") ? "cpu" : variant_of(build.build);
  return variant.empty() ? pin : pin + "=" + variant + "*";
}

class Transaction {
 public:
  Transaction(const World& world, const Specs& asked, std::optional<Version> cuda)
      : world_(world), asked_(asked), platform_(platform_of(world)), cuda_(std::move(cuda)) {
    for (const Package& package : world.packages) {
      if (package.conda) {
        installed_.push_back(&package);
        add_nearest(package, platform_.installed);
      }
    }
    std::stable_partition(installed_.begin(), installed_.end(),
                          [](const Package* each) { return is_framework(each->name); });
  }

  std::optional<CondaChange> solved() {
    if (!add(asked_) || !std::ranges::all_of(installed_, [&](const Package* each) {
          return each->requirements.empty() || is_asked_for(each->name) || keep(*each);
        })) {
      return std::nullopt;
    }
    settle_cuda();
    for (const Package* package : installed_) {
      if (package->requirements.empty() && !fits(*package) && !add(package->name)) {
        change_.dropped.push_back(package->name);
      }
    }
    find_arrivals();
    if (!suits_what_stays()) {
      return std::nullopt;
    }
    name_arrivals();
    return change_;
  }

 private:
  // Changes nothing where they cannot be met too.
  bool add(const Specs& more) {
    Specs all = specs_;
    all.insert(all.end(), more.begin(), more.end());
    const auto is_met = [&](const CondaSpec& each) {
      return build_named(builds_, each.name) != nullptr && admits(each, builds_);
    };
    const auto builds =
        std::ranges::all_of(more, is_met) ? builds_ : catalogue::solve(platform_, cuda_, all);
    if (builds) {
      specs_ = std::move(all);
      builds_ = *builds;
    }
    return builds.has_value();
  }
  bool add(const std::string& text) {
    const auto spec = CondaSpec::parse(text);
    return spec && is_in_catalogue(*spec) && add(Specs{*spec});
  }

  [[nodiscard]] bool is_asked_for(const std::string& name) const {
    return std::ranges::count(asked_, name, &CondaSpec::name) > 0;
  }

  static bool is_admitted(const Package& package, const Builds& builds) {
    return std::ranges::all_of(builds,
                               [&](const Build* each) { return all_admit(*each, package); });
  }

  // As it is if it can be, or else in another build. A framework keeps its CUDA while one has it.
  bool keep(const Package& package) {
    Specs needs = needs_of(package);
    std::erase_if(needs, [](const CondaSpec& each) { return !is_in_catalogue(each); });
    if (is_admitted(package, builds_) && add(needs)) {
      return true;
    }
    if (is_metapackage(package.name)) {
      change_.removed.push_back(package.name);
      return true;
    }
    return (is_framework(package.name) &&
            add(package.name + (variant_of(package.build).empty() ? "=*=cpu*" : "=*=cuda*"))) ||
           add(package.name);
  }

  // A driver compiles PTX only up to its own release.
  void settle_cuda() {
    const Package* present = conda_package(world_, kCuda);
    if (build_named(builds_, kCuda) != nullptr &&
        (present == nullptr || !add("cuda-version=" + present->version)) && cuda_) {
      add("cuda-version<=" + cuda_->first(2).text());
    }
  }

  [[nodiscard]] bool is_for_another_cuda(const Build& like_it) const {
    const Build* chosen = build_named(builds_, kCuda);
    const Package* present = conda_package(world_, kCuda);
    return chosen != nullptr && present != nullptr && chosen->version.text != present->version &&
           depends_on(like_it, kCuda);
  }

  [[nodiscard]] bool fits(const Package& package) const {
    const std::vector<Build>& known = conda_builds_of(package.name);
    if (known.empty() || build_named(builds_, package.name) != nullptr) {
      return true;
    }
    const Build* own = build_of(package);
    return is_admitted(package, builds_) &&
           (own != nullptr ? all_admit(*own, builds_) : !is_for_another_cuda(known.front()));
  }

  // A build that the catalogue lacks has had another stand in for it, and stays while it may.
  [[nodiscard]] bool arrives(const Build& build) const {
    const Package* present = conda_package(world_, build.name);
    if (present == nullptr) {
      return is_asked_for(build.name) ||
             std::ranges::any_of(change_.arriving,
                                 [&](const Build* each) { return depends_on(*each, build.name); });
    }
    if (const Build* own = build_of(*present)) {
      return own != &build;
    }
    const auto admits_it = [&](const CondaSpec& each) { return admits(each, *present); };
    return !std::ranges::all_of(specs_, admits_it) || !is_admitted(*present, change_.arriving) ||
           !has_needs_met(*present) ||
           (present->requirements.empty() && is_for_another_cuda(build));
  }

  void find_arrivals() {
    for (size_t known = SIZE_MAX;
         std::exchange(known, change_.arriving.size()) != change_.arriving.size();) {
      for (const Build* build : builds_) {
        if (!has(change_.arriving, build) && arrives(*build)) {
          change_.arriving.push_back(build);
        }
      }
    }
  }

  [[nodiscard]] bool has_needs_met(const Package& package) const {
    return std::ranges::all_of(needs_of(package), [&](const CondaSpec& each) {
      return admits(each, change_.arriving) && !has(change_.dropped, each.name);
    });
  }

  // conda knows nothing of wheels, and would break a companion from PyPI without a word.
  [[nodiscard]] bool suits_wheel(const Package& wheel) const {
    return std::ranges::all_of(wheel.requirements, [&](const std::string& text) {
      const auto need = Requirement::parse(text);
      return !need || std::ranges::none_of(change_.arriving, [&](const Build* each) {
        const Build* seen = catalogue::as_pip_sees(*each);
        return seen != nullptr && seen->name == need->name &&
               !gpuwhy::admits(need->specifiers, each->version);
      });
    });
  }

  [[nodiscard]] bool suits_what_stays() const {
    return std::ranges::all_of(world_.packages, [&](const Package& each) {
      if (!each.conda) {
        return each.requirements.empty() || installed_wheel(world_, each.name) != &each ||
               suits_wheel(each);
      }
      return build_named(change_.arriving, each.name) != nullptr ||
             has(change_.removed, each.name) || has_needs_met(each);
    });
  }

  void name_arrivals() {
    for (const Build* build : change_.arriving) {
      const Package* present = conda_package(world_, build->name);
      const bool is_own = is_asked_for(build->name);
      if (is_own || build->name == kCuda || build->name == "cudnn" ||
          (present != nullptr && catalogue::as_pip_sees(*build) != nullptr)) {
        change_.pins.push_back(pin_of(*build));
      }
      if (!is_own && present != nullptr && is_framework(build->name)) {
        change_.takes_gpu_away = change_.takes_gpu_away || (variant_of(build->build).empty() &&
                                                            !variant_of(present->build).empty());
        change_.side_effect =
            "conda must also change " + present->label() + " to " +
            (variant_of(build->build).empty() ? "the CPU build of " : "another build, of ") +
            build->version.text;
      }
    }
  }

  const World& world_;
  const Specs& asked_;
  catalogue::Platform platform_;
  std::optional<Version> cuda_;
  std::vector<const Package*> installed_;  // The frameworks first.
  Specs specs_;
  Builds builds_;  // They meet `specs_`.
  CondaChange change_;
};

}  // namespace

bool takes_conda_forge(const World& world) {
  const auto marks_other_channel = [&](const registry::Entry& entry) {
    return std::ranges::any_of(entry.conda.foreign, [&](const std::string& name) {
      return conda_package(world, name) != nullptr;
    });
  };
  return world.python.prefix == world.python.base_prefix &&
         install_site(world) == world.python.own_site() && platform_of(world).cpu == "x86_64" &&
         conda_package(world, "python_abi") != nullptr &&
         std::ranges::none_of(registry::entries(), marks_other_channel);
}

std::optional<CondaChange> change_by_conda(const World& world, const std::vector<CondaSpec>& asked,
                                           const std::optional<Version>& cuda) {
  const auto has_files = [](const CondaSpec& spec) {
    const std::vector<Build>& builds = conda_builds_of(spec.name);
    return !builds.empty() &&
           (!builds.front().layout.empty() || catalogue::as_pip_sees(builds.front()) != nullptr);
  };
  return takes_conda_forge(world) && std::ranges::all_of(asked, has_files)
             ? Transaction(world, asked, cuda).solved()
             : std::nullopt;
}

}  // namespace gpuwhy::repair
