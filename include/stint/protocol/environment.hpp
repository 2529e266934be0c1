#pragma once

#include <string>
#include <vector>

namespace stint::protocol {

/// This process's NAME=VALUE entries, less the variables of a Slurm job that it runs in.
/// Slurm's user configuration, such as `SLURM_CONF`, is kept.
std::vector<std::string> task_environment();

}  // namespace stint::protocol
