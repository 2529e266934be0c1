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

/// Whether `comment` is a header such as `#CHROM,POS`, given the first row that is no comment.
bool is_header(const Row& comment, const Row& next) {
  if (comment.cells.size() != next.cells.size() || comment.filled() < next.filled() || comment.numbers() > 0)
    return false;
  if (next.has_usual_name() && next.numbers() == 0) return false;
  if (comment.has_usual_name() && !is_surely_comment(comment)) return true;
  const auto is_phrase = [](const std::string& cell) { return contains(cell, " "); };
  return comment.cells.size() > 1 &&
         (next.numbers() > 0 || std::none_of(comment.cells.begin(), comment.cells.end(), is_phrase));
}

void find_header(std::span<Row> rows) {
  const auto first = std::find_if_not(rows.begin(), rows.end(), is_comment);
  if (first == rows.begin() || first == rows.end()) return;
  // Rows that are commented out may stand between the header and the first plain one.
  const auto is_plainly_header = [&](const Row& row) {
    return row.has_usual_name() && is_header(row, *first);
  };
  const auto plain = std::find_if(std::make_reverse_iterator(first), rows.rend(), is_plainly_header);
  const auto header = plain == rows.rend() ? first - 1 : plain.base() - 1;
  if (!is_header(*header, *first)) return;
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
