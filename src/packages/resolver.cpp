#include "packages/resolver.hpp"

#include <bitset>
#include <set>

#include "util/text.hpp"

namespace gpuwhy::catalogue {
namespace {

constexpr size_t kMostWanted = 128;
constexpr int kMostSteps = 50000;

// What a demand or a dead end rests on: the user's requirements, and then the choices made so far.
// A choice that a dead end does not rest on is not tried again.
using Blame = std::bitset<2 * kMostWanted>;

using Releases = const std::vector<Build>*;  // Stands for a package, and compares quickly.

struct Blamed : Demand {
  Blame blame;
  Releases releases = nullptr;
};

class Resolver {
 public:
  Resolver(const Platform& platform, bool is_locked)
      : platform_(platform), markers_(platform.markers()), is_locked_(is_locked) {}

  tl::expected<Resolution, Clash> run(const std::vector<Wanted>& wanted) {
    std::optional<Blame> dead_end;
    for (size_t index = 0; index < wanted.size() && !dead_end; ++index) {
      dead_end = demand({{&wanted[index].requirement, nullptr, wanted[index].only_constrains},
                         Blame().set(std::min(index, kMostWanted - 1))});
    }
    dead_end = dead_end ? dead_end : choose_next();
    if (!dead_end) {
      return Resolution{chosen_, {demands_.begin(), demands_.end()}};
    }
    Clash clash{{}, first_clash_};
    for (size_t index = 0; index < std::min(wanted.size(), kMostWanted); ++index) {
      if (dead_end->test(index)) {
        clash.wanted.push_back(index);
      }
    }
    return tl::unexpected(clash);
  }

 private:
  [[nodiscard]] std::vector<Blamed> demands_on(Releases releases) const {
    std::vector<Blamed> found;
    std::ranges::copy_if(demands_, std::back_inserter(found),
                         [&](const Blamed& each) { return each.releases == releases; });
    return found;
  }

  // What is yanked or on an index that was not given must be pinned exactly.
  [[nodiscard]] bool meets(const Build& release, const std::vector<Blamed>& demands) const {
    bool is_named = false;
    for (const Blamed& each : demands) {
      for (const Specifier& specifier : each.requirement->specifiers) {
        if (!specifier.admits(release.version)) {
          return false;
        }
        is_named =
            is_named || (specifier.is_exact() && specifier.version.local == release.version.local);
      }
    }
    const bool is_offered = !has(release.flags, "yanked") && platform_.reaches(release);
    const bool hides_pypi = release.index.empty() && !platform_.reaches(release);
    return has(platform_.installed, &release) ||
           ((is_offered || (is_named && !hides_pypi)) && platform_.takes(release));
  }

  [[nodiscard]] std::vector<const Build*> candidates_for(const Blamed& demand) const {
    std::vector<const Build*> candidates;
    std::ranges::copy_if(platform_.installed, std::back_inserter(candidates),
                         [&](const Build* each) { return each->name == demand.requirement->name; });
    for (const Build& release : *demand.releases) {
      candidates.push_back(&release);
    }
    return candidates;
  }

  [[nodiscard]] bool can_meet(const std::vector<Blamed>& demands) const {
    return std::ranges::any_of(candidates_for(demands.front()),
                               [&](const Build* each) { return meets(*each, demands); });
  }

  // Gives the blame for demands that nothing meets, of which as few as possible are kept.
  Blame blame_for(std::vector<Blamed> demands) {
    for (size_t index = demands.size() - 1; index-- > 0;) {
      std::vector<Blamed> fewer = demands;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index));
      demands = can_meet(fewer) ? demands : fewer;
    }
    Blame blame;
    for (const Blamed& each : demands) {
      blame |= each.blame;
    }
    if (first_clash_.empty()) {
      first_clash_.assign(demands.begin(), demands.end());
    }
    return blame;
  }

  std::optional<Blame> demand(Blamed added) {
    added.releases = &releases_of(added.requirement->name);
    demands_.push_back(added);
    if (added.requirement->is_exact()) {
      once_pinned_.insert(added.releases);
    }
    const std::vector<Blamed> all = demands_on(added.releases);
    if (std::ranges::all_of(all, &Blamed::only_constrains)) {
      return std::nullopt;
    }
    if (!can_meet(all)) {
      return blame_for(all);
    }
    const auto choice =
        chosen_.begin() + (std::ranges::find(settled_, added.releases) - settled_.begin());
    if (choice == chosen_.end()) {
      return std::nullopt;
    }
    const Blame both =
        Blame(added.blame).set(kMostWanted + static_cast<size_t>(choice - chosen_.begin()));
    if (!admits(added.requirement->specifiers, (*choice)->version)) {
      return both;
    }
    return demand_for(**choice, added.requirement->extras, both);
  }

