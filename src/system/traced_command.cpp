#include "system/traced_command.hpp"

#include <array>
#include <cerrno>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "system/signal_relay.hpp"

namespace gpuwhy::system {
namespace {

using Listener = std::function<void(std::string_view)>;

// Copies the command's standard error. A file is read afterwards; a pipe is relayed through ours.
class ErrorTee {
 public:
  explicit ErrorTee(const Listener& on_errors) : on_errors_(on_errors) {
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
      // After 2>&1 both must use the same pipe, or their lines would be reordered.
      takes_output_ = fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == errors.st_dev &&
                      output.st_ino == errors.st_ino;
    }
  }

  [[nodiscard]] bool can_read() const { return file_.valid() || reader_.valid(); }
  [[nodiscard]] int reader() const { return reader_.get(); }

  // The command's streams, or -1 to inherit.
  [[nodiscard]] int errors() const { return writer_.get(); }
  [[nodiscard]] int output() const { return takes_output_ ? writer_.get() : -1; }
  void close_writer() { writer_ = {}; }

  // If our own reader has gone, this closes the pipe, so that the command gets its SIGPIPE.
  size_t forward() {
    std::string text;
    read_into(text, reader_);
    on_errors_(text);
    if (!write_all(text)) {
      reader_ = {};
    }
    return text.size();
  }

  void finish() {
    struct stat file {};
    off_t left =
        fstat(file_.get(), &file) == 0 ? file.st_size - lseek(file_.get(), 0, SEEK_CUR) : 0;
    for (std::string text; left > 0 && file_.valid(); text.clear()) {
      read_into(text, file_);
      on_errors_(text);
      left -= std::ssize(text);
    }
    int waiting = 0;
    ioctl(reader_.get(), FIONREAD, &waiting);
    while (waiting > 0 && reader_.valid()) {
      waiting -= static_cast<int>(forward());
    }
    if (pollfd state{reader_.get(), POLLIN, 0};
        reader_.valid() && (poll(&state, 1, 0) == 0 || state.revents != POLLHUP)) {
      keep_relaying();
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

  // Background processes of the command still write to our pipe, and would get SIGPIPE once gpuwhy
  // exits. A copy of this process stays to relay their output.
  void keep_relaying() {
    if (fork() != 0) {
      return;
    }
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    while (reader_.valid()) {
      forward();
    }
    _exit(0);
  }

  const Listener& on_errors_;
  Descriptor file_;
  Descriptor reader_;
  Descriptor writer_;
  bool takes_output_ = false;
};

}  // namespace

TracedResult run_traced(const std::vector<std::string>& command, const Variables& variables,
                        const Listener& on_errors) {
  ErrorTee tee(on_errors);
  const SignalRelay relay(variables);
  const auto restore_signals = [&] { relay.restore(); };
  const Spawned child = spawn(command, variables,
                              {.like_a_shell = true,
                               .output = tee.output(),
                               .errors = tee.errors(),
                               .before_exec = restore_signals});
  tee.close_writer();
  TracedResult end{{}, child.id, tee.can_read()};
  end.result.status = child.error;
  int status = 0;
  while (end.id > 0 && waitpid(end.id, &status, WNOHANG) == 0) {
    std::array<pollfd, 2> ready{{{relay.reader(), POLLIN, 0}, {tee.reader(), POLLIN, 0}}};
    poll(ready.data(), ready.size(), -1);
    relay.forward(end.id);
    if (ready[1].revents != 0) {
      tee.forward();
    }
  }
  tee.finish();
  relay.forward(0);
  relay.restore();
  // Writing the report may hit a closed pipe, and the status must still be the command's.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGCHLD, SIG_DFL);
  if (child.error == 0) {
    end.result.set_exit(status);
  }
  return end;
}

void exit_by_signal(int signal) {
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  raise(signal);
}

}  // namespace gpuwhy::system
