#include "witness.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "stint/job/process.hpp"

namespace stint::job {
namespace {

int idle(void* parent) {
  // Like a script, it has a process group of its own and dies with the job.
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, "stint-witness");
  while (::getppid() == *static_cast<int*>(parent)) ::pause();
  return 0;
}

}  // namespace

Witness::Witness() {
  alignas(16) static std::array<char, 65536> stack;
  int parent = ::getpid();
  // A child with no exit signal is hidden from a plain `wait`, by which the job knows that a script is gone.
  pid_ = ::clone(idle, stack.data() + stack.size(), 0, &parent);
}

Witness::~Witness() {
  if (pid_ < 0) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, __WCLONE);
}

bool Witness::has_heard(int signal) const { return pid_ > 0 && has_signal(pending_signals(pid_), signal); }

}  // namespace stint::job
