#include "rows.hpp"

#include "stint/base/text.hpp"

namespace stint::data {
namespace {

constexpr char no_separator = '\n';
constexpr std::size_t rows_sampled = 200;
constexpr std::size_t bytes_sampled = 1 << 20;
constexpr auto nowhere = std::string_view::npos;

std::size_t end_of_cell(const Splitter& rows, std::size_t from) {
  while (from < rows.rest.size() && rows.rest[from] != rows.separator && rows.rest[from] != '\n') ++from;
  return from;
}

/// Nothing if the quotes are part of the text, as in `"Big" sample`.
std::optional<std::string_view> take_quoted(Splitter& rows, std::string_view plain, Row& row) {
  const std::string_view rest = rows.rest;
  const auto open = static_cast<std::size_t>(plain.data() - rest.data());
  const std::size_t limit = std::min(row.is_comment ? rest.find('\n') : nowhere, rest.size());
  std::size_t close = open + 1;
  while (close < limit && (rest[close] != '"' || rest.substr(close).starts_with("\"\"")))
    close += rest[close] == '"' ? 2 : 1;
  const std::string_view text = rest.substr(open + 1, close - open - 1);
  const std::size_t end = end_of_cell(rows, close);
  if (close == limit || !strip(rest.substr(close + 1, end - close - 1)).empty()) {
    if (rows.is_trial || row.is_comment || (close < limit && !contains(text, "\n"))) return std::nullopt;
    ask_for_option(
        rows.input, plain.substr(0, 1), "this quote is not closed",
        R"(end the cell with ", and write "" for a quote within it; or read it with `{quotes: false}`)");
  }
  const bool both_stand_alone = plain.size() == 1 && (text.ends_with(rows.separator) || text.ends_with('\n'));
  if (both_stand_alone && text.find_first_of("\t\n") != nowhere && !rows.options.quotes && !rows.is_trial) {
    ask_for_option(rows.input, plain,
                   "this quote may be a ditto mark, or start a cell that ends at the next one",
                   "write the value out, or read it with `{quotes: false}` or `{quotes: true}`");
  }
  rows.rest.remove_prefix(end);
  if (!contains(text, "\"")) return strip(text);
  std::string& unescaped = row.unescaped.emplace_front();
  for (std::size_t at = 0; at < text.size(); at += text[at] == '"' ? 2 : 1) unescaped += text[at];
  return strip(unescaped);
}

std::string_view take_cell(Splitter& rows, Row& row) {
  while (rows.separator == ' ' && rows.rest.starts_with(' ')) rows.rest.remove_prefix(1);
  const std::size_t end = end_of_cell(rows, 0);
  const std::string_view plain = strip(rows.rest.substr(0, end));
  if (plain.starts_with('"') && rows.options.quotes != false) {
    if (const auto text = take_quoted(rows, plain, row)) return *text;
  }
  rows.rest.remove_prefix(end);
  return plain;
}

/// How many of the first rows this separator splits into the same number of cells. Zero if the sheet seems to
/// have one column whose cells contain the separator.
std::size_t rows_agreeing(const Splitter& trial, bool is_usual) {
  const std::vector<Row> head = trial.head();
  const auto is_divided = [](const Row& row) { return row.cells.size() > 1; };
  const std::span rows(std::find_if(head.begin(), head.end(), is_divided), head.end());
  std::map<std::size_t, std::size_t> widths;
  std::size_t most = 0;
  for (const Row& row : rows) most = std::max(most, is_divided(row) ? ++widths[row.cells.size()] : 0);
  if (rows.empty() || rows.size() == head.size()) return most;
  // The undivided lines above may be titles.
  if (rows[0].has_usual_name() || names_numbers(rows)) return most;
  if (is_numeric(strip(rows[0].written)) || most < 2) return 0;
  const bool has_title =
      rows[0].follows_blank_row || (contains(head[0].cells[0], " ") && rows[0].numbers() == 0);
  const auto divided = static_cast<std::size_t>(std::count_if(rows.begin(), rows.end(), is_divided));
  if (is_usual || has_title) return 2 * divided > rows.size() ? most : 0;
  const bool is_one_word = head[0].written.find_first_of(",;\t") == nowhere && !head[0].has_usual_name();
  if (!is_one_word || most < rows.size() || trial.separator == ',' || rows[0].at(0) == rows[1].at(0))
    return 0;
  ask_for_option(trial.input, head[0].written,
                 "this row may be a title, or the header of a sheet with one column",
                 "read it with `{skip: 1}` if it is a title, or else with `{separator: ''}`");
}

char find_separator(const Splitter& rows, char usual) {
  std::size_t most = 0;
  char best = no_separator;
  const std::string_view first_line = rows.rest.substr(0, rows.rest.find('\n'));
  for (const char separator : {'\t', ';', ','}) {
    const Splitter trial{rows.input, rows.options, rows.rest.substr(0, 4 * bytes_sampled), separator, true};
    const std::size_t agreeing = rows_agreeing(trial, separator == usual);
    if (agreeing == most && best == ';') {
      ask_for_option(rows.input, first_line, "the separator may be `;` or `,`",
                     "read it with `{separator: ';'}` or `{separator: ','}`");
    }
    if (agreeing > most) std::tie(most, best) = std::pair(agreeing, separator);
  }
  if (best == no_separator && contains(first_line, "|") && rows.options.header != false) {
    ask_for_option(rows.input, first_line, "this line may be one cell, or several with `|` between them",
                   "read it with `{separator: '|'}`, or with `{separator: ''}` for one column");
  }
  return best;
}

/// A sequencer's sample sheet has its settings first, and may have more below.
std::string_view data_section(std::string_view text) {
  const std::size_t start = std::min(text.find("\n[Data]"), text.find("\n[BCLConvert_Data]"));
  if (start == nowhere && !text.starts_with("[Data]")) return text;
  text.remove_prefix(start + 1);
  take_line(text);
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (section_of(line.substr(0, line.find_last_not_of(",;") + 1))) return {text.data(), line.data()};
  }
  return text;
}

}  // namespace

