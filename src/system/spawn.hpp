// The one way to start a child process. Child, StreamingChild, run_in_foreground and run_traced
// differ in their options, and in how they wait.
#pragma once

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "system/descriptor.hpp"
#include "util/variables.hpp"

namespace gpuwhy::system {

struct SpawnOptions {
  std::string program{};  // By default the first argument.
  int program_file = -1;  // An open executable to run instead.
  // As in execvp: a bare name is looked up on PATH, and a file with no #! line is a shell script.
  bool like_a_shell = false;
  // Standard input is inherited, empty, or a socket, where a write can suppress SIGPIPE.
  enum class Input { inherit, none, bytes, messages } input = Input::inherit;
  // Descriptors for the other two streams, or -1 to inherit them. `captured` makes pipes instead.
  int output = -1;
  int errors = -1;
  bool captured = false;
  // In a process group of its own, which cleanup.hpp kills, and with no core dump.
  bool isolated = false;
  int parent_death_signal = SIGKILL;
  // Runs in the child, which shares our memory, so it may only make system calls.
  std::function<void()> before_exec{};
};

struct Spawned {
  pid_t id = -1;
  int error = 0;  // The errno, if the program could not be started. There is then no child.
  // Our ends of its sockets and pipes.
  Descriptor input{};
  Descriptor output{};
  Descriptor errors{};
};

Spawned spawn(std::vector<std::string> arguments, const Variables& variables,
              const SpawnOptions& options);

// The status from waitpid, or nothing if the child still runs after `timeout`.
std::optional<int> wait_for_exit(pid_t id, std::chrono::nanoseconds timeout);

// Execs like a shell. Returns only on failure, with errno.
int replace_process(const std::string& program, std::vector<std::string> arguments,
                    const Variables& variables);

// Returns the end to write to.
Descriptor open_pipe(Descriptor& reader);

// Appends what one read returns, and closes `stream` at its end.
void read_into(std::string& text, Descriptor& stream);

}  // namespace gpuwhy::system
