#pragma once

#include <string>

#include "stint/graph/ports.hpp"

namespace stint::controller {

/// Whether a script mentions `STINT_CLUSTER`, or a program that it names does. Only then is the cluster
/// worth its calls to Slurm. A Python module counts as named by `-m`.
bool mentions_cluster_file(std::string script, const std::string& folder, graph::Files& files);

}  // namespace stint::controller
