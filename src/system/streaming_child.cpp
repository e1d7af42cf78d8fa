#include "system/streaming_child.hpp"

#include <cerrno>

#include <poll.h>
#include <sys/socket.h>

#include "util/text.hpp"

namespace gpuwhy::system {
namespace {

// Drops older text, so that endless output cannot fill the memory.
void read_tail(std::string& text, Descriptor& stream) {
  constexpr size_t kKept = size_t{64} << 10;
  text.erase(0, text.size() - std::min(text.size(), kKept));
  read_into(text, stream);
}

}  // namespace

StreamingChild::StreamingChild(const std::vector<std::string>& arguments,
                               const Variables& variables, std::vector<std::string_view> input)
    : unsent_(std::move(input)),
      process_(spawn(arguments, variables,
                     {.input = SpawnOptions::Input::bytes,
                      .captured = true,
                      .parent_death_signal = SIGTERM})) {}

void StreamingChild::terminate() const {
  if (process_.id > 0) {
    kill(process_.id, SIGTERM);
  }
}

// srun needs a moment to release its job, which SIGKILL would leave allocated.
StreamingChild::~StreamingChild() {
  process_.input = {};
  terminate();
  if (process_.id > 0) {
    wait_for_exit(process_.id, std::chrono::seconds(3));
  }
}

void StreamingChild::send_input() {
  std::string_view& part = unsent_.front();
  const ssize_t count =
      send(process_.input.get(), part.data(), part.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (count < 0 && errno != EAGAIN && errno != EINTR) {
    unsent_.clear();
    return;
  }
  part.remove_prefix(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  if (part.empty()) {
    unsent_.erase(unsent_.begin());
  }
}

void StreamingChild::poll_all(const std::vector<StreamingChild*>& children,
                              std::chrono::milliseconds timeout) {
  std::vector<pollfd> ready;
  for (const StreamingChild* each : children) {
    ready.push_back({each->unsent_.empty() ? -1 : each->process_.input.get(), POLLOUT, 0});
    ready.push_back({each->process_.errors.get(), POLLIN, 0});
    ready.push_back({each->process_.output.get(), POLLIN, 0});
  }
  poll(ready.data(), ready.size(), static_cast<int>(timeout.count()));
  auto event = ready.begin();
  for (StreamingChild* each : children) {
    if (event++->revents != 0) {
      each->send_input();
    }
    if (event++->revents != 0) {
      read_tail(each->errors_, each->process_.errors);
    }
    if (event++->revents != 0) {
      read_tail(each->unread_, each->process_.output);
    }
    // An error message may arrive just after standard output has closed.
    pollfd last{each->process_.errors.get(), POLLIN, 0};
    if (each->has_ended() && last.fd >= 0 && poll(&last, 1, 200) > 0) {
      read_tail(each->errors_, each->process_.errors);
    }
  }
}

std::vector<std::string> StreamingChild::take_lines() {
  std::vector<std::string> lines = split(unread_, "\n");
  unread_ = std::move(lines.back());
  lines.pop_back();
  return lines;
}

}  // namespace gpuwhy::system
