#include "stint/expr/unordered.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cell_words.hpp"
#include "operators.hpp"

namespace stint::expr {

bool is_unordered(const Value& value) {
  return is_quantity(value.kind()) ? std::isnan(value.amount())
                                   : spells_no_value(value) || spells_infinity(value);
}

Unordered::Unordered(Span where, const Value& compared, std::string_view place)
    : ExprError(where,
                fmt::format("cannot compare {}, which is {}", compared.is_cell() ? describe(compared) : "NaN",
                            place.empty() ? "not a number" : place),
                "test for it with `isfinite`, as in `[t for t in train if isfinite(t.loss)]`"),
      value(compared) {}

void require_ordered(const List& values, Span span) {
  const auto odd = std::find_if(values.begin(), values.end(), is_unordered);
  if (odd == values.end() || values.size() == 1) return;
  // Among names, `Nan` is a name.
  if (std::all_of(values.begin(), values.end(),
                  [](const Value& value) { return as_quantity(value) || is_unordered(value); }))
    throw Unordered(span, *odd);
}

}  // namespace stint::expr
