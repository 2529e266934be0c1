// Finds the table in a sheet: its header, and the rows that are data.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "formats.hpp"
#include "rows.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/data/read.hpp"

namespace stint::data {
namespace {

using expr::Value;

/// How many cells most rows fill, among those that fill several.
std::size_t usual_filled(std::span<const Row> rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const Row& row : rows) {
    if (row.filled() > 1) ++counts[row.filled()];
  }
  std::pair<std::size_t, std::size_t> best{0, 1};
  for (const auto& [filled, count] : counts) best = std::max(best, {count, filled});
  return best.second;
}

/// Whether the first row has a name where the next two have numbers.
bool names_numbers(std::span<const Row> rows) {
  for (std::size_t i = 0; i < rows[0].cells.size(); ++i) {
    const auto has_number = [i](const Row& row) { return i < row.cells.size() && is_numeric(row.cells[i]); };
    const std::string name = to_lower(rows[0].cells[i]);
    const bool is_gap = name.empty() || name == "na" || name == "n/a" || name == "nan" || name == "none" ||
                        name == "-" || name == "." || name == "?";
    const auto below = rows.subspan(1, std::min<std::size_t>(2, rows.size() - 1));
    if (!is_gap && std::all_of(below.begin(), below.end(), has_number)) return true;
  }
  return false;
}

/// A title with a comma can be as wide as the header. Any one sign of that also fits a header, so it takes
/// two.
bool starts_with_wide_title(std::span<const Row> rows) {
  if (rows.size() < 3 || rows[1].numbers() > 0 || rows[1].filled() < rows[1].cells.size()) return false;
  const bool is_set_apart = rows[1].follows_blank_row && !rows[2].follows_blank_row;
  const bool next_has_names = rows[1].has_usual_name();
  const std::array signs{is_set_apart, next_has_names, names_numbers(rows.subspan(1)),
                         contains(rows[0].written, ", ") && !contains(rows[1].written, ", ")};
  return (is_set_apart || next_has_names) && !rows[0].has_usual_name() &&
         std::count(signs.begin(), signs.end(), true) >= 2;
}

/// Whether the first row is a title, an export's detail or a row of group names, rather than the header.
bool starts_with_title(std::span<const Row> rows, std::size_t usual) {
  if (rows.size() < 2) return false;
  const Row& row = rows[0];
  const Row& next = rows[1];
  if (usual == 1) {
    return (next.follows_blank_row || next.has_usual_name()) && contains(row.cells[0], " ") &&
           !row.has_usual_name() && (next.has_usual_name() || !contains(next.cells[0], " ")) &&
           next.numbers() == 0;
  }
  if (row.cells[0].ends_with(':') && next.filled() >= row.filled() && row.filled() <= 2) return true;
  // pandas and R leave the name of the first column empty.
  const bool names_all_but_first = row.cells[0].empty() && row.filled() + 1 >= usual;
  if (names_all_but_first) return false;
  if (row.filled() >= usual) return starts_with_wide_title(rows);
  if (row.filled() == 1 || next.follows_blank_row) return true;
  if (next.filled() >= usual && next.numbers() > 0) return false;
  return 2 * row.filled() <= usual || (rows.size() > 2 && next.numbers() == 0 && rows[2].numbers() > 0);
}

std::span<Row> from_header(std::span<Row> rows) {
  // A sequencer's sample sheet has its settings first.
  const auto data = std::find_if(rows.begin(), rows.end(), [](const Row& row) {
    return row.filled() == 1 && (row.cells[0] == "[Data]" || row.cells[0] == "[BCLConvert_Data]");
  });
  if (data != rows.end() && data + 1 != rows.end()) {
    const auto is_section = [](const Row& row) { return row.filled() == 1 && section_of(row.cells[0]); };
    return {data + 1, std::find_if(data + 2, rows.end(), is_section)};
  }
  for (const std::size_t usual = usual_filled(rows); starts_with_title(rows, usual);) rows = rows.subspan(1);
  return rows;
}

std::vector<std::string> column_names(const SourceFile& source, const Row& header) {
  if (header.numbers() == header.filled() && !header.cells[0].empty()) {
    fail(source, header.written, "the sheet has no header", "add a first row that names each column");
  }
  std::set<std::string_view> seen;
  for (const std::string& name : header.cells) {
    if (!name.empty() && !seen.insert(name).second) {
      fail(source, header.written, fmt::format("two columns are called `{}`", printable(name)),
           "rename one; the first full row of the sheet is its header");
    }
  }
  return header.cells;
}

/// Whether the first row has only words such as `(mm)` or `-`, where the next has numbers.
bool starts_with_units(std::span<const Row> rows) {
  if (rows.size() < 2 || rows[0].numbers() > 0 || rows[0].cells.size() < 2) return false;
  const auto& cells = rows[0].cells;
  const bool lacks_only_a_name = cells[0].empty() && !rows[1].cells[0].empty();
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string& cell = cells[i];
    const bool is_marked = cell.find_first_not_of('-') == std::string::npos ||
                           (cell.starts_with('(') && cell.ends_with(')')) ||
                           (cell.starts_with('[') && cell.ends_with(']'));
    const bool is_above_number = i < rows[1].cells.size() && is_numeric(rows[1].cells[i]);
    if (!is_marked && !(lacks_only_a_name && is_above_number)) return false;
  }
  return rows[1].numbers() > 0;
}

