#pragma once

#include <memory>
#include <span>
#include <unordered_map>

#include "stint/expr/syntax.hpp"

namespace stint::expr {

class ListIndex;

/// Whether two values are copies of one value. Values never change, so copies are equal however large they
/// are. It takes constant time, and may be false for values that are equal.
bool is_copy_of(const Value& first, const Value& second);

/// Remembers the last operands and the last result of each part of an expression. When a loop gives a part
/// the same long list again and again, the list is gone through only once.
class Memo {
 public:
  struct Entry {
    bool has(std::span<const Value> given) const;

    List operands;
    Value result;
    /// For `in`, and for a comprehension that filters on equality. It is built at the second use of a list,
    /// and stays null if the list cannot be indexed.
    std::shared_ptr<const ListIndex> index;
    bool has_tried_index = false;
  };

  Entry& of(const Node& part) { return entries_[&part]; }
  void clear() { entries_.clear(); }

 private:
  std::unordered_map<const Node*, Entry> entries_;
};

}  // namespace stint::expr
