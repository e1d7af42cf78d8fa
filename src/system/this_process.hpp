// The environment variables and terminal that gpuwhy was started with.
#pragma once

#include <cstdint>
#include <optional>

#include "util/variables.hpp"

namespace gpuwhy::system {

Variables own_variables();

// Those that it may run on.
int usable_cores();

// From `ulimit -v`, in bytes.
std::optional<uint64_t> address_limit();

// Absent where standard output is not a terminal.
std::optional<int> terminal_width();
// The same for standard error, and also absent where the terminal reports no width.
std::optional<int> error_terminal_width();

bool input_is_terminal();
// A pipe or a file, as opposed to a terminal or nothing.
bool input_is_redirected();

}  // namespace gpuwhy::system
