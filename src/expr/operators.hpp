#pragma once

#include "stint/expr/evaluate.hpp"

namespace stint::expr {

inline constexpr std::string_view hint_for_plain_number =
    "divide by a unit to get a plain number, as in `x / 1G` or `t / 1h`";

Value make_quantity(Value::Kind kind, double amount);
bool is_quantity(Value::Kind kind);
/// The kind that arithmetic on two quantities gives. Throws if their units do not go together.
Value::Kind arithmetic_kind(Operator op, Value::Kind left, Value::Kind right, Span span);
/// Throws unless two quantities can be compared.
void require_comparable(Value::Kind left, Value::Kind right, Span span);

Value apply(Operator op, const Value& left, const Value& right, Span span);
/// Throws unless the value is a scalar.
std::string text_of(const Value& value, Span span);
bool truth_of(const Value& value, Span span);
bool equal(const Value& left, const Value& right);
bool less(const Value& left, const Value& right, Span span);
[[noreturn]] void refuse_length(Span span);

}  // namespace stint::expr
