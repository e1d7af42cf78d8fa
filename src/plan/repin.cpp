#include "plan/repin.hpp"

#include "formats/packaging/metadata.hpp"
#include "repair/alternatives.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;

// Bounds on the search, which keep a plan well under half a second.
constexpr int kReplaysForOneMajor = 60;
constexpr int kMostFailuresAlone = 8;
constexpr int kMostRounds = 40;
// A repair that takes more than the best by this many is not worth reading.
constexpr size_t kMostFurtherChanges = 2;

bool moves(const Requirement& from, const Requirement& to) {
  return from.is_exact() && to.is_exact() &&
         std::is_neq(from.specifiers.front().version.compare_public(to.specifiers.front().version));
}

bool only_bounds(const Fix& fix) {
  const std::vector<std::string>& asked = fix.packages.install;
  return !asked.empty() && !fix.takes_gpu_away &&
         framework_in(requirement_name(asked.front())).empty();
}

class Search {
 public:
  Search(Target target, const std::vector<Wanted>& wanted, const Forecast& present,
         bool all_need_gpu)
      : target_(std::move(target)),
        wanted_(wanted),
        given_(wanted.size()),
        all_need_gpu_(all_need_gpu) {
    target_.is_locked = false;
    // A torch that only torchvision or the like asks for can be pinned too.
    for (const Build* release : present.releases) {
      if (release->name == "torch" && find(wanted_, release->name) == nullptr) {
        wanted_.push_back({{release->name}});
      }
    }
    implied_ = wanted_.size();
    for (size_t index = 0; index < wanted_.size(); ++index) {
      const std::string& name = wanted_[index].requirement.name;
      if (!framework_in(name).empty() && !wanted_[index].only_constrains &&
          find(wanted_, name) == &wanted_[index] && !stays_on_cpu(present, name)) {
        frameworks_.push_back(index);
      }
    }
  }

  std::optional<Repin> with_frameworks_unchanged() { return completed(wanted_, target_); }

  std::optional<Repin> on_cuda(int major) {
    major_ = major;
    replays_ = 0;
    alone_.clear();
    options_.clear();
    failures_.assign(frameworks_.size(), 0);
    for (const size_t index : frameworks_) {
      options_.push_back(alternatives_to(wanted_[index].requirement, major, target_));
    }
    std::vector<Wanted> start = wanted_;
    for (Wanted& each : start) {
      if (is_frozen() && only_follows(each)) {
        each.only_constrains = true;
        each.requirement.specifiers.clear();
      }
    }
    for (size_t changes = 1; changes <= frameworks_.size(); ++changes) {
      if (auto found = choose(start, 0, changes)) {
        return found;
      }
    }
    return std::nullopt;
  }

 private:
  static Wanted* find(std::vector<Wanted>& wanted, const std::string& name) {
    return find_where(wanted, [&](const Wanted& each) {
      return each.requirement.name == name && !each.only_constrains;
    });
  }

  [[nodiscard]] bool is_frozen() const { return std::ranges::count_if(wanted_, only_follows) > 2; }

  [[nodiscard]] bool stays_on_cpu(const Forecast& present, const std::string& name) const {
    return std::ranges::any_of(present.diagnosis.findings, [&](const Finding& each) {
      return each.code == Code::cpu_only_build && each.framework == name &&
             !calls_for_repin(each, all_need_gpu_);
    });
  }

  bool works_alone(const Requirement& requirement, int& failures) {
    const auto [entry, is_new] = alone_.try_emplace(requirement.text());
    if (is_new && failures < kMostFailuresAlone) {
      Target alone = target_;
      alone.imports.clear();
      const auto result = completed({{requirement}}, alone);
      entry->second = result && (!result->cuda || result->cuda->part(0) == major_);
      failures += entry->second ? 0 : 1;
    }
    return entry->second;
  }

