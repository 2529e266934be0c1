#include "stint/job/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <set>

#include "pseudo_file.hpp"
#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "variables.hpp"

namespace stint::job {
namespace {

constexpr int most_sweeps = 100;

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

struct Launch {
  char** arguments;
  char** environment;
  int output;
  Tie tie;
  volatile int error = 0;
};

bool place(int descriptor, int number) {
  return (descriptor == number ? ::fcntl(number, F_SETFD, 0) : ::dup2(descriptor, number)) >= 0;
}

/// Runs in the parent's memory, so it may make system calls and nothing else.
[[noreturn]] void become(Launch& launch) {
  for (int number = 1; number < NSIG; ++number) ::signal(number, SIG_DFL);
  if (launch.tie == Tie::detached) {
    ::setsid();
  } else {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  }
  if (place(launch.output, STDOUT_FILENO) && place(launch.output, STDERR_FILENO) &&
      place(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO)) {
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::execve(launch.arguments[0], launch.arguments, launch.environment);
  }
  launch.error = errno;
  ::_exit(127);
}

/// fork copies the page tables for every task, and posix_spawn cannot tie a child to its parent.
[[gnu::noinline]] int start(Launch& launch) {
  const int pid = ::vfork();
  if (pid == 0) become(launch);
  if (pid < 0) launch.error = errno;
  return pid;
}

template <class Number>
Number number_in(std::string_view text) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

int spawn(const Command& command, int output, Tie tie) {
  std::vector<char*> arguments = pointers_to(command.arguments);
  std::vector<char*> environment = pointers_to(command.environment);
  Launch launch{arguments.data(), environment.data(), output, tie};
  // None of our handlers may run in the child.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int pid = start(launch);
  if (pid > 0 && launch.error != 0) ::waitpid(pid, nullptr, 0);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (launch.error != 0) throw SystemError("run", command.arguments[0], launch.error);
  return pid;
}

std::vector<int> process_ids() {
  std::vector<int> ids;
  for (const std::string& name : list_folder("/proc")) {
    if (const int pid = number_in<int>(name); pid > 0) ids.push_back(pid);
  }
  return ids;
}

std::optional<ProcessStatus> status_of(int pid) {
  const std::string text = read_pseudo_file(fmt::format("/proc/{}/stat", pid));
  // The name may hold anything, brackets included.
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(") ");
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  const auto words = split(std::string_view(text).substr(close + 2), ' ');
  // A thread has an id of the same kind, but no signal for its exit.
  if (words.size() < 36 || words[38 - 3] == "-1") return std::nullopt;
  constexpr std::uint64_t forked_without_exec = 0x40;  // The kernel's PF_FORKNOEXEC.
  // Fields are numbered as in proc(5).
  const auto field = [&](std::size_t number) { return number_in<std::uint64_t>(words[number - 3]); };
  return ProcessStatus{.pid = pid,
                       .parent = static_cast<int>(field(4)),
                       .session = static_cast<int>(field(6)),
                       .name = text.substr(open + 1, close - open - 1),
                       .started = field(22),
                       .cpu_ticks = field(14) + field(15),
                       .resident_bytes = static_cast<std::int64_t>(field(24)) * ::sysconf(_SC_PAGESIZE),
                       .caught = field(34),
                       .blocked = field(32),
                       .is_copy = (field(9) & forked_without_exec) != 0};
}

std::uint64_t pending_signals(int pid) {
  const std::string status = read_pseudo_file(fmt::format("/proc/{}/status", pid));
  return pseudo_number(status, "ShdPnd:", 16).value_or(0);
}

std::string mark_of_job(int pid, std::uint64_t started) {
  return fmt::format("STINT_JOB_PROCESS={}.{}", pid, started);
}

void kill_orphans(int pid, std::uint64_t started, bool just_died) {
  const std::string mark = mark_of_job(pid, started);
  bool session_is_ours = just_died;
  std::set<int> killed;
  // One may fork while we look, so sweep until nothing new turns up.
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    const std::size_t before = killed.size();
    for (const int id : process_ids()) {
      const auto process = killed.contains(id) ? std::nullopt : status_of(id);
      if (!process || process->started < started) continue;
      const bool in_session = process->session == pid;
      if (!(in_session && session_is_ours) && !Variables::of_process(id).has(mark)) continue;
      session_is_ours = session_is_ours || in_session;
      ::kill(id, SIGKILL);
      killed.insert(id);
    }
    if (killed.size() == before) return;
  }
}

void kill_children_but(const std::set<int>& spared) {
  for (bool has_killed = true; std::exchange(has_killed, false);) {
    for (const int id : process_ids()) {
      if (spared.contains(id) || status_of(id).value_or(ProcessStatus()).parent != ::getpid()) continue;
      has_killed |= ::kill(id, SIGKILL) == 0 && ::waitpid(id, nullptr, __WALL) == id;
    }
  }
}

}  // namespace stint::job
