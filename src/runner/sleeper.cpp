#include "stint/runner/sleeper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>

#include "stint/base/error.hpp"

namespace stint::runner {
namespace {

constexpr std::array caught{SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD, SIGPIPE, SIGXFSZ};

volatile std::sig_atomic_t first_stop_signal = 0;
volatile std::sig_atomic_t wake_descriptor = -1;
std::array<struct sigaction, caught.size()> previous_actions{};

// A closed pipe or a full quota shows as a failed write. They are caught and not ignored, since
// children would inherit that.
void on_signal(int number) {
  if (number == SIGPIPE || number == SIGXFSZ) return;
  const int saved = errno;
  if (number != SIGCHLD && first_stop_signal == 0) first_stop_signal = number;
  [[maybe_unused]] const ssize_t written = ::write(wake_descriptor, "", 1);
  errno = saved;
}

void drain(const Descriptor& source) {
  alignas(inotify_event) std::array<char, 4096> buffer;
  while (::read(source.get(), buffer.data(), buffer.size()) > 0) {
  }
}

}  // namespace

Sleeper::Sleeper() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) throw_system_error("create", "a pipe");
  wake_read_ = Descriptor(ends[0]);
  wake_write_ = Descriptor(ends[1]);
  wake_descriptor = ends[1];
  first_stop_signal = 0;
  for (std::size_t i = 0; i < caught.size(); ++i) {
    ::sigaction(caught[i], nullptr, &previous_actions[i]);
    if (caught[i] == SIGHUP && previous_actions[i].sa_handler == SIG_IGN) continue;  // As under nohup.
    struct sigaction action {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART;
    ::sigaction(caught[i], &action, nullptr);
  }
}

Sleeper::~Sleeper() {
  for (std::size_t i = 0; i < caught.size(); ++i) ::sigaction(caught[i], &previous_actions[i], nullptr);
}

void Sleeper::watch_folder(const std::string& path) {
  // Where this fails, as it may on a crowded login node, the listings find everything a little later.
  folder_events_ = Descriptor(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  if (folder_events_) ::inotify_add_watch(folder_events_.get(), path.c_str(), IN_MOVED_TO);
}

bool Sleeper::sleep(Duration longest) {
  std::array<pollfd, 2> sources{{{wake_read_.get(), POLLIN, 0}, {folder_events_.get(), POLLIN, 0}}};
  ::poll(sources.data(), sources.size(), static_cast<int>(std::ceil(std::max(0.0, longest.count()) * 1000)));
  drain(wake_read_);
  if (sources[1].revents != 0) drain(folder_events_);
  return sources[1].revents != 0;
}

int Sleeper::stop_signal() const { return first_stop_signal; }

}  // namespace stint::runner
