#pragma once

#include <string>
#include <vector>

#include "scratch.hpp"
#include "stint/protocol/job.hpp"

// The bash code that comes before a task's script. It runs in the script's own shell, as it would in a batch
// script, so that the functions and limits that a module sets hold too. It runs without `-eu`, which the
// tools' own scripts seldom survive. If it fails, it says why in the scratch folder's complaint.
namespace stint::job {

// Tasks with the same `code_stem` share the code that their modules and conda give, in files whose names
// start with it. With an empty one, nothing is kept.

/// Pulls the image if it is not there, loads the modules, and becomes `apptainer exec` with these arguments.
std::string container_entry(const protocol::TaskSpec& task, const std::vector<std::string>& arguments,
                            const Scratch& scratch, const std::string& code_stem);
/// What the script's shell does first, inside the container if there is one. Empty if there is nothing to do.
std::string script_setup(const protocol::TaskSpec& task, const std::string& folder, const Scratch& scratch,
                         const std::string& code_stem);

}  // namespace stint::job
