// With a memo, an expression must give what it gives without one, and cost less.
#include "stint/expr/memo.hpp"

#include <doctest/doctest.h>

#include "stint/expr/evaluate.hpp"

namespace stint::expr {
namespace {

/// `rows` has a row for each key, with its `key` and its position `n`. Any other name is `wanted`.
class Rows final : public Scope {
 public:
  Rows(const List& keys, bool has_memo) : has_memo_(has_memo) {
    List rows;
    for (std::size_t n = 0; n < 100; ++n) {
      Table row;
      row.set("key", keys[n % keys.size()]);
      row.set("n", Value::number(static_cast<double>(n)));
      rows.push_back(Value::table(row));
    }
    rows_ = Value::list(std::move(rows));
  }

  Value lookup(const Node& name) override {
    if (name.name == "noted") ++noted;
    return name.name == "rows" ? rows_ : wanted;
  }
  Value select(const Node&, std::span<const Value>) override { return {}; }
  Value call(HostFunction, const Arguments&) override { return {}; }
  Memo* memo() override { return has_memo_ ? &memo_ : nullptr; }
  std::size_t effects() const override { return noted; }

  std::string outcome(const Node& expression) {
    try {
      return to_hex(digest_of(evaluate(expression, *this)));
    } catch (const ExprError& error) {
      return error.what();
    }
  }

  Value wanted;
  std::size_t noted = 0;

 private:
  bool has_memo_;
  Value rows_;
  Memo memo_;
};

Value table_of(Value field) {
  Table table;
  table.set("a", std::move(field));
  return Value::table(table);
}

TEST_CASE("an index finds what a scan finds, and fails where a scan fails, whatever the kinds of the keys") {
  const List values{Value::text("1"),
                    Value::cell("1"),
                    Value::cell("01"),
                    Value::cell("1.0"),
                    Value::number(1),
                    Value::number(0),
                    Value::number(-0.0),
                    Value::text("0G"),
                    Value::size(0),
                    Value::text("a"),
                    Value::boolean(true),
                    Value::cell("yes"),
                    Value::cell_read_as("1,0", Value::number(1)),
                    Value::cell_read_as("1.000", Value::missing("two readings")),
                    Value::missing("empty"),
                    table_of(Value::number(1)),
                    table_of(Value::number(1, "1.0")),
                    Value::list({Value::number(1)})};
  for (const char* text : {"[r.n for r in rows if r.key == wanted]",
                           "[r.n for r in rows if r.n > 2 and wanted == (r.key ?? 'a') and r.n % 3]",
                           "[r.n for r in rows if r.key == noted]", "wanted in rows.key"}) {
    const Node expression = parse_expression(text);
    for (const Value& first : values) {
      for (const Value& second : values) {
        Rows scanned({first, second}, false);
        Rows indexed({first, second}, true);
        std::string expected;
        std::string found;
        for (const Value& wanted : values) {
          scanned.wanted = indexed.wanted = wanted;
          expected += scanned.outcome(expression) + '\n';
          found += indexed.outcome(expression) + '\n';
        }
        CAPTURE(std::string(text) + " over " + describe(first) + " and " + describe(second));
        REQUIRE(found == expected);
        REQUIRE(indexed.noted == scanned.noted);
      }
    }
  }
}

TEST_CASE("a long list is not gone through again") {
  for (const char* text :
       {"[r.key for r in rows if r.n == wanted]", "wanted in rows.n", "sum(rows.n) + wanted",
        "sorted(rows, 'n')[1:][wanted]", "[r.n * 2 for r in rows][wanted]"}) {
    CAPTURE(std::string(text));
    const Node expression = parse_expression(text);
    Rows rows({Value::text("a")}, true);
    Effort effort;
    for (const double wanted : {10, 20, 30}) {
      rows.wanted = Value::number(wanted);
      effort = {};
      evaluate(expression, rows, effort);
    }
    CHECK(effort.steps < 20);
  }
}

TEST_CASE("a large table finds a name in any case, unless two fit") {
  Table table;
  for (int i = 0; i < 100; ++i) table.set("Key" + std::to_string(i), Value::number(i));
  table.set("KEY8", Value::number(-1));
  CHECK(table.find_in_any_case("kEY7")->amount() == 7);
  CHECK(table.find_in_any_case("KEY8")->amount() == -1);
  CHECK(table.find_in_any_case("key8") == nullptr);
}

}  // namespace
}  // namespace stint::expr
