#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "stint/expr/value.hpp"

namespace stint::cli {

/// Rows whose columns are found as they are filled.
class Sheet {
 public:
  /// Adds a row. The other methods that change something work on the last.
  void add_row() { rows_.emplace_back(); }
  /// Columns are ordered by `group`, and then as they came. A table becomes a column `NAME.FIELD` for each
  /// field. If another group has the name, the column is `prefix.NAME`, unless the row has the same value
  /// there.
  void set(int group, std::string_view prefix, const std::string& name, const expr::Value& value);
  /// So that no other group takes the name.
  void add_column(int group, const std::string& name);

  bool is_empty() const { return rows_.empty(); }
  /// A leading `-` puts the largest first. Rows without the field come last. Throws Error if there is no such
  /// column.
  void sort_by(std::string_view field);
  /// Drops the columns of this group that are the same in every row.
  void drop_constant(int group);
  void drop_empty();

  std::string as_table() const;
  std::string as_csv() const;
  expr::Value as_json() const;

 private:
  struct Column {
    std::string name;
    int group = 0;
    bool is_dropped = false;
  };

  std::vector<std::size_t> shown_columns() const;
  static const expr::Value& cell(const expr::List& row, std::size_t column);

  std::vector<Column> columns_;
  std::unordered_map<std::string, std::size_t> positions_;
  std::vector<expr::List> rows_;
};

}  // namespace stint::cli
