#pragma once

#include "stint/expr/evaluate.hpp"

namespace stint::testing {

/// Names from a table. `pending` is never known and `skipped` was skipped; there are no files.
class TableScope final : public expr::Scope {
 public:
  TableScope() {
    using expr::Value;
    expr::Table row;
    row.set("id", Value::cell("007"));
    row.set("n", Value::cell("1e2"));
    row.set("flag", Value::cell("FALSE"));
    row.set("mem", Value::cell("4G"));
    row.set("empty", Value::missing("the cell is empty"));
    names_.set("row", Value::table(row));
    names_.set("rows", Value::list({Value::table(row), Value::table(row)}));
    names_.set("seven", Value::cell("7"));
  }

  int times_pending = 0;

  expr::Value lookup(const expr::Node& name) override {
    if (name.name == "skipped") throw expr::Skipped{"skipped"};
    if (name.name == "pending") {
      ++times_pending;
      throw expr::Pending{};
    }
    const expr::Value* found = names_.find(name.name);
    return found != nullptr ? *found : expr::Value::missing("no such name");
  }
  expr::Value select(const expr::Node&, std::span<const expr::Value> values) override {
    return expr::Value::list({values.begin(), values.end()});
  }
  expr::Value call(expr::HostFunction, const expr::Arguments& arguments) override { return arguments[0]; }

 private:
  expr::Table names_;
};

}  // namespace stint::testing
