#include "system/signal_relay.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "system/helper.hpp"

namespace gpuwhy::system {

SignalRelay::SignalRelay(const Variables& variables) : on_child_(signal(SIGCHLD, SIG_DFL)) {
  sigset_t held{};
  sigemptyset(&held);
  for (const int each : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE,
                         SIGCHLD, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGIO, SIGPWR}) {
    sigaddset(&held, each);
  }
  for (int each = SIGRTMIN; each <= SIGRTMAX; ++each) {
    sigaddset(&held, each);
  }
  sigprocmask(SIG_BLOCK, &held, &mask_);
  signals_ = Descriptor(signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK));
  witness_ = start_witness(variables);
}

void SignalRelay::restore() const {
  signal(SIGCHLD, on_child_);
  sigprocmask(SIG_SETMASK, &mask_, nullptr);
}

// A signal does not say to whom else it was sent.
bool SignalRelay::has_reached_the_group(int number) const {
  constexpr int kPatience = 1000;
  auto byte = static_cast<unsigned char>(number);
  pollfd answer{witness_.input.get(), POLLIN, 0};
  return send(answer.fd, &byte, 1, MSG_NOSIGNAL) == 1 && poll(&answer, 1, kPatience) == 1 &&
         recv(answer.fd, &byte, 1, 0) == 1 && byte == '1';
}

void SignalRelay::forward(pid_t command) const {
  signalfd_siginfo got{};
  // `timeout` signals us and then the group, and both may be waiting.
  int had_by_group = 0;
  while (read(signals_.get(), &got, sizeof got) > 0) {
    const auto number = static_cast<int>(got.ssi_signo);
    if (command <= 0 || number == SIGCHLD || number == SIGPIPE) {
      continue;
    }
    had_by_group =
        has_reached_the_group(number) && getpgid(command) == getpgrp() ? number : had_by_group;
    // From the kernel come Ctrl-C, which the command has had, and word of our own limits.
    const bool is_only_ours =
        (got.ssi_code == SI_KERNEL && number != SIGHUP && number != SIGALRM) ||
        static_cast<pid_t>(got.ssi_pid) == command || static_cast<pid_t>(got.ssi_pid) == getpid();
    if (number != had_by_group && !is_only_ours) {
      kill(command, number);
    }
  }
}

}  // namespace gpuwhy::system
