#include "system/watched.hpp"

#include <array>
#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace gpuwhy::system {
namespace {

using Listener = std::function<void(std::string_view)>;
using Buffer = std::array<char, 65536>;

// Gives a copy of the command's errors. A file is read afterwards; a pipe gets one of ours before
// it.
class ErrorTap {
 public:
  explicit ErrorTap(const Listener& overhear) : overhear_(overhear) {
    struct stat errors {};
    struct stat output {};
    if (fstat(STDERR_FILENO, &errors) != 0) {
      return;
    }
    if (S_ISREG(errors.st_mode)) {
      file_ = Descriptor(open("/proc/self/fd/2", O_RDONLY | O_CLOEXEC));
      const bool appends = (fcntl(STDERR_FILENO, F_GETFL) & O_APPEND) != 0;
      lseek(file_.get(), appends ? errors.st_size : lseek(STDERR_FILENO, 0, SEEK_CUR), SEEK_SET);
    } else if (S_ISFIFO(errors.st_mode) || S_ISSOCK(errors.st_mode)) {
      writer_ = open_pipe(reader_);
      // After 2>&1 both must take the same way, or their lines would change places.
      takes_output_ = fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == errors.st_dev &&
                      output.st_ino == errors.st_ino;
    }
  }

  [[nodiscard]] bool can_read() const { return file_.valid() || reader_.valid(); }
  [[nodiscard]] int reader() const { return reader_.get(); }

  void enter_child() const {
    if (writer_.valid()) {
      dup2(writer_.get(), STDERR_FILENO);
    }
    if (writer_.valid() && takes_output_) {
      dup2(writer_.get(), STDOUT_FILENO);
    }
  }

  void enter_parent() { writer_ = {}; }

  // Where the other side has gone, ours closes too, and the command gets its SIGPIPE.
  size_t pass_on() {
    Buffer buffer;
    const ssize_t count = read(reader_.get(), buffer.data(), buffer.size());
    const std::string_view text(buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0)));
    overhear_(text);
    if (text.empty() || !write_all(text)) {
      reader_ = {};
    }
    return text.size();
  }

  void finish() {
    Buffer buffer;
    struct stat file {};
    off_t left =
        fstat(file_.get(), &file) == 0 ? file.st_size - lseek(file_.get(), 0, SEEK_CUR) : 0;
    for (ssize_t count = 0;
         left > 0 && (count = read(file_.get(), buffer.data(), buffer.size())) > 0; left -= count) {
      overhear_({buffer.data(), static_cast<size_t>(count)});
    }
    int waiting = 0;
    ioctl(reader_.get(), FIONREAD, &waiting);
    while (waiting > 0 && reader_.valid()) {
      waiting -= static_cast<int>(pass_on());
    }
    if (pollfd state{reader_.get(), POLLIN, 0};
        reader_.valid() && (poll(&state, 1, 0) == 0 || state.revents != POLLHUP)) {
      leave_relay();
    }
  }

 private:
  static bool write_all(std::string_view text) {
    while (!text.empty()) {
      pollfd room{STDERR_FILENO, POLLOUT, 0};
      poll(&room, 1, -1);
      const ssize_t count = write(STDERR_FILENO, text.data(), text.size());
      if (count < 0 && errno != EAGAIN) {
        return false;
      }
      text.remove_prefix(static_cast<size_t>(std::max<ssize_t>(count, 0)));
    }
    return true;
  }

  // What the command left running still writes to our pipe, and must not die of its closing.
  void leave_relay() {
    if (fork() != 0) {
      return;
    }
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    while (reader_.valid()) {
      pass_on();
    }
    _exit(0);
  }

  const Listener& overhear_;
  Descriptor file_;
  Descriptor reader_;
  Descriptor writer_;
  bool takes_output_ = false;
};

// While it lives, these signals are read from a descriptor in place of ending gpuwhy.
class SignalRelay {
 public:
  SignalRelay() : on_child_(signal(SIGCHLD, SIG_DFL)) {
    sigset_t held{};
    sigemptyset(&held);
    for (const int each :
         {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGCHLD}) {
      sigaddset(&held, each);
    }
    sigprocmask(SIG_BLOCK, &held, &mask_);
    signals_ = Descriptor(signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  [[nodiscard]] int reader() const { return signals_.get(); }

  void restore() const {
    signal(SIGCHLD, on_child_);
    sigprocmask(SIG_SETMASK, &mask_, nullptr);
  }

  // The terminal's keys reach the command by themselves, as it is in our process group.
  void pass_on(pid_t command) const {
    signalfd_siginfo got{};
    while (read(signals_.get(), &got, sizeof got) > 0) {
      const auto number = static_cast<int>(got.ssi_signo);
      const bool is_key = got.ssi_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
      const bool is_its_own = static_cast<pid_t>(got.ssi_pid) == command;
      if (command > 0 && number != SIGCHLD && number != SIGPIPE && !is_key && !is_its_own) {
        kill(command, number);
      }
    }
  }

 private:
  sighandler_t on_child_;
  sigset_t mask_{};
  Descriptor signals_;
};

}  // namespace

WatchedEnd run_watched(const std::vector<std::string>& command, const Variables& variables,
                       const Listener& overhear) {
  const ExecArguments exec(command, variables);
  ErrorTap tap(overhear);
  const SignalRelay relay;
  Descriptor failure;
  Descriptor failure_writer = open_pipe(failure);
  WatchedEnd end{{}, fork(), tap.can_read()};
  if (end.id == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    tap.enter_child();
    relay.restore();
    execvpe(exec.arguments()[0], exec.arguments(), exec.variables());
    _exit(write(failure_writer.get(), &errno, sizeof errno) > 0 ? 1 : 2);
  }
  end.result.status = errno;
  failure_writer = {};
  tap.enter_parent();
  const bool started = end.id > 0 && read(failure.get(), &end.result.status, sizeof(int)) == 0;
  int status = 0;
  while (end.id > 0 && waitpid(end.id, &status, WNOHANG) == 0) {
    std::array<pollfd, 2> ready{{{relay.reader(), POLLIN, 0}, {tap.reader(), POLLIN, 0}}};
    poll(ready.data(), ready.size(), -1);
    relay.pass_on(end.id);
    if (ready[1].revents != 0) {
      tap.pass_on();
    }
  }
  tap.finish();
  relay.pass_on(0);
  relay.restore();
  // The report may find no reader, and the status must still be the command's.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGCHLD, SIG_DFL);
  if (started) {
    end.result.end = WIFEXITED(status) ? ChildResult::End::exited : ChildResult::End::crashed;
    end.result.status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
  }
  return end;
}

void die_of(int signal) {
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  raise(signal);
}

std::optional<int> error_terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0
             ? std::optional<int>(size.ws_col)
             : std::nullopt;
}

}  // namespace gpuwhy::system
