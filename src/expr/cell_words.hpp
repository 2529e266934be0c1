#pragma once

#include <optional>

#include "stint/expr/value.hpp"

// What the words that spreadsheets and programs write into cells stand for, in any letter case.
namespace stint::expr {

/// Nothing unless it is a cell with a word for true or false, or the text "true" or "false".
std::optional<bool> spelled_truth(const Value& value);
/// Whether it is quoted text such as "no". That reads as false, but like any text that is not empty would be
/// true.
bool is_quoted_denial(const Value& value);
/// Whether it is a cell such as `NA`.
bool spells_no_value(const Value& value);
bool spells_infinity(const Value& value);

}  // namespace stint::expr
