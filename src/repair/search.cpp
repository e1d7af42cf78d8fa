#include "repair/search.hpp"

#include "formats/packaging/metadata.hpp"
#include "repair/forecast.hpp"
#include "repair/mixed_cuda.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

// Bounds that keep a broken environment's report within a second or so.
constexpr int kMostFollowUps = 5;
constexpr int kReplaysForOneCandidate = 24;
constexpr int kReplaysForOneTry = 8;

void append(std::vector<std::string>& to, const std::vector<std::string>& more) {
  for (const std::string& each : more) {
    add_once(to, each);
  }
}

Fix merged(Fix first, const Fix& next) {
  const PackageWishes& wishes = next.packages;
  append(first.packages.install, wishes.install);
  append(first.packages.conda, wishes.conda);
  append(first.packages.remove, wishes.remove);
  append(first.packages.reinstall, wishes.reinstall);
  for (const auto& [name, value] : next.variables) {
    first.variables[name] = value;
  }
  const std::string own = first.in_brief();
  const bool is_a_mere_bound =
      first.kind == Fix::Kind::packages && next.variables.empty() && !wishes.install.empty();
  if (is_a_mere_bound && !own.empty()) {
    first.summary = first.brief =
        own + (contains(own, ", with ") ? " and " : ", with ") + listed(wishes.install);
  } else {
    const std::string start = own.empty() ? "" : own + "; and ";
    first.summary = start + next.summary;
    first.brief = start + next.in_brief();
  }
  first.kind = first.packages.empty() ? Fix::Kind::launch : Fix::Kind::packages;
  first.confidence = std::max(first.confidence, next.confidence);
  first.takes_gpu_away = first.takes_gpu_away || next.takes_gpu_away;
  return first;
}

std::vector<std::string> frameworks_named(const Fix& fix) {
  std::vector<std::string> names;
  for (const auto* texts : {&fix.packages.install, &fix.packages.conda}) {
    for (const std::string& text : *texts) {
      const std::string name = requirement_name(text);
      if (!framework_in(name).empty() || name == "pytorch" || name == "jaxlib") {
        names.push_back(name);
      }
    }
  }
  return names;
}

bool asked_the_driver(const Trial& trial) {
  return std::ranges::any_of(trial.outcomes,
                             [](const Outcome& each) { return each.driver.has_value(); });
}

class Search {
 public:
  Search(Simulator& simulator, const Cure& start, Reach reach)
      : simulator_(simulator), start_(start), reach_(reach) {}

  Cures all_for(const Finding& finding, const std::function<bool(Cure&)>& will_do) {
    const auto is_done = [&] {
      Cure* last = cures_.found.empty() ? nullptr : &cures_.found.back();
      return last != nullptr && will_do && is_safe(last->fix) && !changes_both(*last) &&
             will_do(*last);
    };
    const auto follow_all = [&](const std::vector<Candidate>& candidates, bool last_resort) {
      return std::ranges::any_of(candidates, [&](const Candidate& candidate) {
        const bool is_open = candidate.is_last_resort == last_resort &&
                             (!last_resort || (!has_safe_cure() && cures_.untried.empty()));
        return is_open && follow(candidate, finding) && is_done();
      });
    };
    if (!follow_all(launch_candidates(*start_.trial, finding), false) &&
        reach_ == Reach::packages_too) {
      const std::vector<Candidate> candidates = package_candidates(*start_.trial, finding);
      static_cast<void>(follow_all(candidates, false) || follow_all(candidates, true));
    }
    drop_roundabout_cures();
    std::ranges::stable_sort(cures_.found, {}, [](const Cure& each) {
      return std::pair(!is_safe(each.fix), each.fix.confidence == Confidence::possible);
    });
    return std::move(cures_);
  }

 private:
  [[nodiscard]] bool has_safe_cure() const {
    return std::ranges::any_of(cures_.found, [](const Cure& each) { return is_safe(each.fix); });
  }

