#pragma once

#include "observe/replay_seen.hpp"

namespace gpuwhy::observe {

// Notes each difference between the process and its replay, and corrects the replay.
void compare(Explorer& explorer, SeenProcess& process, const CompareOptions& options,
             Outcome& outcome, Observation& observation);

}  // namespace gpuwhy::observe
