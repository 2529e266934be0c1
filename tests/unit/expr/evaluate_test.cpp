#include <doctest/doctest.h>

#include <string>
#include <utility>
#include <vector>

#include "stint/base/text.hpp"
#include "stint/expr/units.hpp"
#include "support/table_scope.hpp"

namespace stint::expr {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

std::string value_of(const std::string& text) {
  testing::TableScope scope;
  return describe(evaluate_present(parse_expression(text), scope));
}

/// `[what is pointed at] message`.
template <class Use>
std::string error_of(const std::string& text, Use use) {
  try {
    use(text);
  } catch (const ExprError& error) {
    return "[" + text.substr(error.span.begin, error.span.end - error.span.begin) + "] " + error.what();
  }
  return "no error";
}

void check_values(const Cases& cases) {
  for (const auto& each : cases) {
    CAPTURE(each.first);
    CHECK(value_of(each.first) == each.second);
  }
}

TEST_CASE("operators have Python's precedence, and ?? binds more tightly than arithmetic") {
  check_values({{"1 + 2 * 3", "7"},
                {"1\u00a0+\u00a02", "3"},
                {"-2 ** 2", "-4"},
                {"2 ** -1", "0.5"},
                {"2 ** 3 ** 2", "512"},
                {"7 // -2", "-4"},
                {"-7 % 3", "2"},
                {"1 - 2 - 3", "-4"},
                {"not 1 == 2 and 3 > 2", "true"},
                {"0 or 'x'", "\"x\""},
                {"1 if 0 else 2 if 0 else 3", "3"},
                {"row.empty ?? 1 + 2", "3"},
                {"2 * nothing.a.b ?? -3", "-6"},
                {"(row.empty + 1) ?? 5", "5"},
                {"skipped.x ?? 4", "4"},
                {"[1][3] ?? 9", "9"},
                {"max([]) ?? 0", "0"},
                {"2 not in [1, 3]", "true"},
                {"'n' in row", "true"},
                {"1_000e-3", "1000e-3"},
                {"1_000e-3 * 1", "1"}});
}

TEST_CASE("lists, tables and text") {
  check_values({{"[x * y for x in [1, 2] for y in range(x + 1) if y]", "[1, 2, 4]"},
                {"[[x for x in [x, x]] for x in [5]]", "[[5, 5]]"},
                {"sum(x for x in range(5))", "10"},
                {"[1, 2, 3][-1]", "3"},
                {"[1, 2, 3][1:]", "[2, 3]"},
                {"'abc'[:-1] + 'd'", "\"abd\""},
                {"'café'[3] + 'éa'[:1]", "\"éé\""},
                {"range(5)[::-2]", "[4, 2, 0]"},
                {"range(5)[1:99:2]", "[1, 3]"},
                {"range(0, 0.4, 0.1)[3] == 0.3", "true"},
                {"rows.id", "[007, 007]"},
                {"{a = 1, 'b c': 2}['b c']", "2"},
                {"join([[1], [2, 'x']], '-')", "\"1-2-x\""},
                {"sorted([{n = 10}, {n = 9}], 'n').n", "[9, 10]"},
                {"sorted(split('10,9', ','))", "[9, 10]"},
                {"unique([1, 2, 1])", "[1, 2]"},
                {"range(0, 1, 0.25)", "[0, 0.25, 0.5, 0.75]"},
                {"range(3, 0, -1)", "[3, 2, 1]"},
                {"stem('a/b.tar.gz')", "\"b.tar\""},
                {"dirname(['a/b/', 'c'])", "[\"a\", \".\"]"},
                {"len('é')", "1"},
                {"pad(7, 3)", "\"007\""},
                {"pad(-3, 4)", "\"-003\""},
                {"fixed(2 / 3, 2)", "\"0.67\""},
                {"zip([1, 2], ['a', upper('b')])[1]", "[2, \"B\"]"}});
}

TEST_CASE("a cell keeps its text, and is a number beside a number") {
  check_values({{"row.id == 7", "true"},
                {"row.id == seven", "false"},
                {"row.id + 1", "8"},
                {"row.id + '_L1'", "\"007_L1\""},
                {"row.n * seven", "700"},
                {"row.n > seven", "true"},
                {"1 if row.flag else 2", "2"},
                {"row.flag == false", "true"},
                {"row.mem * 2", "8G"},
                {"unique([row.id, seven])", "[007, 7]"},
                {"row.ID", "007"}});
}

TEST_CASE("a cell as a condition") {
  const auto cell = [](const std::string& word) { return "split('" + word + "', ' ')[0]"; };
  for (const char* word : {"N", "n", "F", "No", "0.0", "FALSCH", "FAUX", "FALSO", "NÃO"})
    check_values({{"not " + cell(word), "true"}});
  for (const char* word : {"Y", "t", "WAHR", "VRAI", "VERDADERO", "VERO", "VERDADEIRO"})
    check_values({{"not " + cell(word), "false"}, {cell(word) + " == true", "true"}});
  for (const std::string word : {"NA", "N/A", "NaN", "null"}) {
    CHECK(error_of("not " + cell(word), value_of) ==
          "[" + cell(word) + "] \"" + word + "\" is neither true nor false");
    check_values({{cell(word) + " == true", "false"}, {cell(word) + " != false", "true"}});
  }
  check_values({{cell("F") + " == " + cell("N"), "false"},
                {cell("F") + " == 'f'", "false"},
                {cell("F") + " == 'F'", "true"},
                {"not 'N'", "false"}});
}

TEST_CASE("text that says no does not count as true") {
  for (const std::string word : {"false", "No", "off", "0"})
    CHECK(contains(error_of("not '" + word + "'", value_of), "neither true nor false"));
  check_values({{"['true' == true, 'False' == false, 'false' == true, not 'yes', not '']",
                 "[true, true, false, false, true]"}});
}

TEST_CASE("only a real number is finite, and among names `Nan` is a name") {
  check_values({{"[isfinite(x) for x in split('1e3 nan -inf NA', ' ')]", "[true, false, false, false]"},
                {"[isfinite(1G), isfinite(1e308 * 10), isfinite('1.5')]", "[true, false, true]"},
                {"sorted(split('Zoe Nan Al', ' '))", "[\"Al\", \"Nan\", \"Zoe\"]"}});
}

TEST_CASE("units") {
  check_values({{"1G / 1M", "1024"},
                {"1.5GiB + 512mb", "2G"},
                {"1h30m / 1min", "90"},
                {"sum([]) + 1G", "1G"},
                {"max('4G', '16G')", "\"16G\""},
                {"'4G' < '16G'", "true"},
                {"sorted(['16G', '4G'])", "[\"4G\", \"16G\"]"},
                {"sorted(['2-10', '10-2'])", "[\"10-2\", \"2-10\"]"},
                {"clamp(3G, 1G, 2G)", "2G"},
                {"as_size(4000) / 1M", "4000"},
                {"as_duration('1-00:00:00') / 1h", "24"},
                {"ceil(0.1 * 30)", "3"}});
}

TEST_CASE("an error points at its cause") {
  const Cases cases{
      {"1 + (4G + 2h)", "[4G + 2h] `+` cannot combine a size with a duration"},
      {"4G + 1", "[4G + 1] `+` cannot combine a size with a number"},
      {"1 + 30m", "[30m] `30m` could be minutes or megabytes"},
      {"1 / (2 - 2)", "[1 / (2 - 2)] this divides by zero"},
      {"row.empty * 2", "[row.empty] the cell is empty"},
      {"(1 / 0) ?? 2", "[1 / 0] this divides by zero"},
      {"maxx(1)", "[maxx] there is no function `maxx`"},
      {"clamp(1)", "[clamp(1)] `clamp` cannot take 1 argument"},
      {"1 < 2 < 3", "[<] comparisons cannot be chained"},
      {"a && b", "[&] `&` has no meaning in an expression"},
      {"'abc", "['abc] this text has no closing quote"},
      {"1 +", "[] expected a value, but the expression ends here"},
      {"split('9007199254740993', ',')[0] + 1",
       "[split('9007199254740993', ',')[0] + 1] 9007199254740993 has too many digits for exact arithmetic"},
      {"len(3)", "[3] `len` needs a list, but got 3"},
      {"[1][::0]", "[0] the step of a slice cannot be zero"},
      {"min(9, 10, 'NA')", "[min(9, 10, 'NA')] `min` got \"NA\" among numbers"},
      {"range(1e12)", "[range(1e12)] this value would be too large"},
      {"min([1, sqrt(-1)])", "[min([1, sqrt(-1)])] cannot compare NaN, which is item 2 of the list"},
      {"max([{a: 1}, {a: sqrt(-1)}].a)",
       "[max([{a: 1}, {a: sqrt(-1)}].a)] cannot compare NaN, which is the `a` of {a = NaN}"},
      {"sorted(split('10 9 NA', ' '))",
       "[sorted(split('10 9 NA', ' '))] cannot compare \"NA\", which is item 3 of the list"},
      {"not sqrt(-1)", "[sqrt(-1)] NaN is neither true nor false"},
      {"a[row.'b c' = 1]", "['b c'] expected the name of a field, but found `'b c'`"},
      {"a[row[b] = 1]", "[b] expected the name of a field, in quotes, but found `b`"},
      {"clamp(sqrt(-1), 1, 8)", "[clamp(sqrt(-1), 1, 8)] cannot compare NaN, which is not a number"}};
  for (const auto& each : cases) CHECK(error_of(each.first, value_of) == each.second);
}

TEST_CASE("a habit from Python or Jinja is told what to write instead") {
  const Cases cases{{"row.id.upper()", "`upper(value)`"},
                    {"row.id | default(1)", "`value ?? fallback`"},
                    {"rows | length", "`len(value)`"},
                    {"row.id is None", "`value ?? fallback`"},
                    {"','.join(rows)", "`join(list, ',')`"},
                    {"enumerate(rows)", "`range(len(list))`"},
                    {"row.'b c'", "`['b c']`"},
                    {"row.gpu", "`??`"},
                    {"1 < sqrt(-1)", "`isfinite`"},
                    {"4 G", "no space"},
                    {"split('1,5', ';')[0] * 2", "decimal mark"},
                    {"'a' / 'b'", "`folder + '/' + name`"},
                    {"'s' + 1", "str(i)"}};
  for (const auto& each : cases) {
    std::string hint = "no error";
    try {
      value_of(each.first);
    } catch (const ExprError& error) {
      hint = error.hint();
    }
    INFO(each.first, ": ", hint);
    CHECK(contains(hint, each.second));
  }
}

TEST_CASE("deep nesting is refused, in every form that could overflow the stack") {
  for (const char* piece : {"(", "[", "-", "not ", "1+", "a??", "2**", "1 if 1 else ", "{a=", "min("}) {
    std::string text;
    for (int i = 0; i < 100'000; ++i) text += piece;
    CAPTURE(piece);
    CHECK(contains(error_of(text + "1", value_of), "nests more than"));
  }
  CHECK(value_of(std::string(deepest_expression, '(') + "1" + std::string(deepest_expression, ')')) == "1");
}

TEST_CASE("a comprehension meets all that it must wait for in one pass") {
  testing::TableScope scope;
  CHECK_THROWS_AS(evaluate(parse_expression("[pending.x for i in range(5)]"), scope), Pending);
  CHECK(scope.times_pending == 5);
}

TEST_CASE("templates") {
  const auto rendered = [](const std::string& text) {
    testing::TableScope scope;
    return render(parse_template(text), scope);
  };
  const Cases cases{{"-Xmx{{ 1001M * 0.8 }}", "-Xmx800M"},
                    {"{{ 1.5min }} {{ 4 / 2 }} {{ row.id }}", "90 2 007"},
                    {"{{ '{{' }} }} {{ '}}' }}", "{{ }} }}"},
                    {"{{{ 1 }}..{{ 3 }}}", "{1..3}"},
                    {"{{ {a = {b = 1}}.a.b }}", "1"}};
  for (const auto& each : cases) CHECK(rendered(each.first) == each.second);
  CHECK(rendered("{{ '{%' }} if {%s}") == "{% if {%s}");
  CHECK(error_of("a {% if x %}", rendered) == "[{%] a template has no `{% %}` statements");
  CHECK(error_of("a {{ b", rendered) == "[{{] this `{{` is never closed");
  CHECK(error_of("{{ [1] }}", rendered) == "[[1]] a list cannot be written as text: [1]");
}

TEST_CASE("units are checked without evaluating, also in a branch that is not taken") {
  const auto kind_of = [](const std::string& text) {
    return infer_kind(parse_expression(text), [](const Node&) { return std::nullopt; });
  };
  CHECK(kind_of("a.b * 4B + 512M") == Value::Kind::size);
  CHECK(kind_of("size(x) / 1G * 1h") == Value::Kind::duration);
  CHECK(!kind_of("a.b * 4"));
  CHECK(error_of("1 if a else x * 1G + 2h", kind_of) ==
        "[x * 1G + 2h] `+` cannot combine a size with a duration");
  CHECK(error_of("max(x, 4G, 1)", kind_of) == "[max(x, 4G, 1)] cannot compare a size with a number");
}

}  // namespace
}  // namespace stint::expr
