// Resolving a draft, and giving way where uv refuses.
#include "recipe/solver.hpp"

#include <fmt/format.h>

#include "formats/logs/build_log.hpp"
#include "packages/registry.hpp"
#include "recipe/names.hpp"
#include "util/text.hpp"

namespace gpuwhy::recipe {
namespace {

bool bounds_above(const Specifier& each) { return !each.relation.starts_with('>'); }

bool has_upper_bound(const Requirement* requirement) {
  return std::ranges::any_of(requirement->specifiers, bounds_above);
}

Draft with_only(Draft draft, const std::vector<std::string>& names) {
  std::erase_if(draft.requirements,
                [&](const Requirement& each) { return !has(names, each.name); });
  return draft;
}

bool override_one(Draft& draft, const std::vector<std::string>& held) {
  const std::string* name =
      find_where(held, [&](const std::string& each) { return !draft.overrides.contains(each); });
  if (name != nullptr) {
    draft.overrides[*name] = draft.held[*name];
  }
  return name != nullptr;
}

Specifiers lower_bounds_of(const Specifiers& specifiers) {
  Specifiers kept;
  for (const Specifier& each : specifiers) {
    if (contains("=~>", each.relation.substr(0, 1))) {
      kept.push_back({each.relation == ">" ? ">" : ">=", each.version});
    }
  }
  return kept;
}

}  // namespace

ResolverAnswer Solver::ask_alone(const Draft& draft, const std::string& requirement,
                                 const std::string& date, bool takes_lowest, bool needs_wheels) {
  const ResolverQuestion question{.python = draft.python.text(),
                                  .date = draft.cutoff.empty() ? "" : date,
                                  .requirements = {requirement},
                                  .index_options = draft.index_options,
                                  .follows_dependencies = false,
                                  .takes_lowest = takes_lowest,
                                  .needs_wheels = needs_wheels};
  const std::string key =
      fmt::format("{} {} {} {} {}", question.python, date, requirement, takes_lowest, needs_wheels);
  const auto known = asked_alone_.find(key);
  return known != asked_alone_.end() ? known->second
                                     : asked_alone_.emplace(key, ask_(question)).first->second;
}

std::optional<LockedPackage> Solver::release_of(const Draft& draft, const std::string& requirement,
                                                const std::string& date, bool takes_lowest,
                                                bool needs_wheels) {
  const ResolverAnswer answer = ask_alone(draft, requirement, date, takes_lowest, needs_wheels);
  return answer && !answer->empty() ? std::optional(answer->begin()->second) : std::nullopt;
}

// How far one resolution has given way.
struct Solver::Retreat {
  std::string first_cutoff;
  std::string last_cutoff;  // It may go no further.
  bool may_override = false;
  int extensions = 0;
  std::vector<std::string> in_conflict{};
};

bool Solver::loosen_pins(Draft& draft, const std::vector<Requirement*>& named) {
  bool has_loosened = false;
  for (Requirement* each : named) {
    if (!has_upper_bound(each)) {
      continue;
    }
    has_loosened = true;
    each->specifiers = lower_bounds_of(each->specifiers);
    // Or a pin that has no wheel for this Python would give way to the newest release.
    const auto nearest =
        each->specifiers.empty()
            ? std::nullopt
            : release_of(draft, Requirement{each->name, {}, each->specifiers}.text(), "", true,
                         true);
    if (nearest && (!draft.authors.contains(each->name) ||
                    draft.authors[each->name].form != LockedPackage::Form::source)) {
      draft.preferred[each->name] = nearest->version;
    }
  }
  return has_loosened;
}

// For that package alone, unless the index has no dates at all.
bool Solver::lift_date(Draft& draft, const std::string& undated, Retreat& retreat) {
  if (!has(draft.undated, undated) && ask_alone(draft, "pip", today(), false, true)) {
    draft.undated.push_back(undated);
    return true;
  }
  retreat.first_cutoff = retreat.last_cutoff = "";
  return !std::exchange(draft.cutoff, "").empty();
}

bool Solver::move_date(Draft& draft, const Refusal& refusal, Retreat& retreat) {
  const std::string was = draft.cutoff;
  for (const std::string& name : refusal.late) {
    const Requirement* own =
        draft.held.contains(name) ? &draft.held[name] : draft.requirement_on(name);
    if (own != nullptr && has(refusal.named, name)) {
      const auto first =
          release_of(draft, Requirement{name, {}, own->specifiers}.text(), "", true, true);
      reach_date(draft, first && first->date < retreat.last_cutoff ? first->date : "");
    }
  }
  constexpr std::array kDays{45, 180, 730, 10000};
  if (draft.cutoff == was && !was.empty() && retreat.extensions < std::ssize(kDays)) {
    draft.cutoff =
        std::max(was, std::min(days_after(was, kDays.at(static_cast<size_t>(retreat.extensions++))),
                               retreat.last_cutoff));
  }
  return draft.cutoff != was;
}

// uv names one conflict at a time, and may take long over hundreds of pins. So those in the last
// conflict are first resolved by themselves, and each pin that they then pass gives way at once.
ResolverAnswer Solver::ask_again(Draft& draft, Retreat& retreat) {
  if (!retreat.in_conflict.empty()) {
    ResolverAnswer few = ask_(question_for(with_only(draft, retreat.in_conflict)));
    if (!few) {
      return few;
    }
    std::vector<Requirement*> passed;
    for (Requirement& each : draft.requirements) {
      const auto version =
          PackageVersion::parse(few->contains(each.name) ? few->at(each.name).version : "");
      if (version && !draft.held.contains(each.name) && draft.preferred.contains(each.name) &&
          !admits(each.specifiers, *version)) {
        passed.push_back(&each);
      }
    }
    loosen_pins(draft, passed);
    retreat.in_conflict.clear();
  }
  return ask_(question_for(draft));
}

// Whether no later releases of these go with what is held.
bool Solver::are_capped(const Draft& draft, const std::vector<std::string>& names,
                        const Retreat& retreat) {
  Draft few = with_only(draft, names);
  few.cutoff = draft.cutoff.empty() ? "" : retreat.last_cutoff;
  for (Requirement& each : few.requirements) {
    each.specifiers = lower_bounds_of(each.specifiers);
  }
  const ResolverAnswer answer = ask_(question_for(few));
  return !answer && answer.error().kind == Refusal::Kind::conflict &&
         std::ranges::any_of(answer.error().named,
                             [&](const std::string& each) { return draft.held.contains(each); });
}

bool Solver::give_way(Draft& draft, const Refusal& refusal, Retreat& retreat) {
  std::vector<Requirement*> named;
  std::vector<std::string> held;
  for (const std::string& name : refusal.named) {
    add_once(retreat.in_conflict, name);
    if (draft.held.contains(name)) {
      held.push_back(name);
    } else if (Requirement* own = draft.requirement_on(name);
               own != nullptr && !draft.left_out.contains(name)) {
      named.push_back(own);
    }
  }
  // A pin that only the date hides is no conflict.
  const bool is_only_late = !refusal.late.empty() && refusal.named.size() == 1;
  if ((is_only_late && move_date(draft, refusal, retreat)) ||
      std::erase_if(draft.constraints, [&](const Requirement& each) {
        return contains(refusal.text, " " + each.name);
      }) > 0) {
    return true;
  }
  if (retreat.may_override && !held.empty() && std::ranges::any_of(named, has_upper_bound) &&
      are_capped(draft, refusal.named, retreat) && override_one(draft, held)) {
    return true;
  }
  if (loosen_pins(draft, named)) {
    draft.cutoff = retreat.first_cutoff;
    retreat.extensions = 0;
    return true;
  }
  if (move_date(draft, refusal, retreat)) {
    return true;
  }
  draft.cutoff = retreat.first_cutoff;
  retreat.extensions = 0;
  if (std::ranges::count_if(named, [](Requirement* each) {
        return !std::exchange(each->specifiers, {}).empty();
      }) > 0) {
    return true;
  }
  if (!retreat.may_override) {
    return false;
  }
  if (refusal.named.size() > 1 && override_one(draft, held)) {
    return true;
  }
  if (!named.empty()) {
    draft.leave_out(named.back()->name, refusal.gist());
  }
  return !named.empty();
}

bool Solver::replace_unbuildable(Draft& draft, const Refusal& refusal) {
  const std::string& name = refusal.package;
  if (draft.left_out.contains(name)) {
    return false;
  }
  Requirement* own = draft.requirement_on(name);
  const std::string missed = module_missed_by_build(refusal.printed);
  // `install` builds without isolation, and so with all that the environment has.
  const auto build_later = [&] {
    draft.held.erase(name);
    draft.extensions.push_back(own != nullptr ? *own : Requirement{name});
    return std::ranges::count(draft.extensions, name, &Requirement::name) == 1;
  };
  if (const registry::Entry* entry = registry::of_module(missed);
      entry != nullptr && entry->has_extensions) {
    return build_later();
  }
  // Twice, the next release that has a wheel, or else the very next.
  const bool may_retry = !refusal.version.empty() && std::ranges::count(tried_, name) < 2;
  tried_.push_back(name);
  for (const bool needs_wheels : {true, false}) {
    const auto next = may_retry
                          ? release_of(draft, name + (needs_wheels ? ">=" : ">") + refusal.version,
                                       "", true, needs_wheels)
                          : std::nullopt;
    if (next) {
      draft.held[name] = draft.overrides[name] =
          Requirement::parse(name + "==" + next->version).value_or(Requirement{name});
      draft.reasons[name] = refusal.version + " cannot be built";
      reach_date(draft, next->date);
      return true;
    }
  }
  if (!missed.empty()) {
    return build_later();
  }
  draft.leave_out(name, "it cannot be built: " + first_build_error(refusal.printed));
  return true;
}

Result<void> Solver::resolve(Draft& draft, bool may_override, int most_refusals) {
  Retreat retreat{draft.cutoff, today(), may_override};
  for (int round = 0;; ++round) {
    ResolverAnswer answer = ask_again(draft, retreat);
    if (answer) {
      accept(draft, std::move(*answer));
      return {};
    }
    const Refusal& refusal = answer.error();
    bool goes_on = round < most_refusals;
    switch (refusal.kind) {
      case Refusal::Kind::unreachable: goes_on = false; break;
      case Refusal::Kind::undated:
        goes_on = goes_on && lift_date(draft, refusal.package, retreat);
        break;
      case Refusal::Kind::unbuildable:
        goes_on = goes_on && replace_unbuildable(draft, refusal);
        break;
      case Refusal::Kind::conflict: goes_on = goes_on && give_way(draft, refusal, retreat); break;
      case Refusal::Kind::absent:
        goes_on = goes_on && !draft.held.contains(refusal.package) &&
                  draft.left_out.emplace(refusal.package, "the index does not have it").second;
    }
    if (!goes_on) {
      return failure("uv cannot resolve the packages: " + refusal.gist());
    }
  }
}

Result<Lock> Solver::estimate(Draft draft) {
  constexpr int kMostDaysLate = 365;
  Retreat retreat{draft.cutoff, days_after(draft.cutoff, kMostDaysLate), true};
  for (int round = 0; round < kMostRefusals; ++round) {
    ResolverAnswer answer = ask_again(draft, retreat);
    if (answer) {
      return *answer;
    }
    const Refusal& refusal = answer.error();
    if (refusal.kind == Refusal::Kind::unreachable) {
      return failure("uv cannot resolve the packages: " + refusal.gist());
    }
    bool goes_on = false;
    if (refusal.kind == Refusal::Kind::conflict) {
      goes_on = give_way(draft, refusal, retreat);
    } else if (refusal.kind == Refusal::Kind::undated) {
      goes_on = lift_date(draft, refusal.package, retreat) && !draft.cutoff.empty();
    } else {
      goes_on = !refusal.package.empty() && draft.left_out.emplace(refusal.package, "").second;
    }
    if (!goes_on) {
      break;
    }
  }
  return Lock();
}

}  // namespace gpuwhy::recipe
