#pragma once

#include <optional>
#include <string>

// A remade output is no more open to others than the old one was.
namespace stint::job {

/// Follows links. Nothing if there is no such path.
std::optional<unsigned> mode_of(const std::string& path);
/// As a umask: all permissions of the group, or of others, if a file with this mode hides from them.
unsigned withheld_by(unsigned mode);
/// Closes `path` as far as `earlier_mode` was closed, and each file in it as far as its namesake in
/// `earlier`, which may be empty.
void keep_as_private(const std::string& path, const std::string& earlier, unsigned earlier_mode);

}  // namespace stint::job
