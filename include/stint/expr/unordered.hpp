#pragma once

#include "stint/expr/syntax.hpp"

// Values that stand where a number should, and have no place in the order of numbers.
namespace stint::expr {

/// NaN, or a cell such as `nan`, `inf` or `NA`.
bool is_unordered(const Value& value);

/// Such a value was compared.
struct Unordered : ExprError {
  /// `place` is as in "item 3 of the list", or empty.
  Unordered(Span where, const Value& compared, std::string_view place = {});

  Value value;
};

/// Throws Unordered if such a value is among values that are otherwise numbers.
void require_ordered(const List& values, Span span);

}  // namespace stint::expr
