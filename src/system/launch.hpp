// What this process was started with.
#pragma once

#include <optional>

#include "util/variables.hpp"

namespace gpuwhy::system {

Variables own_variables();

// Absent where standard output is not a terminal.
std::optional<int> terminal_width();

}  // namespace gpuwhy::system
