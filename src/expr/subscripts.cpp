#include "subscripts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "stint/base/text.hpp"
#include "stint/base/utf8.hpp"
#include "stint/expr/readings.hpp"

namespace stint::expr {
namespace {

using Kind = Value::Kind;

double whole_number(const Value& value, Span span) {
  const auto number = as_quantity(value);
  if (number && number->is(Value::Kind::number) && number->amount() == std::floor(number->amount()))
    return number->amount();
  throw ExprError(span, fmt::format("a position must be a whole number, but this is {}", describe(value)));
}

/// The positions that a slice picks.
struct Picks {
  std::ptrdiff_t first;
  std::ptrdiff_t step;
  std::size_t count;

  std::size_t operator[](std::size_t i) const {
    return static_cast<std::size_t>(first + static_cast<std::ptrdiff_t>(i) * step);
  }
};

Picks picks_of(const List& parts, const Node& slice, std::size_t size) {
  const auto length = static_cast<double>(size);
  const double given_step = parts.size() > 3 ? whole_number(parts[3], slice.children[3].span) : 1;
  if (given_step == 0) throw ExprError(slice.children[3].span, "the step of a slice cannot be zero");
  const double step = std::clamp(given_step, -length - 1, length + 1);
  const double lowest = step > 0 ? 0 : -1;
  const double highest = lowest + length;
  const auto bound = [&](std::size_t part, double unbounded) {
    if (parts[part].is(Kind::boolean)) return unbounded;
    const double position = whole_number(parts[part], slice.children[part].span);
    return std::clamp(position < 0 ? position + length : position, lowest, highest);
  };
  const double first = bound(1, step > 0 ? lowest : highest);
  const double last = bound(2, step > 0 ? highest : lowest);
  return {static_cast<std::ptrdiff_t>(first), static_cast<std::ptrdiff_t>(step),
          static_cast<std::size_t>(std::max(0.0, std::ceil((last - first) / step)))};
}

std::vector<std::string_view> characters_of(std::string_view text) {
  std::vector<std::string_view> characters;
  while (!text.empty()) text.remove_prefix(characters.emplace_back(first_character(text)).size());
  return characters;
}

}  // namespace

Value item_of(const Value& target, const Value& key, const Node& index) {
  const Span key_span = index.children[1].span;
  const bool is_text = target.is(Kind::text);
  if ((!is_text && !target.is(Kind::list)) || !as_quantity(key)) {
    const auto name = scalar_text(key);
    if (!name) throw ExprError(key_span, fmt::format("{} cannot name a field", describe(key.kind())));
    return field_of(target, *name, index.span);
  }
  refuse_only_line(target, index.span);
  const auto characters = characters_of(is_text ? std::string_view(target.as_text()) : "");
  const std::size_t size = is_text ? characters.size() : target.as_list().size();
  double position = whole_number(key, key_span);
  if (position < 0) position += static_cast<double>(size);
  if (position < 0 || position >= static_cast<double>(size)) {
    return Value::missing(
        fmt::format("{} has no item {}", is_text ? describe(target) : "a list of " + count_of(size, "item"),
                    describe(key)),
        "positions count from 0");
  }
  const auto at = static_cast<std::size_t>(position);
  return is_text ? Value::text(std::string(characters[at])) : target.as_list()[at];
}

Value slice_of(const List& parts, const Node& slice) {
  const Value& target = parts[0];
  refuse_only_line(target, slice.span);
  if (target.is(Kind::text)) {
    const auto characters = characters_of(target.as_text());
    const Picks picks = picks_of(parts, slice, characters.size());
    std::string text;
    for (std::size_t i = 0; i < picks.count; ++i) text += characters[picks[i]];
    return Value::text(std::move(text));
  }
  if (!target.is(Kind::list)) {
    throw ExprError(slice.span,
                    fmt::format("only a list or text can be sliced, but this is {}", describe(target)));
  }
  const Picks picks = picks_of(parts, slice, target.as_list().size());
  List items;
  items.reserve(picks.count);
  for (std::size_t i = 0; i < picks.count; ++i) items.push_back(target.as_list()[picks[i]]);
  return Value::list(std::move(items));
}

}  // namespace stint::expr
