#pragma once

#include <string>
#include <string_view>

#include "stint/base/error.hpp"

// File name patterns. `Disk::glob` finds their matches.
namespace stint::graph {

/// A path or pattern is ambiguous, or leads through a broken link.
struct PathError : Error {
  using Error::Error;
};

/// The folders that a pattern starts with, before any wildcard. Empty if there are none.
std::string_view fixed_folder_of(std::string_view pattern);

/// Whether it has a shell's `{a,b}`, which matches only itself here.
bool has_alternatives(std::string_view pattern);

/// Whether a pattern can match a path, or if that is a folder, something within it. Looks at no file.
bool can_match(std::string_view pattern, std::string_view path, bool is_folder);

/// Throws if this absolute path, which does not exist, leads through a broken link.
void refuse_broken_link(const std::string& path);

}  // namespace stint::graph