  std::optional<Repin> choose(std::vector<Wanted> wanted, size_t next, size_t changes) {
    if (next == frameworks_.size()) {
      return changes == 0 ? completed(wanted, target_) : std::nullopt;
    }
    Requirement& requirement = wanted[frameworks_[next]].requirement;
    const bool may_stay =
        changes < frameworks_.size() - next && works_alone(requirement, failures_[next]);
    if (auto found = may_stay ? choose(wanted, next + 1, changes) : std::nullopt) {
      return found;
    }
    for (const Requirement& option : changes > 0 ? options_[next] : std::vector<Requirement>()) {
      requirement = option;
      const bool is_open = replays_ < kReplaysForOneMajor * static_cast<int>(changes + next) &&
                           can_resolve(wanted, next) && works_alone(option, failures_[next]);
      if (auto found = is_open ? choose(wanted, next + 1, changes - 1) : std::nullopt) {
        return found;
      }
    }
    return std::nullopt;
  }

  // Far quicker than a replay.
  [[nodiscard]] bool can_resolve(const std::vector<Wanted>& wanted, size_t last) const {
    std::vector<Wanted> chosen;
    for (size_t index = 0; index <= last; ++index) {
      chosen.push_back(wanted[frameworks_[index]]);
    }
    return catalogue::resolve(target_.platform, chosen, false).has_value();
  }

  // Takes the pin off one package that is no framework, which then follows the others.
  static bool loosen(std::vector<Wanted>& wanted, const std::vector<size_t>& clashing,
                     std::vector<size_t>& loosened, size_t own) {
    const size_t* index = find_where(clashing, [&](size_t each) {
      const Wanted& one = wanted[each];
      return each < own && !has(loosened, each) && !one.requirement.specifiers.empty() &&
             (framework_in(one.requirement.name).empty() || one.only_constrains);
    });
    if (index != nullptr) {
      wanted[*index].requirement.specifiers.clear();
      loosened.push_back(*index);
    }
    return index != nullptr;
  }

  // Follows the findings' own advice, where that is a bound on a package that is no framework.
  bool add_bounds(std::vector<Wanted>& wanted, const Diagnosis& diagnosis,
                  std::vector<std::string>& tried) const {
    const size_t before = tried.size();
    for (const Finding& finding : diagnosis.findings) {
      const Fix* fix = find_where(finding.fixes, only_bounds);
      for (const std::string& text : fix != nullptr && calls_for_repin(finding, all_need_gpu_)
                                         ? fix->packages.install
                                         : std::vector<std::string>()) {
        const auto bound = Requirement::parse(text);
        if (!bound || bound->specifiers.empty() || has(tried, bound->name) ||
            catalogue::releases_of(bound->name).empty()) {
          continue;
        }
        tried.push_back(bound->name);
        Wanted* same = find(wanted, bound->name);
        (same != nullptr ? *same : wanted.emplace_back()).requirement = *bound;
      }
    }
    return tried.size() > before;
  }

  // An index that one pin needs is open to all.
  static void open_indexes(const std::vector<Wanted>& wanted, catalogue::Platform& platform) {
    for (const Wanted& each : wanted) {
      const Specifiers& specifiers = each.requirement.specifiers;
      if (specifiers.empty() || specifiers.front().version.local.empty()) {
        continue;
      }
      for (const Build& release : catalogue::releases_of(each.requirement.name)) {
        if (release.version == specifiers.front().version) {
          add_once(platform.indexes, release.index);
        }
      }
    }
  }

