#pragma once

#include <memory>
#include <optional>
#include <string>

#include "stint/base/units.hpp"
#include "stint/protocol/executor.hpp"
#include "stint/protocol/layout.hpp"

namespace stint::local {

/// Starts one worker at a time on this machine, as `BINARY __job ...`.
/// A submission for each node goes through `batch_script`, and so through srun.
/// Workers outlive the executor, and a later one adopts them by their claims.
std::unique_ptr<protocol::Executor> make_executor(protocol::Layout layout, std::string binary,
                                                  std::string batch_script = {});

/// What this process may use, given its CPU affinity and its cgroup's limits. `most_cpus` is the site's.
protocol::Resources this_machine(std::optional<int> most_cpus = {});
/// The GPUs that it may hand out, as `CUDA_VISIBLE_DEVICES` names them.
std::vector<std::string> usable_gpus();
/// The same, from the output of `nvidia-smi -L`.
std::vector<std::string> gpus_in(std::string_view listing);

}  // namespace stint::local
