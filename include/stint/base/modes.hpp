#pragma once

#include <string>
#include <string_view>

// A umask for one folder. The process's own umask must stay as it is, since tasks and their outputs inherit
// it.
namespace stint {

/// From now on, nothing that this process creates below `root` may be written by more people than `root` may.
/// Call it before any thread starts to create files.
void limit_modes_below(const std::string& root);
/// The mode to create `path` with. The functions of files.hpp apply it themselves.
unsigned mode_for(std::string_view path, unsigned wanted = 0666);
/// Applies that limit to an open file that Slurm or a library has created.
void limit_mode(int descriptor, std::string_view path);

}  // namespace stint
