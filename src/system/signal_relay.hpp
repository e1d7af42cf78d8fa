// Passes on to a command the signals that were sent to gpuwhy alone, so that it gets each once.
#pragma once

#include "system/spawn.hpp"

namespace gpuwhy::system {

// Until `restore`, signals are read from a descriptor instead of ending gpuwhy.
class SignalRelay {
 public:
  explicit SignalRelay(const Variables& variables);

  [[nodiscard]] int reader() const { return signals_.get(); }
  void restore() const;
  // With no command, they are dropped.
  void forward(pid_t command) const;

 private:
  [[nodiscard]] bool has_reached_the_group(int number) const;

  sighandler_t on_child_;
  sigset_t mask_{};
  Descriptor signals_;
  Spawned witness_;
};

}  // namespace gpuwhy::system