/// A sample may be called `total`, so the row must also add up.
bool ends_with_total(std::span<const Row> rows) {
  if (rows.size() < 3) return false;
  const Row& last = rows.back();
  const auto is_label = [](const std::string& cell) {
    const std::string word = to_lower(cell.ends_with(':') ? cell.substr(0, cell.size() - 1) : cell);
    return word == "total" || word == "totals" || word == "sum" || word == "grand total";
  };
  if (last.numbers() + 1 != last.filled() || std::none_of(last.cells.begin(), last.cells.end(), is_label))
    return false;
  std::vector<double> sums(last.cells.size());
  for (const Row& row : rows.first(rows.size() - 1)) {
    for (std::size_t i = 0; i < std::min(sums.size(), row.cells.size()); ++i) {
      sums[i] += parse_number(row.cells[i]).value_or(0);
    }
  }
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const auto total = parse_number(last.cells[i]);
    if (total && std::abs(*total - sums[i]) < 1e-6 * std::abs(*total)) return true;
  }
  return false;
}

/// Refuses cells beyond the header, and names the columns that have values but no name.
void fit_names_to_rows(const SourceFile& source, std::span<const Row> rows, std::vector<std::string>& names) {
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      if (row.cells[i].empty()) continue;
      if (i >= names.size()) {
        fail(source, row.written,
             fmt::format("this row has {}, but the header has {}", count_of(row.cells.size(), "cell"),
                         names.size()),
             "put quotes around a cell that holds the separator, or name the extra column");
      }
      if (names[i].empty()) names[i] = fmt::format("column{}", i + 1);
    }
  }
}

Value to_table(const SourceFile& source, Row& row, const std::vector<std::string>& names) {
  expr::Table fields;
  row.cells.resize(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    fields.set(names[i], row.cells[i].empty()
                             ? Value::missing(fmt::format("column `{}` is empty on line {} of `{}`",
                                                          printable(names[i], 60), row.line, source.name))
                             : Value::cell(std::move(row.cells[i])));
  }
  row.cells = std::vector<std::string>();
  return Value::table(std::move(fields));
}

}  // namespace

Value read_sheet(const SourceFile& source, char usual_separator) {
  Rows sheet = split_rows(source, usual_separator);
  drop_comments(source, sheet.rows);
  if (sheet.rows.empty()) return Value::list({});
  if (sheet.rows.size() == 1 && sheet.rows[0].cells.size() == 1 && sheet.rows[0].numbers() == 1) {
    return Value::cell(sheet.rows[0].cells[0]);
  }

  std::span<Row> rows = from_header(sheet.rows);
  const Row& header = rows[0];
  std::vector<std::string> names = column_names(source, header);
  rows = rows.subspan(1);
  // Short rows are filled out, and every row has its own copy of the names.
  if (rows.size() * names.size() > most_cells || rows.size() * header.written.size() > 8 * largest_file) {
    fail(source, header.written,
         fmt::format("the sheet is too large, with {} rows under this header", rows.size()));
  }
  if (starts_with_units(rows)) rows = rows.subspan(1);
  fit_names_to_rows(source, rows, names);
  standardise_numbers(source, rows, sheet.separator);
  if (ends_with_total(rows)) rows = rows.first(rows.size() - 1);

  expr::List tables;
  tables.reserve(rows.size());
  for (Row& row : rows) tables.push_back(to_table(source, row, names));
  return Value::list(std::move(tables));
}

}  // namespace stint::data
