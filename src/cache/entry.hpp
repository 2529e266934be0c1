#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stint/base/long_hash.hpp"

namespace stint::cache {

/// One thing in an entry. The bytes of a file or a result are in the file that is named by its position.
struct Item {
  enum class Kind : char { folder = 'd', file = 'f', link = 'l', result = 'r' };

  Kind kind = Kind::file;
  std::size_t output = 0;
  std::string name;  ///< Its path within the output. Empty for the output itself.
  unsigned mode = 0;
  LongDigest digest;
  std::string target;  ///< Of a link.
};

/// `name` is the entry's, less its user, so that an index serves under no other.
std::string encode_index(const std::vector<Item>& items, std::string_view name);
/// Nothing unless it is whole, has each of so many outputs, and can be restored without leaving them.
std::optional<std::vector<Item>> decode_index(std::string_view bytes, std::string_view name,
                                              std::size_t outputs);

/// Whether a link at this path within an output leads to another place in it.
bool stays_inside(std::string_view name, std::string_view target);

}  // namespace stint::cache
