#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/diagnostic.hpp"

// The cells of a CSV or TSV file, before any of them is taken as a header.
namespace stint::data {

struct Row {
  std::vector<std::string> cells;  ///< Unquoted and stripped.
  std::string_view written;        ///< Within the source's text.
  std::size_t line = 0;
  bool is_comment = false;  ///< Its `#` is still in the first cell.
  bool follows_blank_row = false;

  std::size_t filled() const;
  std::size_t numbers() const;
  /// Whether some cell is a word such as `sample` or `id`, which few but headers have.
  bool has_usual_name() const;
};

struct Rows {
  char separator;         ///< A line end if the sheet has one column.
  std::vector<Row> rows;  ///< Blank ones are left out.
};

/// Finds the separator, preferring the usual one for the file's extension.
Rows split_rows(const SourceFile& source, char usual_separator);

/// Removes the rows that are comments. One that starts with `#` may instead be the header, or data.
void drop_comments(const SourceFile& source, std::vector<Row>& rows);

/// Respells numbers that have a decimal comma or grouped digits, where the sheet shows that they do.
void standardise_numbers(const SourceFile& source, std::span<Row> rows, char separator);
/// Whether the cell is a number in any of the spellings that sheets have.
bool is_numeric(std::string_view cell);

}  // namespace stint::data
