#pragma once

#include <string>
#include <vector>

#include "stint/protocol/layout.hpp"

namespace stint::runner {

/// Creates the state folder, or closes it, so that only those who can read the workflow and the parameter
/// files can read it, and only those who can change the workflow can change what its jobs run. It never opens
/// a folder. Returns whether readers were shut out of an existing one. Throws Error if that is not in this
/// user's power.
bool restrict_state_folder(const protocol::Layout& layout, const std::string& workflow_path,
                           const std::vector<std::string>& parameter_files);

}  // namespace stint::runner
