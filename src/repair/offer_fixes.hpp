// Gives the findings of a report their fixes: replayed, with exact commands, the best first.
#pragma once

#include "repair/trial.hpp"

namespace gpuwhy::repair {

// A finding that the bench's own replay does not meet, as from a log, keeps its advice in words.
void offer_fixes(Simulator& simulator, std::vector<Finding>& findings);

// For findings with no environment behind them, such as those of a log.
void write_messages(std::vector<Finding>& findings);

}  // namespace gpuwhy::repair
