#pragma once

#include <algorithm>
#include <forward_list>
#include <span>

#include "formats.hpp"

// The parts of the reader of sheets.
namespace stint::data {

/// The cell as a plain number, if it is one with this decimal mark.
std::optional<std::string> respell(std::string_view cell, char decimal_mark);
inline bool is_numeric(std::string_view cell) { return respell(cell, '.') || respell(cell, ','); }

struct Row {
  std::vector<std::string_view> cells;  ///< Unquoted and stripped.
  std::string_view written;             ///< Within the input's text.
  bool is_comment = false;              ///< Its `#` is still in the first cell.
  bool follows_blank_row = false;
  std::forward_list<std::string> unescaped;  ///< Holds the cells that had doubled quotes.

  std::string_view at(std::size_t column) const { return column < cells.size() ? cells[column] : ""; }
  std::size_t filled() const { return cells.size() - std::count(cells.begin(), cells.end(), ""); }
  std::size_t numbers() const { return std::count_if(cells.begin(), cells.end(), is_numeric); }
  /// Whether some cell is a word such as `sample` or `id`, which usually marks a header.
  bool has_usual_name() const;
};

/// Gives a sheet's rows one at a time, and skips blank ones.
struct Splitter {
  std::optional<Row> next();
  /// The first rows that are not comments. It does not consume them.
  std::vector<Row> head() const;

  const Input& input;
  const Options& options;
  std::string_view rest;
  char separator;         ///< A line end if the sheet has one column.
  bool is_trial = false;  ///< It reports no errors, since its separator is only a guess.
};

/// Finds the separator, and the part of the text that is the sheet.
Splitter split_rows(const Input& input, Format format, const Options& options);
/// Moves past titles, the header and units, and gives the header. A sheet with none gives nothing.
std::optional<Row> take_header(Splitter& rows, Format format);
/// Whether the first row has a name where the next two have numbers.
bool names_numbers(std::span<const Row> rows);

/// Learns from all cells which decimal mark a sheet has, and then gives each cell its number.
struct DecimalMarks {
  void learn(std::string_view cell);
  std::optional<double> likely_number(std::string_view cell) const;
  Value read(Input& input, std::string_view row, std::string_view cell);

  char separator;
  std::optional<char> given;
  bool has_points = false;  ///< Some cell is a number only if the mark is a point.
  bool has_commas = false;
  Value two_readings;
};

}  // namespace stint::data
