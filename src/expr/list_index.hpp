#pragma once

#include <optional>
#include <vector>

#include "stint/expr/value.hpp"

namespace stint::expr {

/// Finds the items of a list whose key may equal a value, without going through the list.
class ListIndex {
 public:
  /// Call it in the order of the positions. False if such a key cannot be indexed, and then the index is
  /// useless.
  bool add(const Value& key, std::uint32_t position);
  /// Call it after the last `add`.
  void finish();

  /// The first position that was added, if any was.
  std::optional<std::uint32_t> first() const { return first_; }
  /// Sorted positions. Comparing the value with any other key gives false, and no error. Nothing if only
  /// comparing it with every key can tell.
  std::optional<std::vector<std::uint32_t>> candidates(const Value& value) const;

 private:
  std::vector<std::pair<Digest, std::uint32_t>> entries_;
  std::optional<std::uint32_t> first_;
  bool has_numbers_ = false;
  bool has_tables_ = false;
  bool has_ambiguous_cells_ = false;  ///< Comparing one of them with a number is an error.
};

}  // namespace stint::expr
