#include "system/this_process.hpp"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/text.hpp"

namespace gpuwhy::system {

Variables own_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (contains(*entry, "=")) {
      variables.emplace(before(*entry, "="), after(*entry, "="));
    }
  }
  return variables;
}

int usable_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return std::max(CPU_COUNT(&cores), 1);
}

std::optional<uint64_t> address_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur != RLIM_INFINITY ? std::optional(limit.rlim_cur) : std::nullopt;
}

std::optional<int> terminal_width() {
  constexpr int kUsualWidth = 80;
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) {
    return std::nullopt;
  }
  return size.ws_col != 0 ? size.ws_col : kUsualWidth;
}

std::optional<int> error_terminal_width() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col != 0 ? std::optional<int>(size.ws_col) : std::nullopt;
}

bool input_is_terminal() { return isatty(STDIN_FILENO) == 1; }

bool input_is_redirected() {
  struct stat status {};
  return fstat(STDIN_FILENO, &status) == 0 && !S_ISCHR(status.st_mode);
}

}  // namespace gpuwhy::system
