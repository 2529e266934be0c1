// Numbers as spreadsheets show them. A cell keeps its spelling, and acts as its number where one is needed.
#include <fmt/core.h>

#include "rows.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"

namespace stint::data {
namespace {

/// Whether it may be a number with a decimal or thousands mark, which countries write differently.
bool has_marks(std::string_view cell) {
  return cell.find_first_not_of("0123456789") != std::string_view::npos &&
         cell.find_first_not_of("0123456789+-eE.,\u00a0\u202f\u2212") == std::string_view::npos;
}

}  // namespace

std::optional<std::string> respell(std::string_view cell, char decimal_mark) {
  std::string plain;
  const auto accept = [&](std::string_view mark, std::string_view spelling = "") {
    if (!cell.starts_with(mark)) return false;
    cell.remove_prefix(mark.size());
    plain += spelling;
    return true;
  };
  const auto take_digits = [&] {
    const std::string_view digits(cell.begin(), std::find_if_not(cell.begin(), cell.end(), is_digit));
    accept(digits, digits);
    return digits;
  };
  if (!accept("-", "-") && !accept("+", "+")) accept("\u2212", "-");
  const std::string_view first = take_digits();
  while (accept(decimal_mark == ',' ? "." : ",") || accept("\u00a0") || accept("\u202f")) {
    if (first.empty() || first[0] == '0' || first.size() > 3 || take_digits().size() != 3)
      return std::nullopt;
  }
  accept({&decimal_mark, 1}, ".");
  return parse_number(plain += cell) ? std::optional(plain) : std::nullopt;
}

void DecimalMarks::learn(std::string_view cell) {
  if (!has_marks(cell)) return;
  const bool fits_point = respell(cell, '.').has_value();
  const bool fits_comma = respell(cell, ',').has_value();
  has_points |= fits_point && !fits_comma;
  has_commas |= fits_comma && contains(cell, ",") && (!fits_point || separator == ';');
}

std::optional<double> DecimalMarks::likely_number(std::string_view cell) const {
  const std::string plain = respell(cell, given.value_or(has_commas && !has_points ? ',' : '.')).value_or("");
  return parse_number(plain.empty() ? respell(cell, ',').value_or(std::string(cell)) : plain);
}

Value DecimalMarks::read(Input& input, std::string_view row, std::string_view cell) {
  if (!has_marks(cell)) return input.scalar(row, cell);
  const auto with_point = respell(cell, '.');
  const auto with_comma = respell(cell, ',');
  // With commas or tabs between cells, `1,2` is often a list, so it does not show a decimal comma.
  const bool expects_commas = given || separator == ';' || separator == '\n';
  const bool fits_both = !given && with_point && with_comma && with_point != with_comma;
  const bool is_settled =
      contains(cell, ",") ? has_commas && !has_points : !has_commas || (has_points && !expects_commas);
  if (fits_both && !is_settled) {
    if (two_readings.why_missing().empty()) {
      two_readings = Value::missing(
          fmt::format("`{}` has a number whose mark may be for decimals or for thousands", input.name),
          "read it with `{decimal: '.'}` or `{decimal: ','}`");
    }
    return Value::cell_read_as(std::string(cell), two_readings).on_line(input.line_of(row));
  }
  const char mark = given.value_or(!with_point || (fits_both && contains(cell, ",")) ? ',' : '.');
  const auto& plain = mark == '.' ? with_point : with_comma;
  if (!plain || plain == cell) return input.scalar(row, cell);
  const auto form = mark == '.' || expects_commas ? Value::Form::local_number : Value::Form::cell;
  return input.shared(
      Value::cell_read_as(std::string(cell), Value::number(*parse_number(*plain), *plain), form));
}

}  // namespace stint::data
