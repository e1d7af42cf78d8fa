// The environment that `setup` is about to make.
#pragma once

#include "formats/packaging/requirement.hpp"
#include "formats/packaging/uv_answers.hpp"
#include "model/world.hpp"

namespace gpuwhy::recipe {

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
// Takes uv's answer for its lock.
void accept(Draft& draft, Lock lock);
// Moves its date on, so that a release of that day is admitted.
void reach_date(Draft& draft, const std::string& date);

// The releases that are known to break their users, and then the next major.
std::vector<Version> breaks_after(const std::string& name, const std::string& version);
bool is_later(const std::string& version, const std::string& other);

}  // namespace gpuwhy::recipe
