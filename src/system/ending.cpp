// All here may run in a signal handler, so it makes system calls only.
#include "system/ending.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstring>
#include <tuple>

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include "system/descriptor.hpp"

namespace gpuwhy::system {
namespace {

constexpr std::array kEndingSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
constexpr size_t kMostGroups = 256;

std::array<std::atomic<pid_t>, kMostGroups> child_groups;
std::array<char, PATH_MAX> scratch_directory;
std::atomic<bool> has_scratch_directory;
std::atomic<int> status_of_failure;

void replace_group(pid_t from, pid_t to) {
  std::ignore = std::ranges::any_of(child_groups, [&](std::atomic<pid_t>& slot) {
    pid_t expected = from;
    return slot.compare_exchange_strong(expected, to);
  });
}

// By the signal itself, so that a shell's loop stops too.
void end_by(int number) {
  leave_nothing_behind();
  std::signal(number, SIG_DFL);
  sigset_t only{};
  sigemptyset(&only);
  sigaddset(&only, number);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
}

void end_on_lost_page(int /*number*/) {
  constexpr std::string_view kCause =
      "gpuwhy: a library was cut short or became unreadable while it was being read. If an "
      "installer is at work, try again after it\n";
  std::ignore = write(STDERR_FILENO, kCause.data(), kCause.size());
  leave_nothing_behind();
  _exit(status_of_failure);
}

sighandler_t handler_of(int number) {
  struct sigaction action {};
  sigaction(number, nullptr, &action);
  return action.sa_handler;
}

// Under nohup, a closed terminal is meant to change nothing.
void handle_unless_ignored(int number, sighandler_t handler) {
  if (handler_of(number) != SIG_IGN) {
    std::signal(number, handler);
  }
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

void prepare_endings(int failure_status) {
  status_of_failure = failure_status;
  reserve_closed_streams();
  for (const int number : kEndingSignals) {
    handle_unless_ignored(number, end_by);
  }
  std::signal(SIGBUS, end_on_lost_page);
  // The write then fails with a cause. SIG_IGN would pass on to the user's command.
  handle_unless_ignored(SIGXFSZ, [](int /*number*/) {});
}

void note_child_group(pid_t leader) { replace_group(0, leader); }

void forget_child_group(pid_t leader) { replace_group(leader, 0); }

void note_scratch_directory(const std::string& path) {
  has_scratch_directory = false;
  scratch_directory.at(path.copy(scratch_directory.data(), scratch_directory.size() - 1)) = '\0';
  has_scratch_directory = !path.empty();
}

void remove_scratch_directory(const char* path) {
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

void end_children() {
  for (std::atomic<pid_t>& slot : child_groups) {
    if (const pid_t leader = slot.exchange(0); leader > 0) {
      kill(-leader, SIGKILL);
    }
  }
}

void leave_nothing_behind() {
  end_children();
  if (has_scratch_directory.exchange(false)) {
    // The directory may lie on the very disk that has stalled.
    alarm(5);
    remove_scratch_directory(scratch_directory.data());
  }
}

void end_if_signalled() {
  sigset_t pending{};
  sigpending(&pending);
  for (const int number : kEndingSignals) {
    if (sigismember(&pending, number) == 1 && handler_of(number) == end_by) {
      end_by(number);
    }
  }
}

}  // namespace gpuwhy::system
