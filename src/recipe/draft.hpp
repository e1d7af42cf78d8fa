// The environment that `setup` is about to make, and the real resolver's work on it.
//
// uv has one date for all packages, but it also keeps the versions of an earlier answer wherever it
// can. So there are two resolutions. The first is as of the project's date, and tells what the
// author had. The second is as of the moved framework's date and prefers the first's versions, so
// that only what the framework forces comes from the later day.
//
// Where uv refuses, the least is given up that its message points to, and it is asked again: the
// author's pins become lower bounds, then the date moves on, then the bounds go.
#pragma once

#include "formats/packaging/requirement.hpp"
#include "formats/packaging/uv_answers.hpp"
#include "model/world.hpp"

namespace gpuwhy::recipe {

using Resolver = std::function<ResolverAnswer(const ResolverQuestion&)>;

// A refusal can take uv a minute, so the move of one package is given up sooner than the whole.
inline constexpr int kMostRefusals = 60;
inline constexpr int kMostRefusalsOfMove = 8;

struct Draft {
  Version python;
  std::string cutoff{};                     // Empty where the index has no dates.
  std::vector<Requirement> requirements{};  // One for each package.
  std::vector<Requirement> constraints{};
  Table<Requirement>
      held{};  // These never give way: the frameworks, and the moves that were tried.
  Table<Requirement> overrides{};
  std::vector<std::string> index_options{};
  std::vector<std::string> undated{};  // The index gives no day for these.
  std::map<std::string, std::string> preferred{};
  Table<std::string> left_out{};          // Each with its reason.
  std::vector<Requirement> extensions{};  // They are built once the framework is there.
  std::vector<std::string> from_conda{};  // From conda-forge, beside the environment.
  Table<std::string> reasons{};           // Why a package is not as the author had it.
  Lock alone{};  // Installed without their dependencies, so uv is not told of them.
  Lock authors{};
  Lock lock{};

  Requirement* requirement_on(std::string_view name);
  void require(const Requirement& requirement);
  void leave_out(const std::string& name, const std::string& reason);
};

ResolverQuestion question_for(const Draft& draft);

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

  Result<void> resolve(Draft& draft, bool may_override, int most_refusals);
  bool give_way(Draft& draft, const Refusal& refusal, Retreat& retreat);
  bool look_ahead(Draft& draft, std::vector<Requirement*>& named, const Retreat& retreat);
  bool loosen_pins(Draft& draft, const std::vector<Requirement*>& named);
  bool lift_date(Draft& draft, const std::string& undated, Retreat& retreat);
  bool move_date(Draft& draft, const Refusal& refusal, Retreat& retreat);
  void take_wheels(Draft& draft);
  void stay_near(Draft& draft);
  void keep_majors(Draft asked, Draft& draft);

  Resolver ask_;
  std::map<std::string, ResolverAnswer> asked_alone_;
  std::vector<std::string> tried_;
};

// The releases that are known to break their users, and then the next major.
std::vector<Version> breaks_after(const std::string& name, const std::string& version);
bool is_later(const std::string& version, const std::string& other);

}  // namespace gpuwhy::recipe
