#pragma once

#include "launcher.hpp"
#include "slot.hpp"

namespace stint::job {

/// Runs one attempt, from waiting for its inputs to its record. The task's failures are in the record.
protocol::Ended run_attempt(Slot& slot, Launcher& launcher, const protocol::TaskSpec& task);

}  // namespace stint::job
