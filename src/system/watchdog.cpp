#include "system/watchdog.hpp"

#include <array>
#include <climits>
#include <csignal>
#include <map>
#include <sstream>
#include <thread>

#include <fcntl.h>
#include <sys/syscall.h>

#include "system/cleanup.hpp"
#include "system/files.hpp"
#include "system/long_wait.hpp"
#include "util/text.hpp"

namespace gpuwhy::system {
namespace {

constexpr int kPollsPerSecond = 4;
constexpr long kInPageFault = -1;

constexpr std::array kOnDescriptor{SYS_read,  SYS_pread64,    SYS_write, SYS_writev,   SYS_fstat,
                                   SYS_fsync, SYS_getdents64, SYS_close, SYS_sendfile, SYS_fchmod};
constexpr std::array kOnDirectoryAndPath{SYS_openat,    SYS_newfstatat, SYS_readlinkat,
                                         SYS_faccessat, SYS_unlinkat,   SYS_mkdirat,
                                         SYS_linkat,    SYS_renameat};
constexpr std::array kOnPath{
    SYS_chdir, SYS_statfs, SYS_execve,
#ifdef SYS_stat
    SYS_stat,  SYS_lstat,  SYS_open,   SYS_access, SYS_readlink, SYS_unlink,
    SYS_mkdir, SYS_rmdir,  SYS_rename, SYS_link,   SYS_chmod,
#endif
};

struct Wait {
  std::string what{};      // Empty where the thread does not wait for a file.
  std::string progress{};  // Changes whenever the thread makes progress.

  bool operator==(const Wait&) const = default;
};

std::string text_of(const std::string& path) { return read_start(path, PATH_MAX).value_or(""); }

// A pipe or a terminal waits for a person or another program, who may take their time.
std::string file_open_as(uint64_t descriptor) {
  const std::string path = link_target("/proc/self/fd/" + std::to_string(descriptor)).value_or("");
  const bool is_pipe = fcntl(static_cast<int>(descriptor), F_GETPIPE_SZ) >= 0;
  return path.starts_with('/') && !path.starts_with("/dev/") && !is_pipe ? path : "";
}

// Through /proc/self/mem, since the thread may have freed the string by now.
std::string path_at(uint64_t address) {
  const std::string bytes = RandomAccessFile("/proc/self/mem").read(address, PATH_MAX);
  return bytes.substr(0, bytes.find('\0'));
}

Wait wait_of(const std::string& task) {
  const std::string call = text_of(task + "syscall");
  long number = 0;
  std::array<uint64_t, 2> arguments{};
  if (!(std::istringstream(call) >> number >> std::hex >> arguments[0] >> arguments[1])) {
    return {};
  }
  const std::string path = has(kOnDirectoryAndPath, number) ? path_at(arguments[1])
                           : has(kOnPath, number)           ? path_at(arguments[0])
                                                            : "";
  if (!path.empty()) {
    return {path, call};
  }
  if (has(kOnDescriptor, number) || has(kOnDirectoryAndPath, number)) {
    return {file_open_as(arguments[0]),
            call + text_of("/proc/self/fdinfo/" + std::to_string(arguments[0]))};
  }
  // This has the state, and the count of page faults.
  const std::string counts = text_of(task + "stat");
  if ((number != kInPageFault && number != SYS_clone) ||
      !(contains(counts, ") D ") || contains(counts, ") S "))) {
    return {};
  }
  return {
      number == SYS_clone ? "a program that was being started" : "a library that was being read",
      call + counts};
}

std::string await_stall(std::chrono::seconds timeout) {
  std::map<std::string, std::pair<Wait, int64_t>> waits;
  const std::string own = std::to_string(syscall(SYS_gettid)) + "/";
  // Counts polls rather than time, which keeps running during Ctrl-Z.
  while (true) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1000 / kPollsPerSecond));
    for (const std::string& task : list_directory("/proc/self/task")) {
      const Wait now = task == own ? Wait() : wait_of("/proc/self/task/" + task);
      auto& [earlier, polls] = waits[task];
      polls = !now.what.empty() && now == earlier ? polls + 1 : 0;
      earlier = now;
      if (polls > 0) {
        handle_pending_signals();
      }
      if (polls == kLongWait.count() * kPollsPerSecond - 1) {
        announce_wait("the file system, at " + now.what);
      }
      if (polls >= timeout.count() * kPollsPerSecond) {
        return now.what;
      }
    }
  }
}

}  // namespace

void start_watchdog(std::chrono::seconds timeout, StallHandler handler, int status) {
  sigset_t all{};
  sigset_t usual{};
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  try {
    std::thread([=, handler = std::move(handler)] {
      const std::string cause = "the file system has not answered for " +
                                std::to_string(timeout.count()) + " s, at " + await_stall(timeout) +
                                ". GPUWHY_DEADLINE allows more time";
      pthread_sigmask(SIG_SETMASK, &usual, nullptr);
      kill_children();
      handler(cause);
      clean_up();
      _exit(status);
    }).detach();
  } catch (const std::system_error&) {
    // At the limit on processes, carry on without a watchdog.
  }
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
}

}  // namespace gpuwhy::system
