#include "process_tree.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <tuple>

#include "pseudo_file.hpp"
#include "stint/base/text.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::job {
namespace {

Duration duration_of(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

bool has(std::uint64_t signals, int number) {
  return (signals >> static_cast<unsigned>(number - 1) & 1U) != 0;
}

bool is_bash(int pid) {
  try {
    return name_of(protocol::read_link(fmt::format("/proc/{}/exe", pid)).value_or("")).starts_with("bash");
  } catch (const SystemError&) {
    return false;
  }
}

bool handles(const ProcessStatus& process, int number) {
  if (!has(process.caught | process.blocked, number)) return false;
  // Once it has an EXIT trap, bash catches every fatal signal, only to run the trap and die. Then
  // its script, which it keeps open as descriptor 255, must tell whether it expects this one.
  if (!has(process.caught, SIGVTALRM) || !is_bash(process.pid)) return true;
  const std::string path = fmt::format("/proc/{}/fd/255", process.pid);
  const auto stamp = try_stamp_of(path);
  return stamp && stamp->size > 0 &&
         contains(to_lower(read_pseudo_file(path)), number == SIGUSR1 ? "usr1" : "usr2");
}

}  // namespace

ProcessTree::ProcessTree(const Command& command, int output)
    : script_(spawn(command, output, Tie::dependent)) {}

void ProcessTree::reap() {
  int status = 0;
  rusage usage{};
  while (const int pid = ::wait4(-1, &status, WNOHANG, &usage)) {
    if (pid < 0) {
      is_empty_ = true;
      return;
    }
    if (pid == script_ && !script_status_) script_status_ = status;
    cpu_ += duration_of(usage.ru_utime) + duration_of(usage.ru_stime);
    // The largest single process, which catches a spike between two samples.
    peak_bytes_ = std::max(peak_bytes_, std::int64_t{usage.ru_maxrss} * 1024);
  }
}

std::vector<ProcessStatus> ProcessTree::sample() {
  const ProcessStatus self = status_of(::getpid()).value_or(ProcessStatus{.pid = ::getpid()});
  std::multimap<int, ProcessStatus> by_parent;
  std::set<int> elders;
  for (const int pid : process_ids()) {
    const auto process = elders_.contains(pid) ? std::nullopt : status_of(pid);
    if (process && process->started >= self.started) {
      by_parent.emplace(process->parent, *process);
    } else {
      elders.insert(pid);
    }
  }
  elders_ = std::move(elders);

  std::vector<ProcessStatus> tree{self};
  std::int64_t resident = 0;
  for (std::size_t next = 0; next < tree.size(); ++next) {
    // As Slurm counts: the job itself is included, and shared pages count once for each sharer.
    resident += tree[next].resident_bytes;
    saw_srun_ = saw_srun_ || tree[next].name == "srun";
    while (auto child = by_parent.extract(tree[next].pid)) tree.push_back(std::move(child.mapped()));
  }
  peak_bytes_ = std::max(peak_bytes_, resident);
  tree.erase(tree.begin());
  return tree;
}

void ProcessTree::signal_all(int number) {
  for (const ProcessStatus& process : sample()) ::kill(process.pid, number);
}

void ProcessTree::warn(int number) {
  for (const ProcessStatus& process : sample()) {
    if (handles(process, number)) ::kill(process.pid, number);
  }
}

std::optional<std::int64_t> ProcessTree::peak_bytes() const {
  return saw_srun_ ? std::nullopt : std::optional(peak_bytes_);
}

void forget_own_peak() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
  const Descriptor file(::open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC));
  if (file) std::ignore = ::write(file.get(), "5", 1);  // Resets the high-water mark; see proc(5).
}

}  // namespace stint::job
