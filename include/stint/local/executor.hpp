#pragma once

#include <memory>
#include <optional>
#include <string>

#include "stint/base/units.hpp"
#include "stint/protocol/executor.hpp"
#include "stint/protocol/layout.hpp"

namespace stint::local {

/// Runs each job at once on this machine, as `BINARY __job ...`. The caller does the rationing.
/// Jobs outlive the executor, and a later one adopts them by their claims.
std::unique_ptr<protocol::Executor> make_executor(protocol::Layout layout, std::string binary);

struct Machine {
  int cpus = 1;
  Mebibytes mem;
};

/// What this process may use, given its CPU affinity and its cgroup's limits. `most_cpus` is the site's.
Machine this_machine(std::optional<int> most_cpus = {});

}  // namespace stint::local
