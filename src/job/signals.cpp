#include "signals.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>

#include "stint/base/error.hpp"

namespace stint::job {

Signals::Signals(bool has_witness) {
  // SIGPIPE and SIGXFSZ are here so that a failed write is an error and not a death.
  constexpr std::array numbers = {SIGCHLD, SIGTERM, SIGINT,  SIGHUP, SIGCONT,
                                  SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ};
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
  // If SIGCHLD came to us ignored, children would vanish without a status.
  ::signal(SIGCHLD, SIG_DFL);
  source_ = Descriptor(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!source_) throw_system_error("watch signals with", "signalfd");
  if (has_witness) witness_.emplace();
}

std::set<int> Signals::wait(Duration longest, const std::vector<int>& also) {
  std::vector<pollfd> sources{{source_.get(), POLLIN, 0}};
  for (const int source : also) sources.push_back({source, POLLIN, 0});
  const double milliseconds = std::ceil(std::clamp(longest.count(), 0.0, 3600.0) * 1000);
  ::poll(sources.data(), sources.size(), static_cast<int>(milliseconds));
  // Taken first, so that a suspension is never in the time before its SIGCONT has been read.
  Instant now = steady_now();
  signalfd_siginfo signal{};
  while (::read(source_.get(), &signal, sizeof signal) == sizeof signal) {
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number == SIGTERM || number == SIGINT || number == SIGHUP) stop_ = number;
    if (number == SIGCONT) {
      continued_ = true;
      now = steady_now();
      suspended_ += now - std::exchange(woke_at_, now);
    }
    if (number == SIGUSR1 || number == SIGUSR2) warnings_.push_back(number);
  }
  woke_at_ = now;
  std::set<int> readable;
  for (const pollfd& source : sources) {
    if (source.revents != 0) readable.insert(source.fd);
  }
  return readable;
}

bool Signals::term_reached_all() {
  if (!witness_) return false;
  // Slurm signals processes one by one, but has sent all its SIGCONTs before the first SIGTERM.
  const Instant deadline = steady_now() + Duration(witness_->has_heard(SIGCONT) ? 1 : 0);
  while (!witness_->has_heard(SIGTERM)) {
    if (steady_now() >= deadline) return false;
    wait(Duration(0.01));
  }
  return true;
}

}  // namespace stint::job
