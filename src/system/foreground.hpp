// Runs an installer, which prints to the terminal and has no deadline.
#pragma once

#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "util/result.hpp"
#include "util/variables.hpp"

namespace gpuwhy::system {

// While one of these exists, Ctrl-C and the like only set a flag.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();

  static bool received();

 private:
  std::map<int, sighandler_t> earlier_;
};

// All its output goes to `output`, or else to standard error. It is ended by a deferred signal, or
// when gpuwhy dies. `while_waiting` is called several times a second.
Result<void> run_in_foreground(const std::string& program,
                               const std::vector<std::string>& arguments,
                               const Variables& variables,
                               const std::function<void()>& while_waiting, int output = -1);

}  // namespace gpuwhy::system
