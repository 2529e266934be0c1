// Turns the rows below a sheet's header into tables.
#include <fmt/core.h>

#include <cmath>
#include <unordered_map>

#include "rows.hpp"
#include "stint/base/text.hpp"

namespace stint::data {
namespace {

/// A serial number, a colour or a spreadsheet's error.
bool is_value_with_hash(std::string_view cell) {
  const std::string_view digits = cell.size() == 7 ? "0123456789abcdefABCDEF" : "0123456789";
  return (cell.size() > 1 && cell.find_first_not_of(digits, 1) == std::string_view::npos) || cell == "#N/A" ||
         cell == "#REF!" || cell == "#VALUE!" || cell == "#NAME?";
}

bool is_label_of_totals(std::string_view cell) {
  const std::string word = to_lower(cell.substr(0, cell.find(':')));
  return word == "total" || word == "totals" || word == "sum" || word == "grand total";
}

class SheetReader {
 public:
  SheetReader(Input& input, Format format, const Options& options)
      : input_(input),
        options_(options),
        rows_(split_rows(input, format, options)),
        header_(take_header(rows_, format)),
        marks_{rows_.separator, options.decimal} {
    std::vector<std::string_view> names(options.names.begin(), options.names.end());
    if (names.empty() && format == Format::bed) names = split("chrom start end", ' ');
    if (names.empty() && format == Format::fai) names = split("name length offset linebases linewidth", ' ');
    for (const std::string_view name : header_ ? header_->cells : names)
      columns_.push_back({std::string(name)});
  }

  Value read() {
    survey();
    input_.spend(std::string_view(input_.text).substr(0, 1), columns_.size() * column_cost);
    expr::Table fields = name_fields();
    expr::Grid grid{input_.name};
    grid.rows.reserve(row_count_);
    grid.cells.reserve(cell_count_);
    each_row([&](const Row& row) { add_row(row, grid); });
    return Value::list(expr::Table::rows_of(std::move(fields), std::move(grid)));
  }

 private:
  struct Column {
    std::string name;  ///< Empty if it has neither a name nor values.
    std::size_t field = 0;
    Value fault;  ///< The error for using it, if its name is not Unicode or is repeated.
  };

  template <class Visit>
  void each_row(Visit visit) const {
    Splitter rows = rows_;
    while (auto row = rows.next()) {
      if (!row->is_comment ||
          (!options_.comments && row->cells.size() == columns_.size() && is_value_with_hash(row->cells[0])))
        visit(*row);
    }
  }

  /// Finds every mistake, and whatever passes a limit, before any value is made.
  void survey() {
    Row last;
    each_row([&](Row& row) {
      if (row_count_ > 0 && row.is_comment != last.is_comment) {
        ask_for_option(
            input_, (row.is_comment ? row : last).written, "this line may be a comment or a row",
            "for a comment, put a space after the `#`; for a row, read it with `{comments: false}`");
      }
      const std::size_t width = columns_.size();
      for (std::size_t i = 0; i < row.cells.size(); ++i) {
        if (!row.cells[i].empty()) survey_cell(row, i);
      }
      input_.count(row.written, columns_.size() + (columns_.size() - width) * row_count_,
                   header_ ? header_->written.size() : 0);
      ++row_count_;
      cell_count_ += std::min(row.cells.size(), columns_.size());
      last = std::move(row);
    });
    if (row_count_ == 0 || options_.totals == false) return;
    const std::string_view all = std::exchange(rows_.rest, {rows_.rest.data(), last.written.data()});
    if (options_.totals) return;
    if (may_be_totals(last)) {
      ask_for_option(
          input_, last.written, "this row may be data, or the totals of the rows above",
          "read it with `{totals: true}` to leave the row out, or with `{totals: false}` to keep it");
    }
    rows_.rest = all;
  }

  void survey_cell(const Row& row, std::size_t column) {
    if (column >= columns_.size() && (header_ || !options_.names.empty())) {
      fail(input_, row.written,
           fmt::format("this row has {}, but the header has {}", count_of(row.cells.size(), "cell"),
                       columns_.size()),
           "quote a cell that holds the separator, name the extra column, or leave out a title with `skip`");
    }
    if (column >= columns_.size()) columns_.resize(column + 1);
    if (columns_[column].name.empty()) columns_[column].name = fmt::format("column{}", column + 1);
    marks_.learn(row.cells[column]);
  }

  bool may_be_totals(const Row& last) const {
    if (std::none_of(last.cells.begin(), last.cells.end(), is_label_of_totals)) return false;
    std::vector<double> sums(last.cells.size());
    each_row([&](const Row& row) {
      for (std::size_t i = 0; i < std::min(sums.size(), row.cells.size()); ++i)
        sums[i] += marks_.likely_number(row.cells[i]).value_or(0);
    });
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const auto total = marks_.likely_number(last.cells[i]);
      if (total && std::abs(*total - sums[i]) > 1e-6 * std::abs(*total)) return false;
    }
    return row_count_ > 1 && last.numbers() > 0;
  }

  expr::Table name_fields() {
    expr::Table fields;
    std::unordered_map<std::string_view, std::size_t> positions;
    for (Column& column : columns_) {
      if (column.name.empty()) continue;
      column.field = positions.try_emplace(column.name, fields.size()).first->second;
      if (column.field < fields.size()) {
        column.fault = Value::missing(fmt::format("`{}` has several columns called `{}`, which differ",
                                                  input_.name, printable(column.name)),
                                      "rename them, or name every column with `{skip: 1, header: [...]}`");
        continue;
      }
      if (header_ && input_.is_garbled(column.name))
        column.fault = input_.scalar(header_->written, column.name);
      fields.set(column.name, column.fault);
    }
    return fields;
  }

  void add_row(const Row& row, expr::Grid& grid) {
    const std::size_t first = grid.cells.size();
    const std::size_t line = input_.line_of(row.written);
    for (std::size_t i = 0; i < std::min(row.cells.size(), columns_.size()); ++i) {
      const Column& column = columns_[i];
      const std::string_view cell = row.cells[i];
      if (column.name.empty()) continue;
      if (first + column.field == grid.cells.size()) {
        const bool is_read = !cell.empty() && !column.fault.is_unreadable();
        grid.cells.push_back(is_read ? marks_.read(input_, row.written, cell) : column.fault);
      } else if (Value& earlier = grid.cells[first + column.field]; earlier.spelling() != cell) {
        earlier = Value::unreadable(std::string(cell), column.fault).on_line(line);
      }
    }
    grid.rows.push_back({static_cast<std::uint32_t>(grid.cells.size()), static_cast<std::uint32_t>(line)});
  }

  Input& input_;
  const Options& options_;
  Splitter rows_;
  std::optional<Row> header_;
  DecimalMarks marks_;
  std::vector<Column> columns_;
  std::size_t row_count_ = 0;
  std::size_t cell_count_ = 0;
};

}  // namespace

Value read_sheet(Input& input, Format format, const Options& options) {
  return SheetReader(input, format, options).read();
}

}  // namespace stint::data
