#pragma once

#include <vector>

#include "stint/job/process.hpp"

// Which of a task's processes to signal, so that each program hears once. srun, mpirun and Apptainer pass
// signals on, even to programs that would die of them.
namespace stint::job {

using Processes = std::vector<ProcessStatus>;

/// The ranks that srun has started on this node for this job, and their children. They are outside its tree.
Processes step_processes(const Processes& tree);

/// For SIGUSR1 or SIGUSR2, of which a process with no handler would die.
std::vector<int> recipients_of_warning(const Processes& tree, const Processes& steps, int signal);
/// For SIGTERM. srun and mpirun answer it by killing their ranks, so they get it only if nothing else would
/// end those.
std::vector<int> recipients_of_term(const Processes& tree, bool slurm_ends_steps);

}  // namespace stint::job
