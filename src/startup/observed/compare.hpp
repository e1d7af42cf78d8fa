#pragma once

#include "startup/observed/follow.hpp"

namespace gpuwhy::startup {

// Notes each difference between the process and its replay, and puts the replay right.
void compare(Explorer& explorer, SeenProcess& process, const Following& following, Outcome& outcome,
             Observation& observation);

}  // namespace gpuwhy::startup
