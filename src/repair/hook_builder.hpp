// Turns a change of variables into a start-up hook that has the same effect from inside Python.
#pragma once

#include "repair/installed_simulator.hpp"
#include "repair/search.hpp"

namespace gpuwhy::repair {

// The hook whose replay, with the fix's packages, is as clean as the fix's own. It includes any
// that is in place already. Absent where there is none, as when LD_PRELOAD is at fault.
std::optional<Hook> hook_for(InstalledSimulator& simulator, const Attempt& attempt);

}  // namespace gpuwhy::repair
