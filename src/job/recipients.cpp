#include "recipients.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "pseudo_file.hpp"
#include "stint/base/text.hpp"
#include "stint/protocol/shared_files.hpp"
#include "variables.hpp"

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

/// mpirun of Open MPI, MPICH or Intel MPI, or a daemon that stands between it and its ranks.
bool is_mpi_launcher(const ProcessStatus& process) {
  const std::string& name = process.name;
  return name.starts_with("mpirun") || name.starts_with("mpiexec") || name.starts_with("hydra_") ||
         name == "orterun" || name == "orted" || name == "prterun" || name == "prte" || name == "prted";
}

bool is_launcher(const ProcessStatus& process) { return is_srun(process) || is_mpi_launcher(process); }

bool has_ancestor(const Processes& processes, const ProcessStatus& process, const auto& matches) {
  for (const auto* above = parent_in(processes, process); above; above = parent_in(processes, *above)) {
    if (matches(*above)) return true;
  }
  return false;
}

/// How mpirun starts its daemons on other nodes.
bool leads_to_other_nodes(const Processes& tree, const ProcessStatus& process) {
  const ProcessStatus* parent = parent_in(tree, process);
  return (is_srun(process) || process.name == "ssh") && parent != nullptr && is_mpi_launcher(*parent);
}

/// Slurm sets this for a rank. A process that the script has just started lacks it.
constexpr std::string_view step_nodes = "SLURM_STEP_NUM_NODES";

/// A task's processes on this node, by the part that they play.
struct Roles {
  Roles(const Processes& tree, const Processes& steps) {
    for (const ProcessStatus& process : without_container_parts(tree)) {
      const bool is_bridge = leads_to_other_nodes(tree, process);
      spans_nodes |= is_bridge;
      if (is_launcher(process)) {
        launchers.push_back(process);
      } else if (!is_bridge) {
        (has_ancestor(tree, process, is_mpi_launcher) ? ranks : others).push_back(process);
      }
    }
    for (const ProcessStatus& process : without_container_parts(steps)) {
      spans_nodes |= Variables::of_process(process.pid).get(step_nodes).value_or("1") != "1";
      if (!is_launcher(process)) ranks.push_back(process);
    }
  }

  Processes launchers;
  Processes ranks;  ///< With their children.
  Processes others;
  bool spans_nodes = false;
};

/// Whether every rank would survive the signal, judging by those on this node.
bool ranks_handle(const Processes& ranks, int signal) {
  return !ranks.empty() && std::all_of(ranks.begin(), ranks.end(), [&](const ProcessStatus& process) {
    return parent_in(ranks, process) != nullptr || handles(process, signal);
  });
}

/// The launchers to signal, so that each rank hears once. Intel's mpirun is a script around the real one.
std::vector<int> outermost_launchers(const Processes& tree, const Processes& launchers, int signal) {
  const auto passes_on = [&](const ProcessStatus& process) {
    return is_launcher(process) && handles(process, signal);
  };
  std::vector<int> outermost;
  for (const ProcessStatus& launcher : launchers) {
    if (passes_on(launcher) && !has_ancestor(tree, launcher, passes_on)) outermost.push_back(launcher.pid);
  }
  return outermost;
}

}  // namespace

Processes step_processes(const Processes& tree) {
  if (std::none_of(tree.begin(), tree.end(), is_srun)) return {};
  const std::string mark = std::string(slot_variable) + "=" + slot_mark();
  std::set<int> inside;
  for (const ProcessStatus& process : tree) inside.insert(process.pid);
  Processes steps;
  for (const int pid : process_ids()) {
    if (inside.contains(pid)) continue;
    if (const auto own = Variables::of_process(pid); !own.has(mark) || !own.get(step_nodes)) continue;
    if (auto process = status_of(pid)) steps.push_back(std::move(*process));
  }
  return steps;
}

std::vector<int> recipients_of_warning(const Processes& tree, const Processes& steps, int signal) {
  Roles roles(tree, steps);
  std::vector<int> recipients;
  // Only a launcher reaches other nodes. If it cannot be used, no rank hears, since a checkpoint needs all.
  if (!roles.spans_nodes) {
    roles.others.insert(roles.others.end(), roles.ranks.begin(), roles.ranks.end());
  } else if (ranks_handle(roles.ranks, signal)) {
    recipients = outermost_launchers(tree, roles.launchers, signal);
  }
  for (const ProcessStatus& process : roles.others) {
    if (handles(process, signal)) recipients.push_back(process.pid);
  }
  return recipients;
}

std::vector<int> recipients_of_term(const Processes& tree, bool slurm_ends_steps) {
  const Roles roles(tree, {});
  // Unless Slurm ends the ranks on other nodes, only mpirun can, and it then signals those here too.
  const bool through_mpirun = roles.spans_nodes && !slurm_ends_steps;
  std::vector<int> recipients;
  for (const ProcessStatus& launcher : roles.launchers) {
    if (is_srun(launcher) ? !slurm_ends_steps : through_mpirun || roles.ranks.empty())
      recipients.push_back(launcher.pid);
  }
  for (const ProcessStatus& process : through_mpirun ? Processes() : roles.ranks)
    recipients.push_back(process.pid);
  for (const ProcessStatus& process : roles.others) recipients.push_back(process.pid);
  return recipients;
}

}  // namespace stint::job
