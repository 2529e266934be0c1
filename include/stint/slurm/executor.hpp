#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/protocol/executor.hpp"
#include "stint/protocol/layout.hpp"
#include "stint/slurm/commands.hpp"
#include "stint/slurm/shared_poll_folder.hpp"

namespace stint::slurm {

struct Options {
  Duration queue_check_interval{30};
  double submit_rate = 2;  ///< sbatch calls a second, after a first burst.
  Duration command_timeout{150};
  bool use_mem_per_cpu = false;
  protocol::Layout layout{""};
  std::string batch_script;  ///< Absolute. Its arguments are `binary`, the state folder and the token.
  std::string binary;
  std::string folder;  ///< The workflow's folder, where jobs start. Absolute.
  std::uint64_t seed = 0;
  int calls_per_minute =
      0;                 ///< For all commands of all executors that share the poll folder. Zero for no limit.
  std::string clusters;  ///< As in `SLURM_CLUSTERS`: where jobs go whose request does not say.
};

/// It touches no clock, process or file except through `commands` and `poll_folder`, which must outlive it.
std::unique_ptr<protocol::Executor> make_executor(Options options, Commands& commands,
                                                  SharedPollFolder& poll_folder);

/// What sbatch is given for a request, such as `--mem=801M`, with the request's `sbatch_args` last.
/// If those ask for memory, `mem` is given in their form and in their place.
std::vector<std::string> resource_arguments(const Request& request, bool use_mem_per_cpu);

/// Why this may not be an entry of `sbatch_args`. Nothing if it may.
std::optional<std::string> refuse_sbatch_argument(std::string_view argument);

/// The variables of this process that would give a plain sbatch job GPUs or another cluster, and not ours.
std::vector<std::string> ignored_sbatch_variables();

}  // namespace stint::slurm