std::optional<Row> Splitter::next() {
  for (Row row; !rest.empty(); row.follows_blank_row = true) {
    row.cells.clear();
    row.written = rest;
    row.is_comment =
        options.comments != false && rest[std::min(rest.find_first_not_of(' '), rest.size() - 1)] == '#';
    for (bool more = true; more; rest.remove_prefix(more ? 1 : 0)) {
      check_count(input, rest, row.cells.size());
      row.cells.push_back(take_cell(*this, row));
      more = !rest.empty() && rest[0] != '\n';
    }
    row.written.remove_suffix(rest.size());
    if (!rest.empty()) rest.remove_prefix(1);
    if (row.filled() > 0) return row;
  }
  return std::nullopt;
}

std::vector<Row> Splitter::head() const {
  std::vector<Row> rows;
  Splitter ahead = *this;
  for (std::size_t bytes = 0; rows.size() < rows_sampled && bytes < bytes_sampled;) {
    auto row = ahead.next();
    if (!row) break;
    if (!row->is_comment) bytes += rows.emplace_back(std::move(*row)).written.size();
  }
  return rows;
}

bool Row::has_usual_name() const {
  constexpr std::string_view names =
      ",id,name,sample,sample_id,sample id,sampleid,sample_name,sample name,file,path,dataset,";
  return std::any_of(cells.begin(), cells.end(), [&](std::string_view cell) {
    if (cell.starts_with('#')) cell = strip(cell.substr(1));
    return !contains(cell, ",") && contains(names, "," + to_lower(cell) + ",");
  });
}

Splitter split_rows(const Input& input, Format format, const Options& options) {
  Splitter rows{input, options, data_section(input.text), no_separator};
  std::optional<char> separator = options.separator;
  // Excel reads and writes a first line such as `sep=;`.
  if (rows.rest.starts_with("sep=") && rows.rest.find('\n') == 5) {
    separator = separator.value_or(rows.rest[4]);
    take_line(rows.rest);
  }
  if (!separator && format >= Format::bed) separator = contains(input.text, "\t") ? '\t' : ' ';
  rows.separator = separator ? *separator : find_separator(rows, format == Format::csv ? ',' : '\t');
  return rows;
}

}  // namespace stint::data
