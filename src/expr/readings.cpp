#include "stint/expr/readings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "stint/base/text.hpp"
#include "stint/base/units.hpp"

namespace stint::expr {

TwoReadings::TwoReadings(Span where, const Value& value)
    : ExprError(where,
                fmt::format("{}: `{}` on line {}", value.reading()->why_missing(),
                            printable(value.spelling(), 60), value.line()),
                std::string(value.reading()->hint_for_missing())) {}

void require_readable(const Value& value, Span span) {
  if (value.is_unreadable()) throw TwoReadings(span, value);
  if (value.is(Value::Kind::list)) {
    for (const Value& item : value.as_list()) require_readable(item, span);
  } else if (value.is(Value::Kind::table)) {
    for (const auto& field : value.as_table()) require_readable(field.second, span);
  } else if (value.is(Value::Kind::object)) {
    require_readable(value.as_object().contents(), span);
  }
}

std::optional<double> number_in_cell(const Value& value) {
  if (!value.is_cell()) return std::nullopt;
  const Value* reading = value.reading();
  if (reading == nullptr) return parse_number(value.as_text());
  if (reading->is(Value::Kind::number)) return reading->amount();
  throw TwoReadings({}, value);
}

bool has_unreadable_name(const Table::FieldView& field) {
  return field.second.is_unreadable() && contains(field.first, replacement_character);
}

Value as_items(const Value& value) {
  return value.form() == Value::Form::only_line ? Value::list({Value::cell(value.as_text())}) : value;
}

void refuse_only_line(const Value& value, Span span) {
  if (value.form() != Value::Form::only_line) return;
  throw ExprError(
      span, fmt::format("{} is a file's only line, so it may be text or a list of one", describe(value)),
      "write `str(x)` for the text, or `flatten(x)` for the list of lines");
}

bool is_json_number(std::string_view text) {
  const auto accept = [&](std::string_view characters, std::size_t most) {
    const std::size_t count = std::min({text.find_first_not_of(characters), text.size(), most});
    text.remove_prefix(count);
    return count > 0;
  };
  const auto accept_digits = [&] { return accept("0123456789", text.size()); };
  accept("-", 1);
  if (!accept("0", 1) && !accept_digits()) return false;
  if (accept(".", 1) && !accept_digits()) return false;
  if (accept("eE", 1)) {
    accept("+-", 1);
    if (!accept_digits()) return false;
  }
  return text.empty();
}

}  // namespace stint::expr
