#include "system/exec.hpp"
#include "system/child.hpp"
#include "system/files.hpp"

#include <cerrno>
#include <chrono>
#include <cstring>
#include <iterator>
#include <set>
#include <sstream>
#include <thread>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpuwhy::system {
namespace {

volatile std::sig_atomic_t interrupted = 0;

void note_interruption(int /*signal*/) { interrupted = 1; }

std::set<pid_t> own_children() {
  std::istringstream list(
      read_file("/proc/self/task/" + std::to_string(getpid()) + "/children").value_or(""));
  return {std::istream_iterator<pid_t>(list), {}};
}

// What an installer has started would go on writing while its change is rolled back. Such orphans
// come to this process, a generation at a time.
void end_orphans(const std::set<pid_t>& spared) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  for (bool found = true; found && std::chrono::steady_clock::now() < give_up;) {
    found = false;
    for (const pid_t id : own_children()) {
      if (!spared.contains(id)) {
        found = true;
        kill(id, SIGKILL);
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        waitpid(id, nullptr, WNOHANG);
      }
    }
  }
}

}  // namespace

int become(const std::string& program, std::vector<std::string> arguments,
           const Variables& variables) {
  const ExecArguments lists(std::move(arguments), variables);
  // The path has a slash, so nothing is searched for; this is for its way with plain scripts.
  execvpe(program.c_str(), lists.arguments(), lists.variables());
  return errno;
}

Interruptions::Interruptions() {
  struct sigaction noting {};
  noting.sa_handler = note_interruption;
  noting.sa_flags = SA_RESTART;
  for (size_t index = 0; index < kSignals.size(); ++index) {
    sigaction(kSignals.at(index), nullptr, &earlier_.at(index));
    // Under nohup, a closed terminal is meant to change nothing.
    if (earlier_.at(index).sa_handler != SIG_IGN) {
      sigaction(kSignals.at(index), &noting, nullptr);
    }
  }
}

Interruptions::~Interruptions() {
  for (size_t index = 0; index < kSignals.size(); ++index) {
    sigaction(kSignals.at(index), &earlier_.at(index), nullptr);
  }
}

bool Interruptions::have_come() { return interrupted != 0; }

Result<void> run_to_end(const std::string& program, const std::vector<std::string>& arguments,
                        const Variables& variables, const std::function<void()>& while_waiting) {
  constexpr int kCannotStart = 126;
  constexpr int kRoundsOfGrace = 25;  // About five seconds.
  const std::set<pid_t> others = own_children();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t id = fork();
  if (id < 0) {
    return failure(std::string("could not be started: ") + std::strerror(errno));
  }
  if (id == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    errno = become(program, arguments, variables);
    std::perror(program.c_str());
    _exit(kCannotStart);
  }
  int status = 0;
  pid_t ended = 0;
  int rounds = 0;
  for (int waited = 1; (ended = waitpid(id, &status, WNOHANG)) == 0;
       waited = std::min(waited * 2, 200)) {
    if (Interruptions::have_come()) {
      kill(id, ++rounds > kRoundsOfGrace ? SIGKILL : SIGTERM);
    }
    while_waiting();
    std::this_thread::sleep_for(std::chrono::milliseconds(waited));
  }
  if (Interruptions::have_come() || WIFSIGNALED(status)) {
    end_orphans(others);
  }
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  if (ended < 0 || WIFSIGNALED(status)) {
    return failure(ended < 0 ? "could not be waited for"
                             : "was ended (" + std::string(strsignal(WTERMSIG(status))) + ")");
  }
  return WEXITSTATUS(status) == 0
             ? Result<void>()
             : failure("failed with status " + std::to_string(WEXITSTATUS(status)));
}

}  // namespace gpuwhy::system
