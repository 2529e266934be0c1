#pragma once

#include <string>
#include <string_view>

// An output is renamed, and not deleted, to make way. It stays in its folder, so that no byte is copied, and
// gets a hidden name, so that no pattern finds it.
namespace stint {

enum class Aside {
  old,        ///< The last good output. It is deleted once its successor is complete.
  failed,     ///< What a failed attempt left. It is deleted at the next success, or by `clean`.
  kept,       ///< Not, or no longer, what stint made. It is never deleted.
  restoring,  ///< A copy from the cache, until it has been checked and can take the place of the output.
};

/// Where the `old` or `failed` form of a path is.
std::string aside_path(std::string_view path, Aside why);
/// Whether the last part of this path is such a name.
bool is_aside(std::string_view path, Aside why);
/// Returns the new path. It replaces an earlier `old` or `failed` one, but never a `kept` one.
/// Throws SystemError.
std::string set_aside(const std::string& path, Aside why);

/// A sentence for the user.
std::string describe_aside(std::string_view path, std::string_view new_path, Aside why);

}  // namespace stint
