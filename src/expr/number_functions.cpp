#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "functions.hpp"
#include "operators.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/expr/readings.hpp"
#include "stint/expr/units.hpp"
#include "stint/expr/unordered.hpp"

namespace stint::expr {
namespace {

using Kind = Value::Kind;

Value nothing_in_empty_list(const Arguments& args) {
  return Value::missing(fmt::format("`{}` of an empty list has no value", args.call().function->name));
}

template <bool largest>
Value extreme(const Arguments& args) {
  const List items = flattened(args);
  if (items.empty()) return nothing_in_empty_list(args);
  require_ordered(items, args.call().span);
  // By the alphabet, the least of 9, 10 and NA would be 10.
  const auto is_amount = [](const Value& item) { return as_quantity(item).has_value(); };
  const auto odd = std::find_if_not(items.begin(), items.end(), is_amount);
  if (odd != items.end() && std::any_of(items.begin(), items.end(), is_amount)) {
    throw ExprError(args.call().span,
                    fmt::format("`{}` got {} among numbers", args.call().function->name, describe(*odd)),
                    "leave it out, as in `[x for x in list if x != 'NA']`");
  }
  const auto key = [&](std::size_t i) { return as_quantity(items[i]).value_or(items[i]); };
  std::size_t best = 0;
  for (std::size_t i = 1; i < items.size(); ++i) {
    if (less(key(largest ? best : i), key(largest ? i : best), args.call().span)) best = i;
  }
  return items[best];
}

Value total(const List& items, Span span) {
  Value result = Value::number(0);
  for (const Value& item : items) result = apply(Operator::add, result, item, span);
  return result;
}

Value mean(const Arguments& args) {
  const List items = flattened(args);
  if (items.empty()) return nothing_in_empty_list(args);
  return apply(Operator::divide, total(items, args.call().span),
               Value::number(static_cast<double>(items.size())), args.call().span);
}

/// Sizes round to whole MiB, and durations to whole seconds.
template <class Round>
Value rounded(const Arguments& args, Round round) {
  const Value value = args.quantity(0);
  const double unit = value.is(Kind::size) ? bytes_per_mib : 1;
  return make_quantity(value.kind(), round(value.amount() / unit) * unit);
}

Value round_to_digits(const Arguments& args) {
  const double scale = args.size() > 1 ? std::pow(10, args.number(1)) : 1;
  return rounded(args, [scale](double x) { return std::nearbyint(x * scale) / scale; });
}

Value clamp(const Arguments& args) {
  const Value value = args.quantity(0);
  const Value low = args.quantity(1);
  const Value high = args.quantity(2);
  const Value& raised = less(value, low, args.call().span) ? low : value;
  return less(high, raised, args.call().span) ? high : raised;
}

double to_number(const Arguments& args) {
  if (args[0].is(Kind::boolean)) return args[0].as_boolean() ? 1 : 0;
  if (const auto number = number_in_cell(args[0])) return *number;
  const auto parsed = args[0].is(Kind::text) ? parse_number(trim(args[0].as_text())) : std::nullopt;
  return parsed ? *parsed : args.number(0);
}

Value is_finite(const Arguments& args) {
  const bool is_word = args[0].is(Kind::text) && !as_quantity(args[0]);
  if (is_word) return Value::boolean(parse_number(args[0].as_text()).has_value());
  return Value::boolean(std::isfinite(args.quantity(0).amount()));
}

/// Reads a value as `mem` or `time` reads a literal.
template <Kind kind>
Value with_unit(const Arguments& args) {
  if (auto value = read_literal(args[0], kind)) return *value;
  args.refuse(0, describe(kind));
}

}  // namespace

std::vector<Function> number_functions() {
  using A = const Arguments&;
  return {
      Function{"min", 1, any_number, extreme<false>},
      Function{"max", 1, any_number, extreme<true>},
      Function{"sum", 1, any_number, [](A a) { return total(flattened(a), a.call().span); }},
      Function{"mean", 1, any_number, mean},
      Function{"ceil", 1, 1, [](A a) { return rounded(a, round_up); }},
      Function{"floor", 1, 1, [](A a) { return rounded(a, [](double x) { return -round_up(-x); }); }},
      Function{"round", 1, 2, round_to_digits},
      Function{"abs", 1, 1, [](A a) { return rounded(a, [](double x) { return std::abs(x); }); }},
      Function{"clamp", 3, 3, clamp},
      Function{"sqrt", 1, 1, [](A a) { return Value::number(std::sqrt(a.number(0))); }},
      Function{"log2", 1, 1, [](A a) { return Value::number(std::log2(a.number(0))); }},
      Function{"isfinite", 1, 1, is_finite},
      Function{"int", 1, 1, [](A a) { return Value::number(std::trunc(to_number(a))); }},
      Function{"float", 1, 1, [](A a) { return Value::number(to_number(a)); }},
      Function{"as_size", 1, 1, with_unit<Kind::size>},
      Function{"as_duration", 1, 1, with_unit<Kind::duration>},
  };
}

}  // namespace stint::expr