  // Nobody wants another cure with a needless step added, nor a change of packages that still
  // leaves work for variables, or is only possible, where another does without.
  void drop_roundabout_cures() {
    const std::vector<Cure> all = cures_.found;
    const bool is_cured = has_safe_cure();
    const auto is_plain = [&](const Cure& each) {
      return each.fix.variables == start_.fix.variables && is_safe(each.fix);
    };
    std::erase_if(cures_.found, [&](const Cure& cure) {
      const auto is_part_of_it = [&](const Cure& other) {
        return !changes_packages(other) && is_safe(other.fix) &&
               other.fix.variables.size() < cure.fix.variables.size() &&
               std::ranges::includes(cure.fix.variables, other.fix.variables);
      };
      return std::ranges::any_of(all, is_part_of_it) ||
             (changes_packages(cure) && !cure.fix.takes_gpu_away &&
              (is_safe(cure.fix) ? !is_plain(cure) && std::ranges::any_of(all, is_plain)
                                 : is_cured));
    });
  }

  [[nodiscard]] bool changes_packages(const Cure& cure) const {
    return cure.trial->packages.arriving != start_.trial->packages.arriving ||
           cure.trial->packages.conda_builds != start_.trial->packages.conda_builds;
  }
  [[nodiscard]] bool changes_both(const Cure& cure) const {
    return changes_packages(cure) && cure.fix.variables != start_.fix.variables;
  }

  static std::vector<Fix> next_steps(const Trial& trial, const Finding& finding, Reach reach) {
    std::vector<Candidate> candidates = launch_candidates(trial, finding);
    if (reach == Reach::packages_too) {
      std::ranges::move(package_candidates(trial, finding), std::back_inserter(candidates));
    }
    std::vector<Fix> steps;
    for (const Candidate& candidate : candidates) {
      std::ranges::copy_if(candidate.tries, std::back_inserter(steps), [&](const Fix& each) {
        return !candidate.is_last_resort && !each.takes_gpu_away;
      });
    }
    return steps;
  }

  // A cure that mixes CUDA majors is kept only until a safe variant is found.
  bool follow(const Candidate& candidate, const Finding& finding) {
    std::optional<Cure> best;
    untried_.reset();
    is_rules_own_ = candidate.advice != nullptr;
    replays_ = 0;
    for (const Fix& fix : candidate.tries) {
      allowed_ = std::min(replays_ + kReplaysForOneTry, kReplaysForOneCandidate);
      auto cure = settled(merged(start_.fix, fix), finding, finding, kMostFollowUps);
      if (cure && (!best || is_safe(cure->fix))) {
        best = std::move(cure);
      }
      if ((best && is_safe(best->fix)) || untried_ || replays_ >= kReplaysForOneCandidate) {
        break;
      }
    }
    if (const std::optional<Cure>& kept = best ? best : untried_) {
      (best ? cures_.found : cures_.untried).push_back({kept->fix, kept->trial, candidate.advice});
    } else if (candidate.advice != nullptr) {
      cures_.refuted.push_back(candidate.advice);
    }
    return best.has_value();
  }

  // Curing one fault can bring the next to light, whose own fixes then become part of this one.
  std::optional<Cure> settled(const Fix& fix, const Finding& goal, const Finding& last,
                              int follow_ups) {
    const TrialPointer trial = replays_ < allowed_ ? simulator_.replay(fix) : nullptr;
    if (!trial) {
      return std::nullopt;
    }
    ++replays_;
    if (!trial->is_known) {
      untried_ = follow_ups == kMostFollowUps ? std::optional(Cure{fix, trial}) : std::nullopt;
      return std::nullopt;
    }
    // A library that has just been installed can still be missing, where nothing looks for it.
    if (const Finding* same = trial->finding_like(last);
        same != nullptr && same->found == last.found && same->framework == last.framework) {
      const bool may_be_off_path = same->code == Code::library_missing && !fix.packages.empty();
      return may_be_off_path && follow_ups > 0
                 ? followed_up(fix, *trial, goal, *same, Reach::launch, follow_ups - 1)
                 : std::nullopt;
    }
    const Finding* next = trial->finding_like(goal);
    next = next != nullptr ? next : first_new_fault(*start_.trial, *trial);
    if (next == nullptr || (fix.takes_gpu_away && is_only_the_cpu_build(*trial))) {
      return accepted(fix, trial);
    }
    if (!cures_.dead_end && fix.packages.empty() && is_rules_own_) {
      cures_.dead_end = {fix.summary, *next};
    }
    return follow_ups > 0 ? followed_up(fix, *trial, goal, *next, reach_, follow_ups - 1)
                          : std::nullopt;
  }

