#include "rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "formats.hpp"
#include "stint/base/text.hpp"

namespace stint::data {
namespace {

constexpr char no_separator = '\n';
constexpr std::size_t rows_sampled = 200;

class Splitter {
 public:
  /// A trial takes any text, since its separator may be the wrong one.
  Splitter(const SourceFile& source, char separator, bool is_trial)
      : source_(source), rest_(source.text), separator_(separator), is_trial_(is_trial) {}

  std::optional<Row> next() {
    for (bool follows_blank_row = false; !rest_.empty() && !(is_trial_ && cells_ > most_cells);) {
      Row row{.written = rest_, .line = line_, .follows_blank_row = follows_blank_row};
      const std::size_t first = rest_.find_first_not_of(' ');
      row.is_comment = first != std::string_view::npos && rest_[first] == '#';
      for (bool more = true; more && cells_ <= most_cells; ++cells_) {
        row.cells.push_back(next_cell(row.is_comment));
        more = !rest_.empty() && rest_[0] != '\n';
        if (more) rest_.remove_prefix(1);
      }
      row.written.remove_suffix(rest_.size());
      if (cells_ > most_cells && !is_trial_) {
        fail(source_, row.written, fmt::format("the sheet has over {} cells", most_cells));
      }
      if (!rest_.empty()) rest_.remove_prefix(1);
      line_ += 1 + static_cast<std::size_t>(std::count(row.written.begin(), row.written.end(), '\n'));
      if (row.filled() > 0 && !is_separator_line(row.written)) return row;
      follows_blank_row = true;
    }
    return std::nullopt;
  }

  /// Excel reads and writes a first line such as `sep=;`.
  static bool is_separator_line(std::string_view line) {
    return line.size() == 5 && line.starts_with("sep=");
  }

 private:
  std::size_t end_of_cell(std::size_t from) const {
    while (from < rest_.size() && rest_[from] != separator_ && rest_[from] != '\n') ++from;
    return from;
  }

  std::string next_cell(bool in_comment) {
    const std::string_view plain = strip(rest_.substr(0, end_of_cell(0)));
    if (plain.starts_with('"') && !has_lost_quotes_) {
      if (auto text = next_quoted(static_cast<std::size_t>(plain.data() - rest_.data()), in_comment))
        return std::move(*text);
    }
    rest_.remove_prefix(end_of_cell(0));
    return std::string(plain);
  }

  /// Nothing if the quotes are part of the text, as in `"Big" sample`.
  std::optional<std::string> next_quoted(std::size_t open, bool in_comment) {
    std::string text;
    std::size_t at = open + 1;
    for (; at < rest_.size() && (rest_[at] != '"' || rest_.substr(at).starts_with("\"\"")); ++at) {
      if (in_comment && rest_[at] == '\n') return std::nullopt;
      text += rest_[at];
      if (rest_[at] == '"') ++at;
    }
    if (in_comment && at == rest_.size()) return std::nullopt;
    if (at < rest_.size()) {
      const std::size_t end = end_of_cell(at);
      if (strip(rest_.substr(at + 1, end - at - 1)).empty()) {
        rest_.remove_prefix(end);
        return std::string(strip(text));
      }
      if (!contains(text, "\n")) return std::nullopt;
    }
    if (!is_trial_) {
      fail(source_, rest_.substr(open, 1), "this quote is not closed",
           R"(end the cell with ", and write "" for a quote within it)");
    }
    has_lost_quotes_ = true;
    return std::nullopt;
  }

  const SourceFile& source_;
  std::string_view rest_;
  char separator_;
  bool is_trial_;
  bool has_lost_quotes_ = false;
  std::size_t line_ = 1;
  std::size_t cells_ = 0;
};

/// How well a separator explains the first rows.
struct Fit {
  char separator = no_separator;
  std::size_t agreeing = 0;  ///< Rows of the most common width.
  std::size_t width = 1;
  bool is_regular = false;  ///< All rows below the titles agree.
};

Fit try_separator(const SourceFile& source, char separator) {
  Splitter splitter(source, separator, true);
  std::map<std::size_t, std::size_t> widths;
  std::size_t titles = 0;
  std::size_t rows = 0;
  std::size_t divided = 0;
  while (titles + rows < rows_sampled) {
    const auto row = splitter.next();
    if (!row) break;
    if (row->is_comment) continue;
    const bool is_divided = row->cells.size() > 1;
    if (rows == 0 && !is_divided) {
      ++titles;
      continue;
    }
    // `ratio` above `1,5` is one column with a decimal comma.
    if (rows == 0 && titles > 0 && separator == ',' && is_numeric(strip(row->written))) return {};
    ++rows;
    divided += is_divided ? 1 : 0;
    if (is_divided) ++widths[row->cells.size()];
  }
  // Below undivided lines, a few divided ones are more likely cells that hold this character.
  if (rows == 0 || (titles > 0 && (2 * divided <= rows || divided < std::min<std::size_t>(titles + 1, 2))))
    return {};
  Fit fit{separator};
  for (const auto& [width, count] : widths) {
    if (count >= fit.agreeing)
      fit = {separator, count, width, count == rows && rows > std::max<std::size_t>(titles, 1)};
  }
  return fit;
}

Fit best_fit(const SourceFile& source, char usual_separator) {
  const std::string_view text = source.text;
  const std::string_view first_line = text.substr(0, text.find('\n'));
  if (Splitter::is_separator_line(first_line)) return {.separator = first_line.back(), .is_regular = true};
  Fit best;
  for (const char separator : {usual_separator, '\t', ';', ',', '|'}) {
    const Fit fit = try_separator(source, separator);
    if (std::pair(fit.agreeing, fit.width) > std::pair(best.agreeing, best.width)) best = fit;
  }
  return best;
}

}  // namespace

std::size_t Row::filled() const {
  return cells.size() - static_cast<std::size_t>(std::count(cells.begin(), cells.end(), std::string_view()));
}

std::size_t Row::numbers() const {
  return static_cast<std::size_t>(std::count_if(cells.begin(), cells.end(), is_numeric));
}

bool Row::has_usual_name() const {
  constexpr std::array<std::string_view, 11> names{"id",        "name",     "sample",      "sample_id",
                                                   "sample id", "sampleid", "sample_name", "sample name",
                                                   "file",      "path",     "dataset"};
  return std::any_of(cells.begin(), cells.end(), [&](std::string_view cell) {
    if (cell.starts_with('#')) cell = strip(cell.substr(1));
    return std::find(names.begin(), names.end(), to_lower(cell)) != names.end();
  });
}

bool looks_like_sheet(const SourceFile& source) {
  const Fit fit = best_fit(source, ',');
  return fit.is_regular && fit.separator != '|';
}

Rows split_rows(const SourceFile& source, char usual_separator) {
  Rows result{best_fit(source, usual_separator).separator};
  Splitter splitter(source, result.separator, false);
  while (auto row = splitter.next()) result.rows.push_back(std::move(*row));
  return result;
}

}  // namespace stint::data
