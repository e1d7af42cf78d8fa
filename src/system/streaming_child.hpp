// A child such as ssh or srun, which gets a large input and whose output is read line by line.
// Several can run at once.
#pragma once

#include "system/spawn.hpp"

namespace gpuwhy::system {

// It keeps the terminal, to ask for a password. It gets SIGTERM, and so can release its job, when
// this object is destroyed or this process ends.
class StreamingChild {
 public:
  // `input` must outlive it. The child's standard input stays open once that is sent.
  StreamingChild(const std::vector<std::string>& arguments, const Variables& variables,
                 std::vector<std::string_view> input);
  ~StreamingChild();

  // Waits at most `timeout` for any of them to be ready, and does the reads and writes that are.
  static void poll_all(const std::vector<StreamingChild*>& children,
                       std::chrono::milliseconds timeout);

  // The complete lines of standard output since the last call.
  std::vector<std::string> take_lines();
  [[nodiscard]] const std::string& errors() const { return errors_; }
  [[nodiscard]] bool has_ended() const { return !process_.output.valid(); }
  void terminate() const;

 private:
  void send_input();

  std::vector<std::string_view> unsent_;
  std::string unread_;
  std::string errors_;
  Spawned process_;
};

}  // namespace gpuwhy::system