  std::optional<Repin> completed(std::vector<Wanted> wanted, Target target) {
    open_indexes(wanted, target.platform);
    const size_t own = wanted.size();
    std::vector<size_t> loosened;
    std::vector<std::string> bounded;
    for (int round = 0; round < kMostRounds; ++round) {
      const Forecast next = forecast(target, wanted);
      replays_ += next.releases.empty() ? 0 : 1;
      const auto is_fault = [&](const Finding& each) {
        return calls_for_repin(each, all_need_gpu_);
      };
      if (std::ranges::none_of(next.diagnosis.findings, is_fault)) {
        return finished(std::move(wanted), loosened, next);
      }
      if (!loosen(wanted, next.clashing, loosened, own) &&
          !add_bounds(wanted, next.diagnosis, bounded)) {
        break;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Repin> finished(std::vector<Wanted> wanted,
                                              const std::vector<size_t>& loosened,
                                              const Forecast& forecast) const {
    const auto needs_building = [&](const Build* each) {
      return !target_.platform.has_wheel(*each);
    };
    if (forecast.diagnosis.verdict == Verdict::unknown ||
        std::ranges::any_of(forecast.releases, needs_building)) {
      return std::nullopt;
    }
    Repin repin{{}, forecast.releases, {}};
    for (size_t index = 0; index < wanted.size(); ++index) {
      Requirement& requirement = wanted[index].requirement;
      const auto chosen = std::ranges::find(forecast.releases, requirement.name, &Build::name);
      const bool follows = index < given_ && only_follows(wanted_[index]) &&
                           wanted[index].only_constrains && requirement.specifiers.empty();
      if (follows && chosen == forecast.releases.end()) {
        requirement = {};
      } else if ((follows || has(loosened, index)) && requirement.specifiers.empty() &&
                 chosen != forecast.releases.end()) {
        requirement = pinned(**chosen, requirement.extras);
      }
      const bool is_changed =
          index >= implied_ || requirement.text() != wanted_[index].requirement.text();
      repin.changes += is_changed && !follows ? 1 : 0;
      repin.moves +=
          index < implied_ && !follows && moves(wanted_[index].requirement, requirement) ? 1U : 0U;
      if (index < given_ || is_changed) {
        repin.wanted.push_back(wanted[index]);
      }
    }
    for (const Outcome& outcome : forecast.outcomes) {
      for (const FrameworkUse& framework : outcome.frameworks) {
        repin.cuda = std::max(repin.cuda, framework.cuda);
      }
    }
    return repin;
  }

  Target target_;
  std::vector<Wanted> wanted_;
  size_t given_;
  size_t implied_ = 0;  // Those given, and the frameworks that they bring.
  bool all_need_gpu_;
  std::vector<size_t> frameworks_;

  // For the CUDA major in hand.
  int major_ = 0;
  int replays_ = 0;
  std::vector<std::vector<Requirement>> options_;
  std::vector<int> failures_;
  Table<bool> alone_;
};

}  // namespace

bool only_follows(const Wanted& wanted) {
  const std::string& name = wanted.requirement.name;
  return wanted.requirement.is_exact() &&
         (name.starts_with("nvidia-") || name.starts_with("jax-cuda") ||
          name.starts_with("cuda-") || name == "triton");
}

bool calls_for_repin(const Finding& finding, bool all_need_gpu) {
  const bool is_by_choice =
      finding.code == Code::cpu_only_build && finding.severity != Severity::error && !all_need_gpu;
  return !is_by_choice && !is_about(finding.code, Topic::memory) &&
         finding.code != Code::setting_invalid;
}

std::vector<Repin> find_repins(const Target& target, const std::vector<Wanted>& wanted,
                               const Forecast& present, bool all_need_gpu) {
  Search search(target, wanted, present, all_need_gpu);
  std::vector<Repin> repins;
  if (auto found = search.with_frameworks_unchanged()) {
    repins.push_back(std::move(*found));
  }
  const std::optional<Version>& supported = target.machine.machine.assumed->cuda;
  for (const int major : {13, 12, 11}) {
    const bool is_served = !repins.empty() && repins.front().changes == 1 && repins.front().cuda &&
                           repins.front().cuda->part(0) == major;
    if (auto found = is_served || (supported && supported->part(0) < major)
                         ? std::nullopt
                         : search.on_cuda(major)) {
      repins.push_back(std::move(*found));
    }
  }
  std::ranges::stable_sort(repins, {},
                           [](const Repin& each) { return std::pair(each.changes, each.moves); });
  while (repins.size() > 1 &&
         repins.back().changes > repins.front().changes + kMostFurtherChanges) {
    repins.pop_back();
  }
  return repins;
}

}  // namespace gpuwhy::repair
