#include "process_tree.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <tuple>

#include "recipients.hpp"
#include "stint/base/files.hpp"
#include "stint/base/host.hpp"
#include "variables.hpp"

namespace stint::job {
namespace {

Duration duration_of(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

const Cgroups& own_cgroups() {
  // A local job may be inside the wrapper's batch step, whose memory is not its own.
  static const Cgroups cgroups = own_job_id().submission.empty() ? Cgroups("", "") : Cgroups::current();
  return cgroups;
}

}  // namespace

ProcessTree::ProcessTree(const Command& command, int output, Descendants& descendants, bool shares_node)
    : script_(spawn(command, output, Tie::dependent)),
      memory_(shares_node ? Cgroups("", "") : own_cgroups(), site_sums_resident()),
      descendants_(descendants) {}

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
    memory_.note(std::int64_t{usage.ru_maxrss} * 1024);
  }
}

void ProcessTree::count(const std::vector<ProcessStatus>& tree) {
  for (const ProcessStatus& process : tree) saw_srun_ = saw_srun_ || process.name == "srun";
  memory_.sample(tree);
}

std::vector<ProcessStatus> ProcessTree::sample() {
  std::vector<ProcessStatus> tree = descendants_.list();
  count(tree);
  tree.erase(tree.begin());
  return tree;
}

void ProcessTree::signal_all(int number) {
  for (const ProcessStatus& process : sample()) ::kill(process.pid, number);
}

void ProcessTree::terminate(bool slurm_ends_steps) {
  for (const int pid : recipients_of_term(sample(), slurm_ends_steps)) {
    ::kill(pid, SIGTERM);
    ::kill(pid, SIGCONT);
  }
}

bool ProcessTree::warn(int number) {
  const Processes tree = sample();
  const std::vector<int> recipients = recipients_of_warning(tree, step_processes(tree), number);
  for (const int pid : recipients) ::kill(pid, number);
  return !recipients.empty();
}

std::optional<std::int64_t> ProcessTree::peak_bytes() const {
  return saw_srun_ && !memory_.covers_steps() ? std::nullopt : std::optional(memory_.peak_bytes());
}

void forget_own_peak() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
  const Descriptor file(::open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC));
  if (file) std::ignore = ::write(file.get(), "5", 1);  // Resets the high-water mark; see proc(5).
}

}  // namespace stint::job
