// Everything here may run in a signal handler, so it must be async-signal-safe.
#include "system/cleanup.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <tuple>

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include "system/descriptor.hpp"

namespace gpuwhy::system {
namespace {

constexpr std::array kFatalSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
constexpr size_t kMostGroups = 256;

std::array<std::atomic<pid_t>, kMostGroups> child_groups;
std::array<char, PATH_MAX> temporary_directory;
std::atomic<bool> has_temporary_directory;
std::atomic<int> status_of_failure;

void replace_group(pid_t from, pid_t to) {
  std::ignore = std::ranges::any_of(child_groups, [&](std::atomic<pid_t>& slot) {
    pid_t expected = from;
    return slot.compare_exchange_strong(expected, to);
  });
}

// Re-raises the signal, so that a shell loop around gpuwhy stops too.
void on_fatal_signal(int number) {
  clean_up();
  std::signal(number, SIG_DFL);
  sigset_t only{};
  sigemptyset(&only);
  sigaddset(&only, number);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
}

void on_bus_error(int /*number*/) {
  constexpr std::string_view kCause =
      "gpuwhy: a library was truncated or became unreadable while it was being read. If an "
      "installer is running, try again when it has finished\n";
  std::ignore = write(STDERR_FILENO, kCause.data(), kCause.size());
  clean_up();
  _exit(status_of_failure);
}

sighandler_t handler_of(int number) {
  struct sigaction action {};
  sigaction(number, nullptr, &action);
  return action.sa_handler;
}

// After >&-, the next file to be opened would otherwise get the report.
void reserve_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) {
      open("/dev/null", O_RDONLY | O_CLOEXEC);
    }
  }
}

}  // namespace

sighandler_t handle_unless_ignored(int number, sighandler_t handler) {
  return handler_of(number) == SIG_IGN ? SIG_IGN : std::signal(number, handler);
}

void install_signal_handlers(int failure_status) {
  status_of_failure = failure_status;
  reserve_closed_streams();
  for (const int number : kFatalSignals) {
    handle_unless_ignored(number, on_fatal_signal);
  }
  std::signal(SIGBUS, on_bus_error);
  // The write then fails with EFBIG. SIG_IGN would be inherited by the user's command.
  handle_unless_ignored(SIGXFSZ, [](int /*number*/) {});
}

void register_child_group(pid_t leader) { replace_group(0, leader); }

void unregister_child_group(pid_t leader) { replace_group(leader, 0); }

void register_temporary_directory(const std::string& path) {
  has_temporary_directory = false;
  temporary_directory.at(path.copy(temporary_directory.data(), temporary_directory.size() - 1)) =
      '\0';
  has_temporary_directory = !path.empty();
}

void remove_temporary_directory(const char* path) {
  const Descriptor directory(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 4096> entries{};
  for (long size = 0;
       (size = syscall(SYS_getdents64, directory.get(), entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      unlinkat(directory.get(), entry->d_name, 0);
      at += entry->d_reclen;
    }
  }
  rmdir(path);
}

void kill_children() {
  for (std::atomic<pid_t>& slot : child_groups) {
    if (const pid_t leader = slot.exchange(0); leader > 0) {
      kill(-leader, SIGKILL);
    }
  }
}

void clean_up() {
  kill_children();
  if (has_temporary_directory.exchange(false)) {
    // The directory may be on the disk that has stalled.
    alarm(5);
    remove_temporary_directory(temporary_directory.data());
  }
}

void handle_pending_signals() {
  sigset_t pending{};
  sigpending(&pending);
  for (const int number : kFatalSignals) {
    if (sigismember(&pending, number) == 1 && handler_of(number) == on_fatal_signal) {
      on_fatal_signal(number);
    }
  }
}

}  // namespace gpuwhy::system
