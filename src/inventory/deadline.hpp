#pragma once

#include <chrono>

#include "system/child.hpp"
#include "util/text.hpp"
#include "util/variables.hpp"

namespace gpuwhy::inventory {

// How long a child may take. Eight GPUs without the persistence daemon need over ten seconds to
// start, and calling that a hang would be a false alarm.
inline std::chrono::milliseconds deadline(const Variables& variables) {
  constexpr int64_t kDefaultSeconds = 20;
  constexpr int64_t kMostSeconds = 3600;
  const auto seconds = parse_integer(value_of(variables, "GPUWHY_DEADLINE"));
  return std::chrono::seconds(
      std::clamp<int64_t>(seconds.value_or(kDefaultSeconds), 1, kMostSeconds));
}

inline system::ChildResult run_with_deadline(const std::vector<std::string>& arguments,
                                             const Variables& variables) {
  return system::Child({.arguments = arguments,
                        .variables = variables,
                        .deadline = deadline(variables),
                        .awaited = arguments.front()})
      .wait();
}

// Longer than a child's deadline, since a file server may be just starting again.
inline std::chrono::seconds file_deadline(const Variables& variables) {
  return 3 * std::chrono::ceil<std::chrono::seconds>(deadline(variables));
}

}  // namespace gpuwhy::inventory