  std::optional<Blame> demand_for(const Build& release, const std::vector<std::string>& extras,
                                  const Blame& blame) {
    for (const std::string& extra : is_locked_ ? std::vector<std::string>() : extras) {
      for (const std::string& text : release.requirements) {
        if (contains(text, "extra ==") == extra.empty()) {
          continue;
        }
        const Requirement& requirement = parsed(text);
        markers_["extra"] = extra;
        const auto is_this = [&](const Blamed& each) {
          return each.requirement == &requirement && each.by == &release;
        };
        if (std::ranges::none_of(demands_, is_this) &&
            marker_holds(requirement.marker, markers_).value_or(false)) {
          if (auto dead_end = demand({{&requirement, &release}, blame})) {
            return dead_end;
          }
        }
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] const Blamed* next_open() const {
    const auto is_open = [&](const Blamed& each) {
      return !each.only_constrains && !has(settled_, each.releases);
    };
    const Blamed* pinned = find_where(demands_, [&](const Blamed& each) {
      return once_pinned_.contains(each.releases) && is_open(each);
    });
    return pinned != nullptr ? pinned : find_where(demands_, is_open);
  }

  std::optional<Blame> try_release(const Build& release, const std::vector<Blamed>& demands) {
    const Blame own = Blame().set(kMostWanted + chosen_.size());
    chosen_.push_back(&release);
    settled_.push_back(demands.front().releases);
    std::optional<Blame> dead_end = demand_for(release, {""}, own);
    for (const Blamed& each : demands) {
      dead_end =
          dead_end ? dead_end : demand_for(release, each.requirement->extras, own | each.blame);
    }
    return dead_end ? dead_end : choose_next();
  }

  std::optional<Blame> choose_next() {
    const Blamed* open = next_open();
    if (open == nullptr) {
      return std::nullopt;
    }
    const std::vector<Blamed> demands = demands_on(open->releases);
    const size_t level = chosen_.size();
    const size_t demanded = demands_.size();
    Blame blame;
    for (const Blamed& each : demands) {
      blame |= each.blame;
    }
    for (const Build* candidate : candidates_for(demands.front())) {
      const Build& release = *candidate;
      if (!meets(release, demands) || ++steps_ > kMostSteps) {
        continue;
      }
      const std::optional<Blame> dead_end = try_release(release, demands);
      if (!dead_end) {
        return std::nullopt;
      }
      chosen_.resize(level);
      settled_.resize(level);
      demands_.resize(demanded);
      if (!dead_end->test(kMostWanted + level)) {
        return dead_end;
      }
      blame |= *dead_end;
      if (next_open()->requirement->name != release.name) {
        return choose_next();
      }
    }
    return blame.reset(kMostWanted + level);
  }

  const Platform& platform_;
  Variables markers_;
  bool is_locked_;
  std::vector<Blamed> demands_;
  std::vector<const Build*> chosen_;
  std::vector<Releases> settled_;  // The package of each.
  std::vector<Demand> first_clash_;
  // As in uv, a package stays ahead of the others after the release that pinned it is given up.
  std::set<Releases> once_pinned_;
  int steps_ = 0;
};

}  // namespace

Variables Platform::markers() const {
  // A target is taken to have a late patch of its Python.
  const std::string full = python.size() > 2 ? python.text() : python.text() + ".99";
  return {{"python_version", python.first(2).text()},
          {"python_full_version", full},
          {"implementation_version", full},
          {"os_name", "posix"},
          {"sys_platform", "linux"},
          {"platform_system", "Linux"},
          {"platform_machine", cpu},
          {"implementation_name", "cpython"},
          {"platform_python_implementation", "CPython"}};
}

bool Platform::has_wheel(const Build& release) const {
  return std::ranges::any_of(release.tags, [&](const std::string& tag) {
    const int minor = Version::parse(after(tag, "cp3")).value_or(Version()).part(0);
    return tag == "py3" || minor == python.part(1) ||
           (tag.ends_with('+') && minor < python.part(1));
  });
}

bool Platform::takes(const Build& release) const {
  const PackageVersion version{
      .release = {python.part(0), python.part(1), python.size() > 2 ? python.part(2) : 99},
      .pre = {},
      .post = {},
      .dev = {},
      .local = "",
      .text = ""};
  const bool builds = has(release.flags, "sdist") && release.layout.empty();
  return has(release.flags, cpu) && (as_of.empty() || release.date <= as_of) &&
         admits(release.python, version) && (builds || has_wheel(release));
}

bool Platform::reaches(const Build& release) const {
  if (release.index.empty()) {
    return !release.name.starts_with("torch") || !contains(only_index, "download.pytorch.org");
  }
  return std::ranges::any_of(indexes, [&](const std::string& given) {
    const bool lists_old_torch = given.ends_with("/whl/torch_stable.html") &&
                                 contains(release.index, "pytorch.org") && release.date < "2024-07";
    return given.starts_with(release.index) || lists_old_torch;
  });
}

tl::expected<Resolution, Clash> resolve(const Platform& platform, const std::vector<Wanted>& wanted,
                                        bool is_locked) {
  return Resolver(platform, is_locked).run(wanted);
}

}  // namespace gpuwhy::catalogue
