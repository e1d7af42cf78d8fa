// A child such as ssh or srun, which is fed a long input and heard line by line, beside others.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "system/descriptor.hpp"
#include "util/variables.hpp"

namespace gpuwhy::system {

// It keeps the terminal, to ask for a password. It is told to end, and so to give up its job, when
// this object or this process does.
class Courier {
 public:
  // `input` must outlive it. The child's standard input stays open after that.
  Courier(const std::vector<std::string>& arguments, const Variables& variables,
          std::vector<std::string_view> input);
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  Courier(Courier&&) = delete;
  Courier& operator=(Courier&&) = delete;
  ~Courier();

  // Moves what can be moved for each, and waits at most `patience` for any to be ready.
  static void serve(const std::vector<Courier*>& couriers, std::chrono::milliseconds patience);

  // The whole lines of standard output since the last call.
  std::vector<std::string> take_lines();
  [[nodiscard]] const std::string& errors() const { return errors_; }
  [[nodiscard]] bool has_ended() const { return !output_.valid(); }
  void ask_to_end() const;

 private:
  void feed();

  pid_t id_ = -1;
  std::vector<std::string_view> unsent_;
  std::string unread_;
  std::string errors_;
  Descriptor input_;
  Descriptor output_;
  Descriptor error_output_;
};

}  // namespace gpuwhy::system
