#include "system/child.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "system/ending.hpp"
#include "system/message.hpp"

namespace gpuwhy::system {
namespace {

using Clock = std::chrono::steady_clock;
constexpr size_t kLargestOutput = size_t{1} << 20;

struct Start {
  char* const* arguments;
  char* const* variables;
  int program;
  int input;
  int output;
  int errors;
  int error = 0;
};

// Shares the parent's memory until it execs, so it makes system calls only.
int become_program(void* argument) {
  auto& start = *static_cast<Start*>(argument);
  setpgid(0, 0);
  // Here, since a signal may reach the parent before it has run again.
  note_child_group(getpid());
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  dup2(start.input >= 0 ? start.input : open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(start.output, STDOUT_FILENO);
  dup2(start.errors, STDERR_FILENO);
  if (start.program >= 0) {
    // An emulator, as in an image build for another CPU, opens the program after the exec.
    fcntl(start.program, F_SETFD, 0);
    fexecve(start.program, start.arguments, start.variables);
  } else {
    execve(start.arguments[0], start.arguments, start.variables);
  }
  start.error = errno;
  _exit(1);
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

// Returns the child's end.
Descriptor open_conversation(Descriptor& own) {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0) {
    own = Descriptor(ends[0]);
  }
  return Descriptor(ends[1]);
}

}  // namespace

Descriptor open_pipe(Descriptor& reader) {
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) == 0) {
    reader = Descriptor(ends[0]);
  }
  return Descriptor(ends[1]);
}

ExecArguments::ExecArguments(std::vector<std::string> arguments, const Variables& variables)
    : argument_texts_(std::move(arguments)), arguments_(pointers_to(argument_texts_)) {
  for (const auto& [name, value] : variables) {
    variable_texts_.emplace_back(name).append("=").append(value);
  }
  variables_ = pointers_to(variable_texts_);
}

std::string ChildResult::describe_end() const {
  switch (end) {
    case End::exited: return "exited with status " + std::to_string(status);
    case End::crashed: return "crashed (" + std::string(strsignal(status)) + ")";
    case End::hung: return "did not answer in time";
    case End::not_started: break;
  }
  return "could not be started (" + std::string(std::strerror(status)) + ")";
}

Child::Child(const Command& command, int program)
    : allowed_(command.deadline), deadline_(Clock::now() + command.deadline) {
  const ExecArguments exec(command.arguments, command.variables);
  const Descriptor input = command.converses ? open_conversation(conversation_) : Descriptor();
  const Descriptor output = open_pipe(output_);
  const Descriptor errors = open_pipe(errors_);
  Start start{exec.arguments(), exec.variables(), program, input.get(), output.get(), errors.get()};
  // posix_spawn cannot tie the child's life to ours, and fork would copy every mapped library.
  constexpr size_t kStackSize = size_t{64} << 10;
  std::vector<char> stack(kStackSize);
  id_ =
      clone(become_program, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &start);
  start_error_ = id_ < 0 ? errno : start.error;
}

Child::~Child() { stop(); }

// A process stuck inside the GPU's kernel module cannot be reaped, so this never waits for long.
void Child::stop() {
  if (id_ <= 0) {
    return;
  }
  kill(-id_, SIGKILL);
  forget_child_group(id_);
  const auto give_up = Clock::now() + std::chrono::milliseconds(200);
  while (waitpid(id_, nullptr, WNOHANG) == 0 && Clock::now() < give_up) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  id_ = -1;
}

Child::Heard Child::listen() {
  const std::array<Descriptor*, 2> streams{&output_, &errors_};
  const std::array<std::string*, 2> texts{&result_.output, &result_.errors};
  std::array<char, 16384> buffer{};
  while (output_.valid() || errors_.valid() || conversation_.valid()) {
    std::array<pollfd, 3> ready{
        {{output_.get(), POLLIN, 0}, {errors_.get(), POLLIN, 0}, {conversation_.get(), POLLIN, 0}}};
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now()).count();
    // An answer that is already waiting still counts after the deadline; an endless one does not.
    const bool overflowing = result_.output.size() + result_.errors.size() > kLargestOutput;
    if (poll(ready.data(), ready.size(), static_cast<int>(std::max<long>(left, 0))) == 0 ||
        overflowing) {
      return Heard::nothing;
    }
    for (size_t index = 0; index < streams.size(); ++index) {
      if (ready[index].revents == 0) {
        continue;
      }
      const ssize_t count = read(ready[index].fd, buffer.data(), buffer.size());
      if (count <= 0) {
        *streams[index] = {};
      } else {
        texts[index]->append(buffer.data(), static_cast<size_t>(count));
      }
    }
    if (ready[2].revents != 0) {
      return Heard::answer;
    }
  }
  return Heard::end;
}

std::optional<std::string> Child::ask(std::string_view request) {
  deadline_ = Clock::now() + allowed_;
  result_ = {};
  if (send(conversation_.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0 ||
      listen() != Heard::answer) {
    return std::nullopt;
  }
  std::string answer(kLargestMessage, '\0');
  const ssize_t count = recv(conversation_.get(), answer.data(), answer.size(), 0);
  return count > 0 ? std::optional(answer.substr(0, static_cast<size_t>(count))) : std::nullopt;
}

ChildResult Child::wait() {
  ChildResult& result = result_;
  if (start_error_ != 0) {
    result.status = start_error_;
    stop();
    return result;
  }
  result.end = ChildResult::End::hung;
  conversation_ = {};
  const bool streams_closed = listen() == Heard::end;
  deadline_ = std::max(deadline_, Clock::now() + std::chrono::milliseconds(100));
  int status = 0;
  while (waitpid(id_, &status, WNOHANG) == 0) {
    if (!streams_closed || Clock::now() > deadline_) {
      stop();
      return result;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  // What it started in turn still holds its output.
  if (!streams_closed) {
    kill(-id_, SIGKILL);
  }
  forget_child_group(std::exchange(id_, -1));
  result.end = WIFEXITED(status) ? ChildResult::End::exited : ChildResult::End::crashed;
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
  return result;
}

}  // namespace gpuwhy::system
