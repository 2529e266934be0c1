#pragma once

#include <string>
#include <vector>

namespace stint::job {

/// Bash that loads these modules as a task's setup does. It also defines `stint_fail MESSAGE`, which writes
/// to the file `complaint` and exits. Throws Error for a name that cannot be a module's.
std::string module_commands(const std::vector<std::string>& names, const std::string& complaint);

}  // namespace stint::job
