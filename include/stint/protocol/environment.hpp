#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stint/base/hash.hpp"

namespace stint::protocol {

/// This process's NAME=VALUE entries, less the variables of a Slurm job that it runs in.
/// Slurm's user configuration, such as `SLURM_CONF`, is kept.
std::vector<std::string> task_environment();
/// Of those, less the ones that a shell changes from one command to the next.
Digest digest_of_environment();
/// Whether a variable only describes the login or the job, so that no result depends on it.
bool describes_session(std::string_view variable);

}  // namespace stint::protocol
