#include "sheet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "stint/base/error.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/data/read.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using expr::Value;

std::string text_of(const Value& value) {
  if (value.is(Value::Kind::missing)) return std::string(value.spelling());
  const bool is_amount = value.is(Value::Kind::size) || value.is(Value::Kind::duration);
  const auto text = is_amount ? std::nullopt : expr::scalar_text(value);
  return text ? *text : data::to_json(value, true);
}

/// As C and Python print the numbers that are not finite.
std::optional<double> non_finite_number(std::string_view text) {
  const std::string name = to_lower(text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0));
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (name != "inf" && name != "infinity") return std::nullopt;
  return std::copysign(std::numeric_limits<double>::infinity(), text.starts_with('-') ? -1 : 1);
}

std::optional<double> number_in(const Value& value) {
  auto number = value.is(Value::Kind::number) ? value.amount() : parse_number(text_of(value));
  if (!number) number = non_finite_number(text_of(value));
  return number && !std::isnan(*number) ? number : std::nullopt;
}

std::string csv_cell(std::string text, bool is_number) {
  // A `'` before these would make pandas and R take the whole column for text.
  if (const auto number = non_finite_number(text); number && contains("+-", text.substr(0, 1)))
    return std::isnan(*number) ? "NaN" : *number < 0 ? "-inf" : "inf";
  // pandas and R end the cell there.
  for (std::size_t at = text.find('\0'); at != std::string::npos; at = text.find('\0', at))
    text.replace(at, 1, "\uFFFD");
  // A spreadsheet would run such a text as a formula, even in quotes or after blanks.
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (!is_number && first != std::string::npos &&
      (contains("=+-@", text.substr(first, 1)) || contains("\t\r", text.substr(0, 1))))
    text.insert(0, "'");
  // Some readers also split at `;` and tabs, or end a line at `#`.
  if (text.find_first_of(",;\"\t\r\n#") == std::string::npos && trim(text) == text) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace

const Value& Sheet::cell(const expr::List& row, std::size_t column) {
  static const Value none{};
  return column < row.size() ? row[column] : none;
}

void Sheet::add_column(int group, const std::string& name) {
  if (positions_.emplace(name, columns_.size()).second) columns_.push_back({name, group});
}

void Sheet::set(int group, std::string_view prefix, const std::string& name, const Value& value) {
  if (value.is(Value::Kind::table)) {
    for (const auto& [field, inner] : value.as_table())
      set(group, prefix, name.empty() ? field : fmt::format("{}.{}", name, field), inner);
    return;
  }
  add_column(group, name);
  const std::size_t column = positions_.at(name);
  expr::List& row = rows_.back();
  if (columns_[column].group != group) {
    if (text_of(cell(row, column)) != text_of(value))
      set(group, prefix, fmt::format("{}.{}", prefix, name), value);
    return;
  }
  row.resize(std::max(row.size(), column + 1));
  row[column] = value;
}

void Sheet::sort_by(std::string_view field) {
  const bool is_descending = field.starts_with('-');
  const std::string name(field.substr(is_descending ? 1 : 0));
  const auto found = positions_.find(name);
  if (found == positions_.end()) {
    std::vector<std::string> names;
    for (const std::size_t column : shown_columns()) names.push_back(columns_[column].name);
    throw Error(fmt::format("there is no field `{}` to sort by", printable(name)),
                suggest(name, names, "there are"));
  }
  // Numbers, then texts, then what is missing or NaN.
  const auto key_of = [&](const expr::List& row) {
    const Value& value = cell(row, found->second);
    const auto number = number_in(value);
    std::string text = number || value.is(Value::Kind::number) ? "" : text_of(value);
    if (non_finite_number(text)) text.clear();
    return std::tuple(number ? 0 : text.empty() ? 2 : 1, number.value_or(0), std::move(text));
  };
  std::stable_sort(rows_.begin(), rows_.end(), [&](const expr::List& a, const expr::List& b) {
    const auto first = key_of(a);
    const auto second = key_of(b);
    return is_descending && std::get<0>(first) == std::get<0>(second) ? second < first : first < second;
  });
}

void Sheet::drop_constant(int group) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].is_dropped |=
        columns_[i].group == group && std::ranges::all_of(rows_, [&](const expr::List& row) {
          return text_of(cell(row, i)) == text_of(cell(rows_.front(), i));
        });
  }
}

void Sheet::drop_empty() {
  for (std::size_t i = 0; i < columns_.size(); ++i)
    columns_[i].is_dropped |=
        std::ranges::all_of(rows_, [&](const expr::List& row) { return text_of(cell(row, i)).empty(); });
}

std::vector<std::size_t> Sheet::shown_columns() const {
  std::vector<std::size_t> shown;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (!columns_[i].is_dropped) shown.push_back(i);
  }
  std::ranges::stable_sort(shown, {}, [&](std::size_t column) { return columns_[column].group; });
  return shown;
}

std::string Sheet::as_table() const {
  constexpr std::size_t widest = 60;
  const std::vector<std::size_t> shown = shown_columns();
  std::vector<std::vector<std::string>> lines(1);
  for (const std::size_t column : shown)
    lines.front().push_back(paint(Style::bold, printable(columns_[column].name, widest)));
  for (const expr::List& row : rows_) {
    lines.emplace_back();
    for (const std::size_t column : shown)
      lines.back().push_back(printable(text_of(cell(row, column)), widest));
  }
  return tabulate(lines);
}

std::string Sheet::as_csv() const {
  const std::vector<std::size_t> shown = shown_columns();
  std::vector<std::string> cells;
  for (const std::size_t column : shown) cells.push_back(csv_cell(columns_[column].name, false));
  std::string text = join(cells, ",") + '\n';
  for (const expr::List& row : rows_) {
    cells.clear();
    for (const std::size_t column : shown)
      cells.push_back(csv_cell(text_of(cell(row, column)), number_in(cell(row, column)).has_value()));
    text += join(cells, ",") + '\n';
  }
  return text;
}

Value Sheet::as_json() const {
  const std::vector<std::size_t> shown = shown_columns();
  expr::List objects;
  for (const expr::List& row : rows_) {
    expr::Table fields;
    for (const std::size_t column : shown) fields.set(columns_[column].name, cell(row, column));
    objects.push_back(Value::table(std::move(fields)));
  }
  return Value::list(std::move(objects));
}

}  // namespace stint::cli
