#pragma once

#include <vector>

#include "stint/protocol/layout.hpp"

// The list of a user's runs in all projects: a small file for each, in $XDG_STATE_HOME/stint/runs.
namespace stint::runner {

/// Throws SystemError.
void register_run(const protocol::Layout& layout);
/// Those whose state is still there.
std::vector<protocol::Layout> registered_runs();

}  // namespace stint::runner
