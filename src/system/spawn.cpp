#include "system/spawn.hpp"

#include <array>
#include <cerrno>
#include <thread>

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "system/cleanup.hpp"

namespace gpuwhy::system {
namespace {

// A null-terminated array of C strings, as exec takes.
struct ExecList {
  explicit ExecList(std::vector<std::string> strings) : texts(std::move(strings)) {
    for (std::string& text : texts) {
      pointers.push_back(text.data());
    }
    pointers.push_back(nullptr);
  }

  std::vector<std::string> texts;
  std::vector<char*> pointers;
};

std::vector<std::string> assignments(const Variables& variables) {
  std::vector<std::string> texts;
  for (const auto& [name, value] : variables) {
    texts.emplace_back(name).append("=").append(value);
  }
  return texts;
}

// Returns the child's end.
Descriptor open_input(SpawnOptions::Input input, Descriptor& own_end) {
  using enum SpawnOptions::Input;
  std::array<int, 2> ends{-1, input == none ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1};
  if (input == bytes || input == messages) {
    socketpair(AF_UNIX, (input == bytes ? SOCK_STREAM : SOCK_SEQPACKET) | SOCK_CLOEXEC, 0,
               ends.data());
  }
  own_end = Descriptor(ends[0]);
  return Descriptor(ends[1]);
}

struct ChildSetup {
  const SpawnOptions& options;
  ExecList arguments;
  ExecList variables;
  Descriptor input;
  Descriptor output;
  Descriptor errors;
  Descriptor error_pipe;
};

// Shares the parent's memory until it execs, so it makes system calls only.
int set_up_and_exec(void* argument) {
  const auto& [options, arguments, variables, input, output, errors, error_pipe] =
      *static_cast<ChildSetup*>(argument);
  if (options.isolated) {
    setpgid(0, 0);
    // Here, since a signal may reach the parent before it has run again.
    register_child_group(getpid());
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
  }
  prctl(PR_SET_PDEATHSIG, options.parent_death_signal);
  // With -1, dup2 fails and leaves the stream as it is.
  dup2(input.get(), STDIN_FILENO);
  dup2(options.captured ? output.get() : options.output, STDOUT_FILENO);
  dup2(options.captured ? errors.get() : options.errors, STDERR_FILENO);
  if (options.before_exec) {
    options.before_exec();
  }
  if (options.program_file >= 0) {
    // An emulator, as in an image build for another CPU, opens the program after the exec.
    fcntl(options.program_file, F_SETFD, 0);
    fexecve(options.program_file, arguments.pointers.data(), variables.pointers.data());
  } else {
    const char* program = options.program.empty() ? arguments.pointers[0] : options.program.c_str();
    (options.like_a_shell ? execvpe : execve)(program, arguments.pointers.data(),
                                              variables.pointers.data());
  }
  // Through a pipe, since an emulator turns the clone into a fork, which shares no memory.
  _exit(write(error_pipe.get(), &errno, sizeof errno) > 0 ? 1 : 2);
}

}  // namespace

Spawned spawn(std::vector<std::string> arguments, const Variables& variables,
              const SpawnOptions& options) {
  constexpr size_t kStackSize = size_t{64} << 10;
  // To run a script, execvpe copies the argument list onto the stack. 16 keeps the top aligned.
  std::vector<char> stack(kStackSize + 16 * arguments.size());
  Spawned child;
  Descriptor error_reader;
  ChildSetup setup{options,
                   ExecList(std::move(arguments)),
                   ExecList(assignments(variables)),
                   open_input(options.input, child.input),
                   options.captured ? open_pipe(child.output) : Descriptor(),
                   options.captured ? open_pipe(child.errors) : Descriptor(),
                   open_pipe(error_reader)};
  // posix_spawn cannot tie the child's life to ours, and fork would copy every library's mapping.
  child.id = setup.error_pipe.valid() ? clone(set_up_and_exec, stack.data() + stack.size(),
                                              CLONE_VM | CLONE_VFORK | SIGCHLD, &setup)
                                      : -1;
  if (child.id < 0) {
    return {-1, errno};
  }
  setup.error_pipe = {};
  if (int error = 0; read(error_reader.get(), &error, sizeof error) > 0) {
    unregister_child_group(child.id);
    waitpid(child.id, nullptr, 0);
    return {-1, error};
  }
  return child;
}

std::optional<int> wait_for_exit(pid_t id, std::chrono::nanoseconds timeout) {
  const auto start = std::chrono::steady_clock::now();
  int status = 0;
  while (waitpid(id, &status, WNOHANG) == 0) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited >= timeout) {
      return std::nullopt;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(20) + waited / 32);
  }
  return status;
}

int replace_process(const std::string& program, std::vector<std::string> arguments,
                    const Variables& variables) {
  execvpe(program.c_str(), ExecList(std::move(arguments)).pointers.data(),
          ExecList(assignments(variables)).pointers.data());
  return errno;
}

Descriptor open_pipe(Descriptor& reader) {
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) == 0) {
    reader = Descriptor(ends[0]);
  }
  return Descriptor(ends[1]);
}

void read_into(std::string& text, Descriptor& stream) {
  std::array<char, 65536> buffer;
  if (const ssize_t count = read(stream.get(), buffer.data(), buffer.size()); count > 0) {
    text.append(buffer.data(), static_cast<size_t>(count));
  } else {
    stream = {};
  }
}

}  // namespace gpuwhy::system
