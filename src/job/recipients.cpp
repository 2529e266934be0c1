#include "recipients.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "pseudo_file.hpp"
#include "stint/base/text.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::job {
namespace {

bool is_bash(int pid) {
  try {
    return name_of(protocol::read_link(fmt::format("/proc/{}/exe", pid)).value_or("")).starts_with("bash");
  } catch (const SystemError&) {
    return false;
  }
}

bool handles(const ProcessStatus& process, int number) {
  if (!has_signal(process.caught | process.blocked, number)) return false;
  // Once it has an EXIT trap, bash catches every fatal signal, only to run the trap and die. Then
  // its script, which it keeps open as descriptor 255, must tell whether it expects this one.
  if (!has_signal(process.caught, SIGVTALRM) || !is_bash(process.pid)) return true;
  const std::string path = fmt::format("/proc/{}/fd/255", process.pid);
  const auto stamp = try_stamp_of(path);
  return stamp && stamp->size > 0 &&
         contains(to_lower(read_pseudo_file(path)), number == SIGUSR1 ? "usr1" : "usr2");
}

bool is_srun(const ProcessStatus& process) { return process.name == "srun"; }

const ProcessStatus* parent_in(const Processes& processes, const ProcessStatus& child) {
  const auto found = std::find_if(processes.begin(), processes.end(),
                                  [&](const ProcessStatus& other) { return other.pid == child.parent; });
  return found == processes.end() ? nullptr : &*found;
}

/// It passes every signal on to the container's first process.
bool is_container_runtime(const ProcessStatus& process) {
  const std::string title = read_pseudo_file(fmt::format("/proc/{}/cmdline", process.pid));
  return title.starts_with("Apptainer runtime parent") || title.starts_with("Singularity runtime parent") ||
         process.name == "appinit" || process.name == "sinit";
}

/// It serves the image's files, which would vanish under a program that is saving its work.
bool is_image_server(const ProcessStatus& process) {
  return process.name.starts_with("squashfuse") || process.name == "fuse-overlayfs" ||
         process.name == "fuse2fs" || process.name == "gocryptfs";
}

Processes without_container_parts(Processes processes) {
  std::erase_if(processes, [](const ProcessStatus& process) {
    return is_container_runtime(process) || is_image_server(process);
  });
  return processes;
}

/// Whether all that srun would pass the signal to can take it, judging by the ranks on this node.
bool ranks_handle(const Processes& steps, int signal) {
  const Processes programs = without_container_parts(steps);
  return !programs.empty() &&
         std::all_of(programs.begin(), programs.end(), [&](const ProcessStatus& process) {
           return parent_in(programs, process) != nullptr || handles(process, signal);
         });
}

}  // namespace

Processes step_processes(const Processes& tree) {
  const auto self = status_of(::getpid());
  if (!self || std::none_of(tree.begin(), tree.end(), is_srun)) return {};
  const std::string mark = mark_of_job(self->pid, self->started);
  std::set<int> inside;
  for (const ProcessStatus& process : tree) inside.insert(process.pid);
  Processes steps;
  for (const int pid : process_ids()) {
    if (inside.contains(pid) || !has_variable(pid, mark)) continue;
    // Slurm sets this for a rank. A process that the script has just started lacks it.
    if (!contains(read_pseudo_file(fmt::format("/proc/{}/environ", pid)), "SLURM_STEP_NUM_NODES=")) continue;
    if (auto process = status_of(pid)) steps.push_back(std::move(*process));
  }
  return steps;
}

std::vector<int> recipients_of_warning(const Processes& tree, const Processes& steps, int signal) {
  const bool steps_are_here = std::all_of(steps.begin(), steps.end(), [](const ProcessStatus& process) {
    return has_variable(process.pid, "SLURM_STEP_NUM_NODES=1");
  });
  // Only srun reaches the other nodes. If it cannot be used, no rank hears, since a checkpoint needs them
  // all.
  const bool through_srun = !steps_are_here && ranks_handle(steps, signal);
  Processes candidates = tree;
  if (steps_are_here) candidates.insert(candidates.end(), steps.begin(), steps.end());

  std::vector<int> recipients;
  for (const ProcessStatus& process : without_container_parts(candidates)) {
    if (!is_srun(process)) {
      if (handles(process, signal)) recipients.push_back(process.pid);
    } else if (const ProcessStatus* parent = parent_in(tree, process);
               through_srun && !(parent && is_srun(*parent))) {
      recipients.push_back(process.pid);  // Its child of the same name is only a helper.
    }
  }
  return recipients;
}

std::vector<int> recipients_of_term(const Processes& tree, bool slurm_ends_steps) {
  std::vector<int> recipients;
  for (const ProcessStatus& process : without_container_parts(tree)) {
    if (!slurm_ends_steps || !is_srun(process)) recipients.push_back(process.pid);
  }
  return recipients;
}

}  // namespace stint::job
