#include "recipe/draft.hpp"

#include <fmt/format.h>

#include "formats/logs/build_log.hpp"
#include "packages/registry.hpp"
#include "recipe/names.hpp"
#include "util/text.hpp"

namespace gpuwhy::recipe {
namespace {

// Left out, or built only once the framework is there.
bool is_out(const Draft& draft, const std::string& name) {
  return draft.left_out.contains(name) ||
         std::ranges::count(draft.extensions, name, &Requirement::name) > 0;
}

void accept(Draft& draft, Lock lock) {
  for (const auto& [name, package] : lock) {
    draft.preferred[name] = package.version;
  }
  draft.lock = std::move(lock);
  for (const auto& [name, package] : draft.alone) {
    if (!is_out(draft, name)) {
      draft.lock.emplace(name, package);
    }
  }
}

void reach_date(Draft& draft, const std::string& date) {
  if (!draft.cutoff.empty() && !date.empty()) {
    draft.cutoff = std::max(draft.cutoff, days_after(date, 1));
  }
}

bool bounds_above(const Specifier& each) { return !each.relation.starts_with('>'); }

bool has_upper_bound(const Requirement* requirement) {
  return std::ranges::any_of(requirement->specifiers, bounds_above);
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

size_t count_earlier(const Lock& lock, const Lock& authors) {
  return static_cast<size_t>(std::ranges::count_if(lock, [&](const auto& each) {
    return authors.contains(each.first) &&
           is_later(authors.at(each.first).version, each.second.version);
  }));
}

}  // namespace

ResolverQuestion question_for(const Draft& draft) {
  ResolverQuestion question{.python = draft.python.text(),
                            .date = draft.cutoff,
                            .requirements = {},
                            .preferred = draft.preferred,
                            .index_options = draft.index_options,
                            .of_any_date = draft.undated};
  for (const auto& [name, pin] : draft.held) {
    question.requirements.push_back(pin.text());
    if (pin.is_exact()) {
      question.of_any_date.push_back(name);
    }
  }
  for (const Requirement& each : draft.requirements) {
    if (!is_out(draft, each.name)) {
      question.requirements.push_back(draft.held.contains(each.name)
                                          ? Requirement{each.name, each.extras}.text()
                                          : each.text());
    }
  }
  for (const Requirement& each : draft.constraints) {
    if (!draft.held.contains(each.name)) {
      question.constraints.push_back(each.text());
    }
  }
  for (const auto& [name, each] : draft.overrides) {
    if (!is_out(draft, name)) {
      question.overrides.push_back((draft.held.contains(name) ? draft.held.at(name) : each).text());
    }
  }
  // Or another package would bring it back.
  std::vector<std::string> out;
  std::ranges::transform(draft.extensions, std::back_inserter(out), &Requirement::name);
  for (const auto& [name, reason] : draft.left_out) {
    out.push_back(name);
  }
  for (const std::string& name : out) {
    if (Requirement::parse(name)) {
      question.overrides.push_back(name + " ; sys_platform == 'none'");
    }
  }
  return question;
}

Requirement* Draft::requirement_on(std::string_view name) {
  return find_where(requirements, [&](const Requirement& each) { return each.name == name; });
}

void Draft::require(const Requirement& requirement) {
  Requirement* same = requirement_on(requirement.name);
  if (same == nullptr) {
    requirements.push_back(requirement);
    return;
  }
  for (const std::string& extra : requirement.extras) {
    add_once(same->extras, extra);
  }
  same->url = requirement.url.empty() ? same->url : requirement.url;
  same->specifiers.insert(same->specifiers.end(), requirement.specifiers.begin(),
                          requirement.specifiers.end());
  same->specifiers.resize(same->url.empty() ? same->specifiers.size() : 0);
}

void Draft::leave_out(const std::string& name, const std::string& reason) {
  left_out[name] = reason;
  held.erase(name);
}

std::vector<Version> breaks_after(const std::string& name, const std::string& version) {
  constexpr int kFirstYear = 2000;
  const Version own = Version::parse(version).value_or(Version());
  const registry::Entry* entry = registry::of_wheel(name);
  std::vector<Version> breaks = entry != nullptr ? entry->breaks_at : std::vector<Version>();
  std::erase_if(breaks, [&](const Version& each) { return each <= own; });
  if (own.part(0) < kFirstYear) {
    breaks.push_back({own.part(0) + 1});
  }
  return breaks;
}

bool is_later(const std::string& version, const std::string& other) {
  const auto one = PackageVersion::parse(version);
  const auto two = PackageVersion::parse(other);
  return one && two && std::is_gt(one->compare_public(*two));
}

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

// uv names one conflict at a time, which takes long among hundreds of pins. So those in it are
// resolved by themselves, and each pin that this passes is added to them. Returns false where no
// later releases of theirs go with what is held.
bool Solver::look_ahead(Draft& draft, std::vector<Requirement*>& named, const Retreat& retreat) {
  Draft few = draft;
  few.requirements.clear();
  for (const Requirement* each : named) {
    few.requirements.push_back(
        {each->name, each->extras, lower_bounds_of(each->specifiers), each->url});
  }
  ResolverAnswer answer = ask_(question_for(few));
  if (!answer && !few.cutoff.empty()) {
    few.cutoff = retreat.last_cutoff;
    answer = ask_(question_for(few));
    return answer || answer.error().kind != Refusal::Kind::conflict ||
           std::ranges::none_of(answer.error().named,
                                [&](const std::string& each) { return draft.held.contains(each); });
  }
  for (const auto& [name, package] : answer.value_or(Lock())) {
    Requirement* own = draft.requirement_on(name);
    const auto version = PackageVersion::parse(package.version);
    if (own != nullptr && version && !draft.held.contains(name) && draft.preferred.contains(name) &&
        !admits(own->specifiers, *version)) {
      add_once(named, own);
    }
  }
  return true;
}

bool Solver::give_way(Draft& draft, const Refusal& refusal, Retreat& retreat) {
  std::vector<Requirement*> named;
  std::vector<std::string> held;
  for (const std::string& name : refusal.named) {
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
  if (std::ranges::any_of(named, has_upper_bound) && !look_ahead(draft, named, retreat) &&
      retreat.may_override && override_one(draft, held)) {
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
    ResolverAnswer answer = ask_(question_for(draft));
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
    ResolverAnswer answer = ask_(question_for(draft));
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

// A compiled package without a wheel for this Python takes minutes to build, and most often fails.
void Solver::take_wheels(Draft& draft) {
  for (const auto& [name, package] : Lock(draft.lock)) {
    if (package.form != LockedPackage::Form::source || !package.address.empty() ||
        has(tried_, pin_of(name, package))) {
      continue;
    }
    tried_.push_back(pin_of(name, package));
    const auto nearest = release_of(draft, name + ">=" + package.version, "", true, true);
    if (nearest && nearest->form == LockedPackage::Form::compiled_wheel) {
      reach_date(draft, nearest->date);
      try_holding(draft, Requirement::parse(pin_of(name, *nearest)).value_or(Requirement()),
                  package.version + " has no wheel for Python " + draft.python.text());
    }
  }
}

// What was forced to move comes from the later day, and a nearer release may do as well.
void Solver::stay_near(Draft& draft) {
  for (const auto& [name, had] : draft.authors) {
    const auto now = draft.lock.find(name);
    if (now == draft.lock.end() || draft.held.contains(name) ||
        has(tried_, "near " + pin_of(name, now->second))) {
      continue;
    }
    tried_.push_back("near " + pin_of(name, now->second));
    std::vector<std::string> bounds;
    for (const Version& each : breaks_after(name, had.version)) {
      if (Version::parse(now->second.version) >= each) {
        bounds.push_back(">=" + had.version + ",<" + each.text());
      }
    }
    if (is_later(had.version, now->second.version)) {
      bounds.push_back(">=" + had.version);
    }
    for (const std::string& bound : bounds) {
      ResolverQuestion question = question_for(draft);
      question.constraints.push_back(name + bound);
      const ResolverAnswer answer = ask_(question);
      if (answer &&
          count_earlier(*answer, draft.authors) <= count_earlier(draft.lock, draft.authors) &&
          (!answer->contains(name) || answer->at(name).form != LockedPackage::Form::source ||
           had.form == LockedPackage::Form::source)) {
        accept(draft, *answer);
        break;
      }
    }
  }
}

// A package that caps the framework falls back to a release from before it did, which the project
// cannot use. The author's release has the better chance, with its cap overridden.
void Solver::keep_majors(Draft asked, Draft& draft) {
  const auto major = [](const LockedPackage& each) {
    return Version::parse(each.version).value_or(Version()).part(0);
  };
  asked.overrides.insert(asked.held.begin(), asked.held.end());
  asked.cutoff = draft.cutoff;
  for (const auto& [name, had] : Lock(draft.authors)) {
    if (asked.requirement_on(name) == nullptr || draft.held.contains(name) ||
        !draft.lock.contains(name) || major(draft.lock.at(name)) >= major(had)) {
      continue;
    }
    ResolverQuestion question = question_for(asked);
    question.constraints.push_back(name + ">=" + had.version);
    if (const ResolverAnswer answer = ask_(question); answer) {
      accept(asked, *answer);
      draft = asked;
    }
  }
}

Result<void> Solver::settle(Draft& draft, bool may_override, int most_refusals) {
  const Draft asked = draft;
  return resolve(draft, may_override, most_refusals).map([&] {
    stay_near(draft);
    if (may_override) {
      keep_majors(asked, draft);
    }
    take_wheels(draft);
  });
}

bool Solver::try_holding(Draft& draft, const Requirement& pin, const std::string& reason,
                         int most_refusals) {
  Draft changed = draft;
  changed.held[pin.name] = pin;
  changed.left_out.erase(pin.name);
  if (pin.name.empty() || !settle(changed, false, most_refusals) ||
      !changed.lock.contains(pin.name)) {
    return false;
  }
  changed.reasons[pin.name] = reason;
  // It is now preferred, and a later conflict may move it again.
  if (registry::framework_in(pin.name) == nullptr && !changed.overrides.contains(pin.name)) {
    changed.held.erase(pin.name);
    reach_date(changed, changed.lock[pin.name].date);
    Requirement* own = changed.requirement_on(pin.name);
    (own != nullptr ? *own : changed.requirements.emplace_back(pin)).specifiers = pin.specifiers;
    std::erase_if(changed.constraints,
                  [&](const Requirement& each) { return each.name == pin.name; });
    tried_.push_back("near " + pin_of(pin.name, changed.lock[pin.name]));
  }
  draft = std::move(changed);
  return true;
}

}  // namespace gpuwhy::recipe
