#pragma once

#include <string>

#include "stint/protocol/job.hpp"

namespace stint::job {

/// The whole life of a worker: `stint __job STATE_ROOT TOKEN ELEMENT`. It takes over the process's
/// signals, descriptors and current folder, so the process must have one thread and exit afterwards.
/// Returns 0 if all went well or there was nothing to do, else non-zero: a lone script's own status.
int run(const std::string& state_root, protocol::JobKey key);

/// This process's node, counted from 0 among those of its job.
int own_node();
/// The nodes of the job that this process runs in. Zero outside one.
int nodes_of_own_job();

}  // namespace stint::job
