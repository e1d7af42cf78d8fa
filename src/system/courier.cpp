#include "system/courier.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "system/child.hpp"

namespace gpuwhy::system {
namespace {

constexpr size_t kPiece = size_t{64} << 10;

// Keeps only the end of a text that has no end.
void read_into(std::string& text, Descriptor& stream) {
  std::string piece(kPiece, '\0');
  const ssize_t count = read(stream.get(), piece.data(), piece.size());
  if (count <= 0) {
    stream = {};
    return;
  }
  text.erase(0, text.size() - std::min(text.size(), kPiece));
  text.append(piece, 0, static_cast<size_t>(count));
}

}  // namespace

Courier::Courier(const std::vector<std::string>& arguments, const Variables& variables,
                 std::vector<std::string_view> input)
    : unsent_(std::move(input)) {
  const ExecArguments exec(arguments, variables);
  // A socket, since a write to it can be kept from raising SIGPIPE.
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  input_ = Descriptor(ends[0]);
  const Descriptor its_input(ends[1]);
  const Descriptor its_output = open_pipe(output_);
  const Descriptor its_errors = open_pipe(error_output_);
  id_ = fork();
  if (id_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(its_input.get(), STDIN_FILENO);
    dup2(its_output.get(), STDOUT_FILENO);
    dup2(its_errors.get(), STDERR_FILENO);
    execve(exec.arguments()[0], exec.arguments(), exec.variables());
    _exit(1);
  }
}

void Courier::ask_to_end() const {
  if (id_ > 0) {
    kill(id_, SIGTERM);
  }
}

// srun needs a moment to give its job back, and would leave it behind if it were killed at once.
Courier::~Courier() {
  using std::chrono::steady_clock;
  input_ = {};
  ask_to_end();
  const auto give_up = steady_clock::now() + std::chrono::seconds(3);
  while (id_ > 0 && waitpid(id_, nullptr, WNOHANG) == 0 && steady_clock::now() < give_up) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void Courier::feed() {
  std::string_view& part = unsent_.front();
  const ssize_t count = send(input_.get(), part.data(), part.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (count < 0 && errno != EAGAIN && errno != EINTR) {
    unsent_.clear();
    return;
  }
  part.remove_prefix(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  if (part.empty()) {
    unsent_.erase(unsent_.begin());
  }
}

void Courier::serve(const std::vector<Courier*>& couriers, std::chrono::milliseconds patience) {
  std::vector<pollfd> ready;
  for (const Courier* each : couriers) {
    ready.push_back({each->unsent_.empty() ? -1 : each->input_.get(), POLLOUT, 0});
    ready.push_back({each->error_output_.get(), POLLIN, 0});
    ready.push_back({each->output_.get(), POLLIN, 0});
  }
  poll(ready.data(), ready.size(), static_cast<int>(patience.count()));
  auto event = ready.begin();
  for (Courier* each : couriers) {
    if (event++->revents != 0) {
      each->feed();
    }
    if (event++->revents != 0) {
      read_into(each->errors_, each->error_output_);
    }
    if (event++->revents != 0) {
      read_into(each->unread_, each->output_);
    }
    // Its last words may come just after its output has closed.
    pollfd last{each->error_output_.get(), POLLIN, 0};
    if (each->has_ended() && last.fd >= 0 && poll(&last, 1, 200) > 0) {
      read_into(each->errors_, each->error_output_);
    }
  }
}

std::vector<std::string> Courier::take_lines() {
  std::vector<std::string> lines;
  size_t start = 0;
  for (size_t end = unread_.find('\n'); end != std::string::npos; end = unread_.find('\n', start)) {
    lines.push_back(unread_.substr(start, end - start));
    start = end + 1;
  }
  unread_.erase(0, start);
  return lines;
}

}  // namespace gpuwhy::system
