#pragma once

#include "stint/base/host.hpp"
#include "stint/store/store.hpp"

// How a run stands, for those who do not hold its lock. Nothing here changes a file or calls Slurm.
namespace stint::runner {

/// The lock's holder, unless it is on another host and has long been silent. This compares two hosts' clocks,
/// so the lock itself decides who may take it over.
std::optional<ProcessIdentity> live_controller(const protocol::Layout& layout);

/// Brings the snapshot of a run with no controller up to what its jobs have reported since.
void catch_up(store::Store& snapshot, const protocol::Layout& layout, const std::string& folder);

}  // namespace stint::runner
