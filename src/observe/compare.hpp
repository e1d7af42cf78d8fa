#pragma once

#include "observe/replay_seen.hpp"

namespace gpuwhy::observe {

// Notes each difference between the process and its replay, and puts the replay right.
void compare(Explorer& explorer, SeenProcess& process, const Following& following, Outcome& outcome,
             Observation& observation);

}  // namespace gpuwhy::observe
