#include "system/foreground.hpp"

#include <chrono>
#include <cstring>
#include <iterator>
#include <set>
#include <sstream>
#include <thread>

#include <sys/prctl.h>
#include <sys/wait.h>

#include "system/cleanup.hpp"
#include "system/files.hpp"
#include "system/spawn.hpp"

namespace gpuwhy::system {
namespace {

volatile std::sig_atomic_t interrupted = 0;

std::set<pid_t> own_children() {
  std::istringstream list(
      read_file("/proc/self/task/" + std::to_string(getpid()) + "/children").value_or(""));
  return {std::istream_iterator<pid_t>(list), {}};
}

// An installer's own children would keep writing during the rollback. As a subreaper, this process
// inherits them, one generation at a time.
void kill_orphans(const std::set<pid_t>& spared) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  for (bool found = true; found && std::chrono::steady_clock::now() < give_up;) {
    found = false;
    for (const pid_t id : own_children()) {
      if (!spared.contains(id)) {
        found = true;
        kill(id, SIGKILL);
        wait_for_exit(id, std::chrono::milliseconds(1));
      }
    }
  }
}

}  // namespace

DeferredSignals::DeferredSignals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    earlier_[number] = handle_unless_ignored(number, [](int /*number*/) { interrupted = 1; });
  }
}

DeferredSignals::~DeferredSignals() {
  for (const auto& [number, handler] : earlier_) {
    std::signal(number, handler);
  }
}

bool DeferredSignals::received() { return interrupted != 0; }

Result<void> run_in_foreground(const std::string& program,
                               const std::vector<std::string>& arguments,
                               const Variables& variables,
                               const std::function<void()>& while_waiting, int output) {
  constexpr int kRoundsBeforeKill = 25;  // About five seconds.
  const std::set<pid_t> others = own_children();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const Spawned child = spawn(arguments, variables,
                              {.program = program,
                               .like_a_shell = true,
                               .input = SpawnOptions::Input::none,
                               .output = output < 0 ? STDERR_FILENO : output,
                               .errors = output});
  if (child.error != 0) {
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    return failure(std::string("could not be started: ") + std::strerror(child.error));
  }
  int status = 0;
  pid_t ended = 0;
  int rounds = 0;
  for (int waited = 1; (ended = waitpid(child.id, &status, WNOHANG)) == 0;
       waited = std::min(waited * 2, 200)) {
    if (DeferredSignals::received()) {
      kill(child.id, ++rounds > kRoundsBeforeKill ? SIGKILL : SIGTERM);
    }
    while_waiting();
    std::this_thread::sleep_for(std::chrono::milliseconds(waited));
  }
  if (DeferredSignals::received() || WIFSIGNALED(status)) {
    kill_orphans(others);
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
