// Runs the user's own programs, which get the terminal and have no deadline.
#pragma once

#include <array>
#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "util/result.hpp"
#include "util/variables.hpp"

namespace gpuwhy::system {

// Replaces this process. Gives errno where that fails. A file with no #! line is run by the shell.
int become(const std::string& program, std::vector<std::string> arguments,
           const Variables& variables);

// While one of these exists, Ctrl-C and the like are noted and end nothing.
class Interruptions {
 public:
  Interruptions();
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  Interruptions(Interruptions&&) = delete;
  Interruptions& operator=(Interruptions&&) = delete;
  ~Interruptions();

  static bool have_come();

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  std::array<struct sigaction, kSignals.size()> earlier_{};
};

// All that it prints goes to standard error. It ends with this process, or on an interruption.
// `while_waiting` is called several times a second.
Result<void> run_to_end(const std::string& program, const std::vector<std::string>& arguments,
                        const Variables& variables, const std::function<void()>& while_waiting);

}  // namespace gpuwhy::system
