// Whether an edit brings two majors of CUDA, or of cuDNN, into one process.
#pragma once

#include "repair/simulator.hpp"

namespace gpuwhy::repair {

// Such as "CUDA 11 and 12". Empty where `after` mixes nothing that `before` did not.
std::string newly_mixed(const Trial& before, const Trial& after);

}  // namespace gpuwhy::repair
