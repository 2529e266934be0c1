#include "operators.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cell_words.hpp"
#include "habits.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/expr/readings.hpp"
#include "stint/expr/units.hpp"
#include "stint/expr/unordered.hpp"

namespace stint::expr {
namespace {

using Kind = Value::Kind;

std::optional<bool> as_boolean(const Value& value) {
  if (value.is(Kind::boolean)) return value.as_boolean();
  if (value.is(Kind::number) && (value.amount() == 0 || value.amount() == 1)) return value.amount() == 1;
  return spelled_truth(value);
}

bool is_numeric_cell(const Value& value) { return number_in_cell(value).has_value(); }

/// Two pieces of text are treated as text, unless both are cells that hold numbers.
bool both_act_as_text(const Value& left, const Value& right) {
  if (!left.is(Kind::text) || !right.is(Kind::text)) return false;
  const auto may_be_number = [](const Value& value) {
    return value.reading() != nullptr || is_numeric_cell(value);
  };
  return !may_be_number(left) || !may_be_number(right);
}

/// As "16G" and "4G" have, which must not be ordered by the alphabet.
bool have_like_units(const Value& left, const Value& right) {
  const auto first = as_quantity(left);
  const auto second = as_quantity(right);
  return first && second && first->kind() == second->kind();
}

std::string hint_for_operand(const Value& value, std::string_view symbol) {
  if (value.is(Kind::boolean)) return "turn a boolean into 0 or 1 with `int`";
  if (value.is(Kind::list)) {
    return symbol == "*" ? "write `[x * 2 for x in list]`, or reduce the list with `sum`, `max` or `len`"
                         : "reduce a list with `sum`, `max` or `len`";
  }
  if (!value.is(Kind::text)) return {};
  if (parse_number(value.as_text())) return "turn text into a number with `int` or `float`";
  if (std::string pointed = value.as_text(); value.is_cell() && contains(pointed, ",")) {
    pointed[pointed.find(',')] = '.';
    if (parse_number(pointed))
      return "its file does not show whether this comma is a decimal mark; if so, write `float(replace(x, "
             "',', '.'))`";
  }
  if (symbol == "/") return "a path is joined as in `folder + '/' + name`";
  return symbol == "+" || symbol == "%" ? std::string(hint_for_formatting) : std::string();
}

Value need_quantity(const Value& value, std::string_view symbol, Span span) {
  require_present(value, span);
  if (auto quantity = as_quantity(value)) return *quantity;
  throw ExprError(span, fmt::format("`{}` needs a number, but got {}", symbol, describe(value)),
                  hint_for_operand(value, symbol));
}

/// Zero is zero in any unit, which `sum([]) + 1G` and `size(path) > 0` rely on.
void unify_zero(Value& left, Value& right) {
  if (left.is(Kind::number) && left.amount() == 0) left = make_quantity(right.kind(), 0);
  if (right.is(Kind::number) && right.amount() == 0) right = make_quantity(left.kind(), 0);
}

/// Numbers are doubles, so `seed + i` would give every task the same seed.
void require_exact(const Value& value, Span span) {
  if (!value.is_cell() || value.as_text().find_first_not_of("-0123456789") != std::string::npos ||
      std::abs(parse_number(value.as_text()).value_or(0)) < first_inexact)
    return;
  throw ExprError(span, fmt::format("{} has too many digits for exact arithmetic", value.as_text()),
                  "pass it on as it is, or take its last digits, as in `int(seed[-9:])`");
}

Value arithmetic(Operator op, const Value& left, const Value& right, Span span) {
  Value first = need_quantity(left, symbol_of(op), span);
  Value second = need_quantity(right, symbol_of(op), span);
  if (op == Operator::add || op == Operator::subtract) unify_zero(first, second);
  if (op == Operator::add || op == Operator::subtract || op == Operator::remainder) {
    require_exact(left, span);
    require_exact(right, span);
  }
  const Kind kind = arithmetic_kind(op, first.kind(), second.kind(), span);
  const double a = first.amount();
  const double b = second.amount();
  if (op == Operator::add) return make_quantity(kind, a + b);
  if (op == Operator::subtract) return make_quantity(kind, a - b);
  if (op == Operator::multiply) return make_quantity(kind, a * b);
  if (op == Operator::power) return make_quantity(kind, std::pow(a, b));
  if (b == 0) throw ExprError(span, "this divides by zero");
  if (op == Operator::divide) return make_quantity(kind, a / b);
  return make_quantity(kind, op == Operator::floor_divide ? std::floor(a / b) : a - b * std::floor(a / b));
}

Value add(const Value& left, const Value& right, Span span) {
  if (both_act_as_text(left, right)) {
    if (left.as_text().size() + right.as_text().size() > longest_text) refuse_length(span);
    return Value::text(left.as_text() + right.as_text());
  }
  if (!left.is(Kind::list) && !right.is(Kind::list)) return arithmetic(Operator::add, left, right, span);
  const Value first = as_items(left);
  const Value second = as_items(right);
  if (!first.is(second.kind())) return arithmetic(Operator::add, left, right, span);
  if (first.as_list().size() + second.as_list().size() > longest_list) refuse_length(span);
  List joined = first.as_list();
  joined.insert(joined.end(), second.as_list().begin(), second.as_list().end());
  return Value::list(std::move(joined));
}

bool is_member(const Value& item, const Value& collection, Span span) {
  if (collection.is(Kind::list)) {
    const List& items = collection.as_list();
    return std::any_of(items.begin(), items.end(), [&](const Value& other) { return equal(item, other); });
  }
  const auto text = scalar_text(item);
  if (text && collection.is(Kind::text)) {
    const bool is_within = contains(collection.as_text(), *text);
    if (is_within && collection.as_text() != *text) refuse_only_line(collection, span);
    return is_within;
  }
  if (text && (collection.is(Kind::table) || collection.is(Kind::object))) {
    const Value field = field_of(collection, *text, span);
    return !field.is(Kind::missing) || field.is_unreadable();
  }
  throw ExprError(span, fmt::format("cannot look for {} in {}", describe(item), describe(collection)),
                  "`in` searches a list, a table's names or text");
}

}  // namespace

Value make_quantity(Kind kind, double amount) {
  if (kind == Kind::size) return Value::size(amount);
  return kind == Kind::duration ? Value::duration(amount) : Value::number(amount);
}

bool is_quantity(Kind kind) { return kind == Kind::number || kind == Kind::size || kind == Kind::duration; }

std::optional<Value> as_quantity(const Value& value) {
  if (is_quantity(value.kind())) return value;
  if (!value.is(Kind::text)) return std::nullopt;
  if (const auto number = number_in_cell(value)) return Value::number(*number);
  if (parse_number(value.as_text())) return std::nullopt;
  // sbatch's `DAYS-HOURS` is far more often a name or a month, such as `101-25`.
  if (contains(value.as_text(), "-") && !contains(value.as_text(), ":")) return std::nullopt;
  if (const auto duration = parse_duration(value.as_text())) return Value::duration(duration->count());
  if (const auto bytes = parse_size(value.as_text())) return Value::size(*bytes);
  return std::nullopt;
}

Kind arithmetic_kind(Operator op, Kind left, Kind right, Span span) {
  if (op == Operator::add || op == Operator::subtract || op == Operator::remainder) {
    if (left == right) return left;
  } else if (op == Operator::power) {
    if (left == Kind::number && right == Kind::number) return left;
  } else if (right == Kind::number) {
    return left;
  } else if (op == Operator::multiply ? left == Kind::number : left == right) {
    return op == Operator::multiply ? right : Kind::number;
  }
  const bool lacks_unit = left == Kind::number || right == Kind::number;
  throw ExprError(
      span, fmt::format("`{}` cannot combine {} with {}", symbol_of(op), describe(left), describe(right)),
      lacks_unit ? "give the number a unit by multiplying, as in `n * 1M` or `n * 1min`"
                 : std::string(hint_for_plain_number));
}

void require_comparable(Kind left, Kind right, Span span) {
  if (left == right) return;
  throw ExprError(span, fmt::format("cannot compare {} with {}", describe(left), describe(right)),
                  "give both sides the same kind of unit, as in `n * 1M > 4G`");
}

Value apply(Operator op, const Value& left, const Value& right, Span span) {
  switch (op) {
    case Operator::add: return add(left, right, span);
    case Operator::subtract:
    case Operator::multiply:
    case Operator::divide:
    case Operator::floor_divide:
    case Operator::remainder:
    case Operator::power: break;
    case Operator::equal: return Value::boolean(equal(left, right));
    case Operator::not_equal: return Value::boolean(!equal(left, right));
    case Operator::less: return Value::boolean(less(left, right, span));
    case Operator::greater: return Value::boolean(less(right, left, span));
    case Operator::less_equal: return Value::boolean(!less(right, left, span));
    case Operator::greater_equal: return Value::boolean(!less(left, right, span));
    case Operator::in: return Value::boolean(is_member(left, right, span));
    case Operator::not_in: return Value::boolean(!is_member(left, right, span));
  }
  return arithmetic(op, left, right, span);
}

std::string text_of(const Value& value, Span span) {
  require_present(value, span);
  if (auto text = scalar_text(value)) return std::move(*text);
  throw ExprError(span,
                  fmt::format("{} cannot be written as text: {}", describe(value.kind()), describe(value)),
                  value.is(Value::Kind::list) ? "write `join(list, \",\")`"
                                              : "name one of its fields, or pass it as `json_file(value)`");
}

bool truth_of(const Value& value, Span span) {
  require_present(value, span);
  if (is_quoted_denial(value)) {
    throw ExprError(span, fmt::format("the text {} is neither true nor false", describe(value)),
                    "write `false` without quotes; to ask whether a text is empty, write `x != ''`");
  }
  if (const auto truth = as_boolean(value)) return *truth;
  if (is_unordered(value) && !spells_infinity(value)) {
    throw ExprError(span,
                    fmt::format("{} is neither true nor false", value.is_cell() ? describe(value) : "NaN"),
                    "correct the value, or count it as false with `x == true`, or as true with `x != false`");
  }
  // `3.400` is not zero in either of its readings.
  if (value.reading() != nullptr && !value.reading()->is(Kind::number)) return true;
  if (is_quantity(value.kind()) || is_numeric_cell(value)) return as_quantity(value)->amount() != 0;
  if (value.is(Kind::text)) return !value.as_text().empty();
  if (value.is(Kind::list)) return !value.as_list().empty();
  return !value.is(Kind::table) || value.as_table().size() > 0;
}

bool equal(const Value& left, const Value& right) {
  if (left.is_unreadable() || right.is_unreadable())
    throw TwoReadings({}, left.is_unreadable() ? left : right);
  if (left.is(Kind::text) && right.is(Kind::text)) return left.as_text() == right.as_text();
  if (left.is(Kind::boolean) || right.is(Kind::boolean)) return as_boolean(left) == as_boolean(right);
  if (left.is(Kind::list) && right.is(Kind::list)) {
    return std::equal(left.as_list().begin(), left.as_list().end(), right.as_list().begin(),
                      right.as_list().end(), equal);
  }
  auto first = as_quantity(left);
  auto second = as_quantity(right);
  if (!first || !second)
    return left.kind() == right.kind() && digest_by_amount(left) == digest_by_amount(right);
  unify_zero(*first, *second);
  return first->kind() == second->kind() && first->amount() == second->amount();
}

bool less(const Value& left, const Value& right, Span span) {
  if (both_act_as_text(left, right) && !have_like_units(left, right)) return left.as_text() < right.as_text();
  // Otherwise `clamp` and `max` would turn a NaN into a plausible request.
  for (const Value* side : {&left, &right}) {
    if (is_unordered(*side)) throw Unordered(span, *side);
  }
  Value first = need_quantity(left, "<", span);
  Value second = need_quantity(right, "<", span);
  unify_zero(first, second);
  require_comparable(first.kind(), second.kind(), span);
  return first.amount() < second.amount();
}

void refuse_length(Span span) {
  throw ExprError(
      span, "this value would be too large",
      fmt::format("a list may hold {} items, and text {}", longest_list, format_size(longest_text)));
}

}  // namespace stint::expr
