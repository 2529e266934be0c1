#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "stint/base/long_hash.hpp"

// The layout of a store:
//
//   stint-1/ab/RECIPE/KEY.entry.PATHS.USER/index    What the entry holds. Its files are named 0, 1, 2 and so
//   on. stint-1/ab/RECIPE/KEY.draft.RANDOM.USER/        One that is being written or removed.
//   stint-1/ab/RECIPE/KEY.lease.N                   Who is making it.
//   stint-1/ab/RECIPE/KEY.used                      When it was last restored by one who cannot write to it.
//
// Each user writes entries of their own, so none is ever in another's way.
namespace stint::cache {

/// A change to the layout, or to how keys are made, needs a new name.
inline constexpr std::string_view top_folder = "stint-1";
inline constexpr std::string_view index_name = "index";

/// Something in a recipe's folder.
struct Name {
  enum class Kind { entry, draft, lease, used };

  LongDigest key;
  Kind kind = Kind::entry;
  std::string rest;

  std::string text() const;
  /// Nothing for a name that stint does not give.
  static std::optional<Name> parse(std::string_view text);
};

/// Removes an entry or a draft, but no file in it that stint would not have put there. Returns whether it is
/// gone.
bool remove_entry(const std::string& path) noexcept;

}  // namespace stint::cache
