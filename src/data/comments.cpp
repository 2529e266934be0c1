// A line that starts with `#` is a comment, unless it is the header, or starts with a value such as `#12`.
#include <fmt/core.h>

#include <algorithm>

#include "formats.hpp"
#include "rows.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"

namespace stint::data {
namespace {

bool is_comment(const Row& row) { return row.is_comment; }

/// `# text`, `## text`, or a note that a spreadsheet padded with empty cells.
bool is_surely_comment(const Row& row) {
  const std::string& first = row.cells[0];
  return row.is_comment && (first.starts_with("# ") || first.starts_with("##") ||
                            (row.filled() == 1 && (row.cells.size() > 1 || first == "#")));
}

/// Whether `comment` is a header such as `#CHROM,POS`, given the rows from the first that is no comment.
bool is_header(const Row& comment, std::span<const Row> rows) {
  const Row& next = rows[0];
  if (comment.cells.size() != next.cells.size() || comment.filled() < next.filled() || comment.numbers() > 0)
    return false;
  if (comment.cells.size() == 1) return is_identifier(std::string_view(comment.cells[0]).substr(1));
  if (next.numbers() > 0) return true;
  const bool next_is_header = rows.size() > 1 && rows[1].numbers() > 0 &&
                              next.filled() == next.cells.size() && contains(comment.written, " ");
  return !next_is_header && !is_surely_comment(comment) && !contains(comment.written, ", ");
}

void find_header(std::span<Row> rows) {
  const auto first = std::find_if_not(rows.begin(), rows.end(), is_comment);
  if (first == rows.begin() || first == rows.end()) return;
  const std::span<const Row> below(first, rows.end());
  // Rows that start with `#` may stand between the header and the first plain one.
  auto header = first - 1;
  while (header != rows.begin() && !is_surely_comment(header[-1]) && header->cells.size() > 1 &&
         is_header(header[-1], below))
    --header;
  if (!is_header(*header, below)) return;
  header->is_comment = false;
  if (header->cells[0] != "#")
    header->cells[0] = std::string(strip(std::string_view(header->cells[0]).substr(1)));
}

/// A serial number, a colour or a spreadsheet's error.
bool is_value_with_hash(std::string_view cell) {
  const std::string_view rest = cell.substr(1);
  const auto has_only = [&](std::string_view characters) {
    return !rest.empty() && rest.find_first_not_of(characters) == std::string_view::npos;
  };
  return has_only("0123456789") || (rest.size() == 6 && has_only("0123456789abcdefABCDEF")) ||
         cell == "#N/A" || cell == "#REF!" || cell == "#VALUE!" || cell == "#NAME?";
}

}  // namespace

void drop_comments(const SourceFile& source, std::vector<Row>& rows) {
  find_header(rows);
  const Row* last_plain = nullptr;
  std::size_t plain_rows = 0;
  std::vector<Row*> doubtful;
  for (Row& row : rows) {
    if (!row.is_comment) {
      last_plain = &row;
      ++plain_rows;
    } else if (last_plain != nullptr && row.cells.size() == last_plain->cells.size() &&
               is_value_with_hash(row.cells[0])) {
      doubtful.push_back(&row);
    }
  }
  if (plain_rows == 1) {
    // Nobody comments out every row.
    for (Row* row : doubtful) row->is_comment = false;
  } else if (!doubtful.empty() &&
             !(parse_number(last_plain->cells[0]) && parse_number(doubtful[0]->cells[0].substr(1)))) {
    fail(source, doubtful[0]->written, "this line may be a comment or a row",
         fmt::format("for a comment, put a space after the `#`; for a row, write `\"{}\"` in quotes",
                     printable(doubtful[0]->cells[0], 60)));
  }
  std::erase_if(rows, is_comment);
}

}  // namespace stint::data
