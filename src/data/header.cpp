// Finds the header of a sheet. A row that may be either data or something else is an error.
#include <fmt/core.h>

#include "rows.hpp"
#include "stint/base/text.hpp"

namespace stint::data {
namespace {

bool is_gap(std::string_view cell) {
  const std::string word = to_lower(cell);
  return word.find_first_not_of("-.?") == std::string::npos || word == "na" || word == "n/a" ||
         word == "nan" || word == "none";
}

/// Whether `comment` is a header such as `#CHROM,POS`, given the rows that are not comments.
bool is_header(const Row& comment, std::span<const Row> rows) {
  const Row& next = rows[0];
  if (comment.cells.size() != next.cells.size() || comment.filled() < next.filled() ||
      comment.numbers() > 0 || comment.cells[0].starts_with("##") ||
      (next.has_usual_name() && next.numbers() == 0) || names_numbers(rows))
    return false;
  if (comment.has_usual_name() && !comment.cells[0].starts_with("# ")) return true;
  const auto is_phrase = [](std::string_view cell) { return contains(cell, " "); };
  return comment.cells.size() > 1 &&
         (next.numbers() > 0 || std::none_of(comment.cells.begin(), comment.cells.end(), is_phrase));
}

std::optional<Row> header_in_comments(Splitter rows, std::span<const Row> head) {
  std::optional<Row> header;
  for (auto row = rows.next(); row && row->is_comment; row = rows.next()) {
    // Rows that are commented out may stand between the header and the first plain one.
    if (header && header->has_usual_name() && !row->has_usual_name()) continue;
    header = is_header(*row, head) ? std::move(row) : std::nullopt;
  }
  if (header && header->cells[0] != "#") header->cells[0] = strip(header->cells[0].substr(1));
  return header;
}

/// How many rows above the header are titles, export details or group names. Nothing if the first row could
/// be either a title or the header.
std::optional<std::size_t> count_titles(std::span<const Row> rows) {
  std::map<std::size_t, std::size_t> counts;
  std::size_t usual = 1;  // How many cells most rows fill, among those that fill several.
  for (const Row& row : rows) ++counts[row.filled()];
  for (const auto& [filled, count] : counts) usual = usual == 1 || count >= counts[usual] ? filled : usual;
  const auto is_detail = [](const Row& row) { return row.cells[0].ends_with(':') && row.filled() <= 2; };
  // pandas and R leave the name of the first column empty.
  const auto is_full = [&](const Row& row) {
    return row.filled() + (row.cells[0].empty() ? 1 : 0) >= usual && !is_detail(row);
  };
  const auto full = static_cast<std::size_t>(std::find_if(rows.begin(), rows.end(), is_full) - rows.begin());
  const std::size_t titles = std::max<std::size_t>(full, 1);
  if (titles >= rows.size()) return 0;

  const Row& first = rows[0];
  const Row& next = rows[titles];
  const bool has_names = next.has_usual_name() || names_numbers(rows.subspan(titles));
  const bool is_phrase = first.filled() == 1 && contains(first.cells[0], " ");
  if (first.has_usual_name() && !(full > 0 && next.has_usual_name())) return 0;
  if (full == 0) {  // A title with a comma can be as wide as the header.
    const bool is_apart = next.follows_blank_row && rows.size() > 2 && !rows[2].follows_blank_row;
    if (next.numbers() > 0 || (usual == 1 && !is_phrase)) return 0;
    if (next.has_usual_name() && (is_apart || (usual > 1 && names_numbers(rows.subspan(1))))) return 1;
    return is_apart && (has_names || is_phrase) ? std::nullopt : std::optional<std::size_t>(0);
  }
  const bool is_apart = next.follows_blank_row || is_detail(first);
  // A row with too few cells cannot be the header. A padded one can, with unnamed columns.
  if (first.cells.size() < next.filled()) return has_names || is_apart || first.filled() == 1 ? titles : 0;
  if (titles > 1 && rows[1].filled() <= first.filled()) return has_names && is_apart ? titles : 0;
  if (has_names) return titles;
  if (next.numbers() > 0 || 2 * counts[1] > rows.size() || 2 * first.filled() > usual) return 0;
  return is_apart || is_phrase ? std::optional(titles) : std::nullopt;
}

/// Whether a cell of the first row looks like data: it is a file name, or resembles the cell below, as `S1`
/// does `S2`.
bool is_like_data(std::string_view cell, std::optional<std::string_view> below) {
  const auto shape = [](std::string_view text) {
    std::string letters(text);
    std::replace_if(letters.begin(), letters.end(), is_digit, '0');
    return std::string(letters.begin(), std::unique(letters.begin(), letters.end()));
  };
  const std::string_view extension = cell.substr(std::min(cell.rfind('.'), cell.size()));
  const bool is_file = extension.size() > 2 && !contains(cell, " ") &&
                       (!below || below->ends_with(extension) || contains(cell, "/") || extension == ".gz");
  const bool is_alike = below && shape(cell) == shape(*below);
  return !cell.empty() && (is_numeric(cell) || is_alike || cell[0] == '/' || is_file);
}

void require_header(const Input& input, std::span<const Row> rows) {
  const Row& first = rows[0];
  if (first.cells[0].empty() || first.has_usual_name() || names_numbers(rows)) return;
  for (std::size_t i = 0; i < first.cells.size(); ++i) {
    if (!is_like_data(first.cells[i], rows.size() > 1 ? std::optional(rows[1].at(i)) : std::nullopt))
      continue;
    ask_for_option(
        input, first.written,
        fmt::format("this row may be the header or data, since it has `{}`", printable(first.cells[i], 60)),
        "add a row of names above it, or read it with `{header: false}` or `{header: true}`");
  }
}

/// Whether the first row has words above numbers, and otherwise only cells such as `(mm)` or `-`.
bool may_be_units(std::span<const Row> rows) {
  if (rows.size() < 2 || rows[0].numbers() > 0 || rows[0].cells.size() < 2) return false;
  bool has_unit = false;
  for (std::size_t i = 0; i < rows[0].cells.size(); ++i) {
    const std::string_view cell = rows[0].cells[i];
    const bool is_marked = cell.starts_with('(') || cell.starts_with('[');
    if (!is_gap(cell) && !is_marked && (i == 0 || !is_numeric(rows[1].at(i)))) return false;
    has_unit |= (!is_gap(cell) || (cell == "-" && rows[0].cells[0].empty())) && is_numeric(rows[1].at(i));
  }
  return has_unit;
}

}  // namespace

bool names_numbers(std::span<const Row> rows) {
  const auto below = rows.subspan(1, std::min<std::size_t>(2, rows.size() - 1));
  for (std::size_t i = 0; i < rows[0].cells.size() && !below.empty(); ++i) {
    const auto has_number = [i](const Row& row) { return is_numeric(row.at(i)); };
    if (!has_number(rows[0]) && !is_gap(rows[0].cells[i]) &&
        std::all_of(below.begin(), below.end(), has_number))
      return true;
  }
  return false;
}

std::optional<Row> take_header(Splitter& rows, Format format) {
  const Options& options = rows.options;
  std::vector<Row> head = rows.head();
  std::span<Row> below = head;
  const auto take = [&] {
    const std::string_view written = below[0].written;
    rows.rest = {written.end(), rows.rest.end()};
    return std::move(std::exchange(below, below.subspan(1))[0]);
  };
  const auto is_browser_line = [](const Row& row) {
    return row.written.starts_with("track ") || row.written.starts_with("browser ");
  };
  while (format == Format::bed && !below.empty() && is_browser_line(below[0])) take();
  if (below.empty()) return std::nullopt;

  std::optional<Row> header;
  if (options.header != false && rows.separator != ' ') header = header_in_comments(rows, below);
  // BED and `.fai` have a number in the second column of every row, so a word there marks a header.
  if (!header && options.header.value_or(format < Format::bed || !is_numeric(below[0].at(1)))) {
    const auto titles = options.skip ? 0 : count_titles(below);
    if (!titles) {
      ask_for_option(
          rows.input, below[0].written, "this row may be a title or the header",
          "read it with `{skip: 0}` if it is the header, or else with the number of lines above the header");
    }
    below = below.subspan(*titles);
    if (!options.header) require_header(rows.input, below);
    header = take();
  }
  if (header && !options.units && may_be_units(below)) {
    ask_for_option(rows.input, below[0].written, "this row may be units or data",
                   "read it with `{units: true}` to leave the row out, or with `{units: false}` to keep it");
  }
  if (options.units == true && !below.empty()) take();
  return header;
}

}  // namespace stint::data
