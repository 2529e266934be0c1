// Numbers as spreadsheets show them. A cell changes only if its whole column reads as numbers that way.
#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "formats.hpp"
#include "rows.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"

namespace stint::data {
namespace {

constexpr std::string_view minus_sign = "\u2212";

/// The cell as a plain number, if it is one with this decimal mark.
std::optional<std::string> respell(std::string_view cell, char decimal_mark) {
  std::string plain;
  if (cell.starts_with(minus_sign)) {
    plain = "-";
    cell.remove_prefix(minus_sign.size());
  }
  const auto take_while = [&](auto belongs) {
    const auto count =
        static_cast<std::size_t>(std::find_if_not(cell.begin(), cell.end(), belongs) - cell.begin());
    plain += cell.substr(0, count);
    cell.remove_prefix(count);
    return count;
  };
  const auto skip_group_mark = [&] {
    for (const std::string_view mark : {decimal_mark == ',' ? "." : ",", "\u00a0", "\u202f"}) {
      if (!cell.starts_with(mark)) continue;
      cell.remove_prefix(mark.size());
      return true;
    }
    return false;
  };
  take_while([](char c) { return c == '-' || c == '+'; });
  const bool starts_with_zero = cell.starts_with('0');
  const std::size_t leading_digits = take_while(is_digit);
  while (skip_group_mark()) {
    if (starts_with_zero || leading_digits == 0 || leading_digits > 3 || take_while(is_digit) != 3)
      return std::nullopt;
  }
  if (cell.starts_with(decimal_mark)) {
    plain += '.';
    cell.remove_prefix(1);
  }
  plain += cell;
  return parse_number(plain) ? std::optional(plain) : std::nullopt;
}

/// `1,2` and `01,02` may be lanes and `0,4` GPUs, but hardly `0,5`, `0,25`, `1,05` or `1.234,5`.
bool is_surely_no_list(std::string_view cell) {
  if (cell.find_first_of(".eE\u00a0\u202f") != std::string_view::npos) return true;
  if (cell.starts_with("0,")) return cell.size() > 3 || cell == "0,5";
  return !cell.starts_with('0') && contains(cell, ",0") && !cell.ends_with(",0");
}

/// What the cells of one column have in common. Words, such as `NA`, do not count.
struct Column {
  bool fits_point = true;  ///< All read as numbers with a decimal point.
  bool fits_comma = true;
  bool has_comma = false;
  bool has_point = false;
  bool may_be_lists = true;   ///< Like `100,200`, which is as likely two numbers as one.
  bool has_fraction = false;  ///< Some cell shows that commas make no lists.
  const Row* first_with_point = nullptr;

  void add(const Row& row, std::string_view cell) {
    if (cell.find_first_not_of("0123456789+-eE.,\u00a0\u202f\u2212") != std::string_view::npos ||
        std::none_of(cell.begin(), cell.end(), is_digit) || std::all_of(cell.begin(), cell.end(), is_digit)) {
      return;
    }
    fits_point = fits_point && respell(cell, '.');
    fits_comma = fits_comma && respell(cell, ',');
    has_fraction = has_fraction || is_surely_no_list(cell);
    if (contains(cell, ",")) {
      has_comma = true;
      may_be_lists = may_be_lists && cell.find(',') == 3 && !contains(cell, ".");
    }
    if (contains(cell, ".") && !has_point) {
      has_point = true;
      first_with_point = &row;
    }
  }
};

}  // namespace

bool is_numeric(std::string_view cell) { return respell(cell, '.') || respell(cell, ','); }

void standardise_numbers(const SourceFile& source, std::span<Row> rows, char separator) {
  std::vector<Column> columns;
  for (const Row& row : rows) {
    if (columns.size() < row.cells.size()) columns.resize(row.cells.size());
    for (std::size_t i = 0; i < row.cells.size(); ++i) columns[i].add(row, row.cells[i]);
  }
  // Without semicolons, `1,2` is more often a list. A sheet of one column has no separator to tell by.
  const auto needs_commas = [separator](const Column& column) {
    return column.has_comma && column.fits_comma && !column.fits_point &&
           (separator == ';' || separator == '\n' || column.has_fraction);
  };
  const auto needs_points = [](const Column& column) { return column.fits_point && !column.fits_comma; };
  const bool some_need_commas = std::any_of(columns.begin(), columns.end(), needs_commas);
  const bool shows_points = !some_need_commas && std::any_of(columns.begin(), columns.end(), needs_points);
  const bool expects_commas = some_need_commas || (separator == ';' && !shows_points);
  const auto has_decimal_commas = [expects_commas](const Column& column) {
    return expects_commas && column.has_comma && column.fits_comma;
  };
  const bool shows_commas = std::any_of(columns.begin(), columns.end(), has_decimal_commas);
  const auto has_thousands_commas = [&](const Column& column) {
    return shows_points && !column.may_be_lists && (separator != ';' || !column.fits_comma);
  };

  std::vector<char> marks(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Column& column = columns[i];
    if (has_decimal_commas(column) || (shows_commas && column.fits_comma && !column.fits_point)) {
      marks[i] = ',';
    } else if (shows_commas && column.fits_comma && column.has_point) {
      const Row& row = *column.first_with_point;
      fail(source, row.written,
           fmt::format(
               "`{}` may have a decimal point or a thousands mark, since other cells have decimal commas",
               row.cells[i]),
           "save the sheet without thousands marks, and with one kind of decimal mark");
    } else if (column.fits_point && (!column.has_comma || has_thousands_commas(column))) {
      marks[i] = '.';
    }
  }
  for (Row& row : rows) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      if (marks[i] == '\0') continue;
      if (auto plain = respell(row.cells[i], marks[i])) row.cells[i] = std::move(*plain);
    }
  }
}

}  // namespace stint::data
