// Foreign code runs in a child process with a deadline, so that its crash or hang is only an
// answer.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "system/descriptor.hpp"
#include "util/variables.hpp"

namespace gpuwhy::system {

struct Command {
  std::vector<std::string> arguments;
  Variables variables;
  std::chrono::milliseconds deadline{};
  bool converses = false;  // Its standard input is a socket, on which it answers `Child::ask`.
};

struct ChildResult {
  enum class End { exited, crashed, hung, not_started };
  End end = End::not_started;
  int status = 0;  // Exit status, signal or errno, according to `end`.
  std::string output;
  std::string errors;

  [[nodiscard]] bool succeeded() const { return end == End::exited && status == 0; }
  // Completes "it ...", such as "crashed (Segmentation fault)".
  [[nodiscard]] std::string describe_end() const;
};

// Returns the end to write to.
Descriptor open_pipe(Descriptor& reader);

// The two lists that exec takes.
class ExecArguments {
 public:
  ExecArguments(std::vector<std::string> arguments, const Variables& variables);

  [[nodiscard]] char* const* arguments() const { return arguments_.data(); }
  [[nodiscard]] char* const* variables() const { return variables_.data(); }

 private:
  std::vector<std::string> argument_texts_;
  std::vector<std::string> variable_texts_;
  std::vector<char*> arguments_;
  std::vector<char*> variables_;
};

// Starts at once and runs beside the caller. No child outlives this object or this process.
class Child {
 public:
  // Runs the program open as `program` if there is one, else the first argument.
  explicit Child(const Command& command, int program = -1);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  Child(Child&&) = delete;
  Child& operator=(Child&&) = delete;
  ~Child();

  // One message each way, with the whole deadline anew. Where no answer comes, `wait` tells why.
  std::optional<std::string> ask(std::string_view request);
  // What it printed before its last request is left out.
  ChildResult wait();

 private:
  enum class Heard { answer, end, nothing };
  Heard listen();
  void stop();

  pid_t id_ = -1;
  int start_error_ = 0;
  std::chrono::milliseconds allowed_;
  std::chrono::steady_clock::time_point deadline_;
  ChildResult result_;
  Descriptor conversation_;
  Descriptor output_;
  Descriptor errors_;
};

}  // namespace gpuwhy::system
