// Sorts the needs that were not met by their cause, so that no two rules claim the same one.
#pragma once

#include "model/finding.hpp"

namespace gpuwhy::rules {

enum class Cause {
  missing,
  wrong_major,
  too_old,
  unloadable,
  mixed,
  overwritten,
  system_runtime,
  package_skew
};

// One cause, as the first need that it defeats.
struct Unmet {
  const World& world;
  const Outcome& outcome;
  const Need& need;
  std::vector<const Need*> also{};

  // The library at fault, which may be a dependency of the one that was asked for.
  [[nodiscard]] std::string subject() const;
  // The foreign library without which it would not have gone wrong, or null.
  [[nodiscard]] const Intruder* intruder() const;
  // Whether that is one of NVIDIA's that misses what another CUDA, or another release, has.
  [[nodiscard]] bool has_misfit_intruder() const;
  // The CUDA major that a missing library belongs to, where that is not this framework's.
  [[nodiscard]] std::optional<int> other_cuda_than(const std::string& framework) const;
  [[nodiscard]] std::string who() const { return outcome.title_of(need.framework); }
  // Copies under the wanted name that would load, and that have a fitting version.
  [[nodiscard]] std::vector<const Copy*> copies_that_would_do() const;
  [[nodiscard]] std::vector<const Copy*> copies_of_other_majors() const;
};

// Calls `describe` for each, on a finding that has all filled in that does not depend on the cause.
std::vector<Finding> for_each_unmet(const World& world, const Outcome& outcome, Cause cause,
                                    void (*describe)(const Unmet&, Finding&));

}  // namespace gpuwhy::rules
