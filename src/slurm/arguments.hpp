#pragma once

#include <string>
#include <vector>

#include "stint/slurm/executor.hpp"

namespace stint::slurm {

std::vector<std::string> sbatch_command(const protocol::Submission& submission, const Options& options);
/// Slurm expands no `%a` in a path with a backslash, so an array's elements would share one log.
bool allows_array_logs(const protocol::Layout& layout);
/// The one cluster that the request's `sbatch_args` name. Empty if they name none or several.
std::string requested_cluster(const Request& request);

/// With the memory, partition, account, QOS and constraint that `sbatch_args` gives.
Request as_understood(Request request);

}  // namespace stint::slurm
