// Runs installers and builds, whose thousands of lines go to one log and not to the terminal.
#pragma once

#include <functional>

#include "formats/shell/command_line.hpp"
#include "util/result.hpp"
#include "util/variables.hpp"

namespace gpuwhy::apply {

class LoggedRunner {
 public:
  using Say = std::function<void(const std::string&)>;

  LoggedRunner(const std::string& cache, Say say);

  // Gives what it printed, also where it failed.
  Result<std::string> run(const CommandLine& command, const Variables& variables);
  // The error for the user, from what `run` gave: its first real one, explained.
  [[nodiscard]] std::string explained(const std::string& what, const std::string& printed) const;
  void say(const std::string& text) const { say_(text); }
  // After a success.
  void remove_log() const;

 private:
  std::string log_;
  Say say_;
};

}  // namespace gpuwhy::apply
