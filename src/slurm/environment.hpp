#pragma once

#include <string>
#include <vector>

#include "stint/base/hash.hpp"

// The environment variables and the slurm.conf that Slurm's programs read.
namespace stint::slurm {

/// NAME=VALUE entries for `program`, less those that would change what it does or prints.
std::vector<std::string> command_environment(const std::string& program);
/// Identifies the default cluster by its slurm.conf, so it is the same on all its hosts.
/// Where that cannot be read, it identifies this host alone.
Digest cluster_identity();

}  // namespace stint::slurm
