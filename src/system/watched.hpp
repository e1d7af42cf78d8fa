// Runs the user's own command to its end. Its streams, signals and status stay its own.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "system/child.hpp"

namespace gpuwhy::system {

struct WatchedEnd {
  ChildResult result;  // Without output.
  int id = 0;
  bool errors_were_read = false;  // Not from a terminal, which would stop being one.
};

// `overhear` gets a copy of what the command writes to standard error.
WatchedEnd run_watched(const std::vector<std::string>& command, const Variables& variables,
                       const std::function<void(std::string_view)>& overhear);

// Ends this process as the signal ended the command, so that a shell sees the same.
void die_of(int signal);

// Absent where standard error is not a terminal.
std::optional<int> error_terminal_width();

}  // namespace gpuwhy::system
