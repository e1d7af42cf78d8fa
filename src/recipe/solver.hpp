// The real resolver's work on a draft.
//
// uv has one date for all packages, but it also keeps the versions of an earlier answer wherever it
// can. So there are two resolutions. The first is as of the project's date, and tells what the
// author had. The second is as of the moved framework's date and prefers the first's versions, so
// that only what the framework forces comes from the later day.
//
// Where uv refuses, the least is given up that its message points to, and it is asked again: the
// author's pins become lower bounds, then the date moves on, then the bounds go.
#pragma once

#include <span>

#include "recipe/draft.hpp"

namespace gpuwhy::recipe {

using Resolver = std::function<ResolverAnswer(const ResolverQuestion&)>;

// A refusal can take uv a minute, so the move of one package is given up sooner than the whole.
inline constexpr int kMostRefusals = 60;
inline constexpr int kMostRefusalsOfMove = 8;

class Solver {
 public:
  explicit Solver(Resolver ask) : ask_(std::move(ask)) {}

  // What the author had, as far as it can be told. Whatever gives trouble is left out.
  Result<Lock> estimate(Draft draft);
  // With `may_override`, a held package may break another's bounds.
  Result<void> settle(Draft& draft, bool may_override, int most_refusals = kMostRefusals);
  // Settles it with this release, or else leaves it as it was.
  bool try_holding(Draft& draft, const Requirement& pin, const std::string& reason,
                   int most_refusals = kMostRefusalsOfMove);
  // For a package that the installer could not build. Returns whether anything was changed.
  bool replace_unbuildable(Draft& draft, const Refusal& refusal);

  // One package alone.
  ResolverAnswer ask_alone(const Draft& draft, const std::string& requirement,
                           const std::string& date, bool takes_lowest, bool needs_wheels);
  std::optional<LockedPackage> release_of(const Draft& draft, const std::string& requirement,
                                          const std::string& date, bool takes_lowest,
                                          bool needs_wheels);

 private:
  struct Retreat;
  struct Move {
    Requirement pin;
    std::string reason;
  };

  Result<void> resolve(Draft& draft, bool may_override, int most_refusals);
  bool give_way(Draft& draft, const Refusal& refusal, Retreat& retreat);
  ResolverAnswer ask_again(Draft& draft, Retreat& retreat);
  bool are_capped(const Draft& draft, const std::vector<std::string>& names,
                  const Retreat& retreat);
  bool loosen_pins(Draft& draft, const std::vector<Requirement*>& named);
  bool lift_date(Draft& draft, const std::string& undated, Retreat& retreat);
  bool move_date(Draft& draft, const Refusal& refusal, Retreat& retreat);
  bool try_moves(Draft& draft, std::span<const Move> moves, int most_refusals);
  void take_those_that_fit(Draft& draft, std::span<const Move> moves);
  void take_wheels(Draft& draft);
  void stay_near(Draft& draft);
  void keep_majors(Draft asked, Draft& draft);

  Resolver ask_;
  std::map<std::string, ResolverAnswer> asked_alone_;
  std::vector<std::string> tried_;
};

}  // namespace gpuwhy::recipe
