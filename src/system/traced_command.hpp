// Runs the command of `gpuwhy trace`, with the same streams, signals and exit status as without it.
#pragma once

#include "system/child.hpp"

namespace gpuwhy::system {

struct TracedResult {
  ChildResult result;  // Without output.
  int id = 0;
  bool errors_were_read = false;  // Never from a terminal: the command would see a pipe instead.
};

// `on_errors` gets a copy of what the command writes to standard error.
TracedResult run_traced(const std::vector<std::string>& command, const Variables& variables,
                        const std::function<void(std::string_view)>& on_errors);

// Ends this process by the signal that ended the command, so that a shell sees the same status.
void exit_by_signal(int signal);

}  // namespace gpuwhy::system
