#pragma once

#include "stint/expr/evaluate.hpp"

// Positions count items in a list and characters in text, from the end if they are negative.
namespace stint::expr {

/// `target[key]`, for the index node that gave these values.
Value item_of(const Value& target, const Value& key, const Node& index);
/// `parts` has a value for each child of the slice node.
Value slice_of(const List& parts, const Node& slice);

}  // namespace stint::expr
