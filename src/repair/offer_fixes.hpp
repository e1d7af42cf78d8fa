// Gives the findings of a report their fixes: replayed, with exact commands, the best first.
#pragma once

#include "repair/installed_simulator.hpp"

namespace gpuwhy::repair {

// A finding that the simulator's own replay does not meet, as from a log, keeps its advice in
// words. Gives what the search left open.
std::vector<Unknown> offer_fixes(InstalledSimulator& simulator, std::vector<Finding>& findings);

}  // namespace gpuwhy::repair
