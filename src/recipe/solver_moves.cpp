// The moves that better a draft which already resolves.
#include "packages/registry.hpp"
#include "recipe/solver.hpp"
#include "util/text.hpp"

namespace gpuwhy::recipe {
namespace {

size_t count_earlier(const Lock& lock, const Lock& authors) {
  return static_cast<size_t>(std::ranges::count_if(lock, [&](const auto& each) {
    return authors.contains(each.first) &&
           is_later(authors.at(each.first).version, each.second.version);
  }));
}

}  // namespace

// A compiled package without a wheel for this Python takes minutes to build, and most often fails.
void Solver::take_wheels(Draft& draft) {
  std::vector<Move> moves;
  for (const auto& [name, package] : draft.lock) {
    if (package.form != LockedPackage::Form::source || !package.address.empty() ||
        has(tried_, pin_of(name, package))) {
      continue;
    }
    tried_.push_back(pin_of(name, package));
    const auto nearest = release_of(draft, name + ">=" + package.version, "", true, true);
    if (nearest && nearest->form == LockedPackage::Form::compiled_wheel) {
      reach_date(draft, nearest->date);
      moves.push_back({Requirement::parse(pin_of(name, *nearest)).value_or(Requirement()),
                       package.version + " has no wheel for Python " + draft.python.text()});
    }
  }
  take_those_that_fit(draft, moves);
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

bool Solver::try_moves(Draft& draft, std::span<const Move> moves, int most_refusals) {
  Draft changed = draft;
  for (const auto& [pin, reason] : moves) {
    changed.held[pin.name] = pin;
    changed.left_out.erase(pin.name);
  }
  if (changed.held.contains("") || !settle(changed, false, most_refusals) ||
      std::ranges::any_of(
          moves, [&](const Move& each) { return !changed.lock.contains(each.pin.name); })) {
    return false;
  }
  for (const Move& move : moves) {
    const Requirement& pin = move.pin;
    changed.reasons[pin.name] = move.reason;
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
  }
  draft = std::move(changed);
  return true;
}

bool Solver::try_holding(Draft& draft, const Requirement& pin, const std::string& reason,
                         int most_refusals) {
  return try_moves(draft, std::array{Move{pin, reason}}, most_refusals);
}

// A large freeze has dozens, and nearly all of them go together.
void Solver::take_those_that_fit(Draft& draft, std::span<const Move> moves) {
  if (!moves.empty() && !try_moves(draft, moves, kMostRefusalsOfMove) && moves.size() > 1) {
    take_those_that_fit(draft, moves.first(moves.size() / 2));
    take_those_that_fit(draft, moves.subspan(moves.size() / 2));
  }
}

}  // namespace gpuwhy::recipe
