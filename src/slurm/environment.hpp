#pragma once

#include <string>
#include <vector>

#include "stint/base/hash.hpp"

// What the surroundings of this process mean to Slurm's programs.
namespace stint::slurm {

/// NAME=VALUE entries for `program`, less those that would change what it does or prints.
std::vector<std::string> command_environment(const std::string& program);
/// Stands for the default cluster, and is the same on all its hosts. It comes from slurm.conf.
/// Where that cannot be read, it stands for this host alone.
Digest cluster_identity();

}  // namespace stint::slurm