  std::optional<Cure> followed_up(const Fix& fix, const Trial& trial, const Finding& goal,
                                  const Finding& next, Reach reach, int follow_ups) {
    for (Fix more : next_steps(trial, next, reach)) {
      // The user has not seen the fault that the packages would bring, so the step needs a reason.
      if (!fix.packages.empty() && more.packages.empty() &&
          start_.trial->finding_like(next) == nullptr) {
        const std::string reason = ", or else " + next.message;
        more.brief = more.in_brief() + reason;
        more.summary += reason;
      }
      // Another release of the same framework is another try, not a further step.
      const bool goes_back = std::ranges::any_of(
          frameworks_named(more),
          [&](const std::string& name) { return has(frameworks_named(fix), name); });
      if (auto cure =
              goes_back ? std::nullopt : settled(merged(fix, more), goal, next, follow_ups)) {
        return cure;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_only_the_cpu_build(const Trial& trial) const {
    return std::ranges::all_of(trial.diagnosis.findings, [&](const Finding& each) {
      return each.code == Code::cpu_only_build ? each.severity != Severity::error
                                               : start_.trial->finding_like(each) != nullptr;
    });
  }

  std::optional<Cure> accepted(Fix fix, const TrialPointer& trial) {
    const bool loses_sight =
        std::ranges::count(trial->diagnosis.unknowns, true, &Unknown::decisive) >
        std::ranges::count(start_.trial->diagnosis.unknowns, true, &Unknown::decisive);
    if ((loses_sight && !trial->world.machine.login_node) ||
        (!fix.packages.empty() && !fix.takes_gpu_away && simulator_.harms_others(fix))) {
      return std::nullopt;
    }
    if (const std::string mixed = newly_mixed(*start_.trial, *trial); !mixed.empty()) {
      const std::string warning = "may work; mixes " + mixed + ": ";
      fix.confidence = Confidence::possible;
      fix.brief = warning + fix.in_brief();
      fix.summary = warning + fix.summary;
    }
    fix.replayed = true;
    return Cure{std::move(fix), trial};
  }

  Simulator& simulator_;
  const Cure& start_;
  Reach reach_;
  Cures cures_;
  // For the avenue in hand.
  std::optional<Cure> untried_;
  bool is_rules_own_ = false;
  int replays_ = 0;
  int allowed_ = 0;
};

}  // namespace

const Finding* first_new_fault(const Trial& before, const Trial& after) {
  return find_where(after.diagnosis.findings, [&](const Finding& each) {
    // What is wrong with the machine was so before, though the start-up never came that far.
    const bool is_the_machines =
        is_about(each.code, Topic::memory) ||
        (each.subject == "libcuda.so.1" && each.code != Code::driver_too_old);
    const Finding* earlier = before.finding_like(each);
    return each.severity != Severity::note &&
           (earlier == nullptr || each.severity < earlier->severity) &&
           !(is_the_machines && !asked_the_driver(before));
  });
}

Cures find_cures(Simulator& simulator, const Cure& start, const Finding& finding, Reach reach,
                 const std::function<bool(Cure&)>& will_do) {
  return Search(simulator, start, reach).all_for(finding, will_do);
}

}  // namespace gpuwhy::repair
