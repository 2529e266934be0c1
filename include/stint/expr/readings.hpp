#pragma once

#include <optional>
#include <string_view>

#include "stint/expr/syntax.hpp"

// A value from a file may have two readings. It is then an error where it is used, and only there.
namespace stint::expr {

/// Takes the place of bytes that are not UTF-8.
inline constexpr std::string_view replacement_character = "\uFFFD";

/// An unreadable value was used, or a cell such as `3.400` was used as a number.
struct TwoReadings : ExprError {
  TwoReadings(Span where, const Value& value);
};

/// Throws TwoReadings if the value is unreadable, or holds one that is.
void require_readable(const Value& value, Span span);
/// The number that a cell stands for. Throws TwoReadings, with no span.
std::optional<double> number_in_cell(const Value& value);
/// Whether a field's name is unreadable. Its value then says why.
bool has_unreadable_name(const Table::FieldView& field);
/// The items of a list, or a file's only line as a list of one. Any other value stays as it is.
Value as_items(const Value& value);
/// Throws for a file's only line, which `len`, an index or a slice could take as a list or as text.
void refuse_only_line(const Value& value, Span span);
bool is_json_number(std::string_view text);

}  // namespace stint::expr
