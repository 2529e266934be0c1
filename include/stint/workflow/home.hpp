#pragma once

#include <string>

namespace stint::workflow {

/// A path with a leading `~` replaced by the home folder, as a shell would.
/// Throws Error for another user's `~name/`, for a leading `$NAME/`, and if there is no HOME.
std::string expand_home(std::string path);

}  // namespace stint::workflow
