#include "stint/data/read.hpp"

#include <cmath>

#include "outcomes.hpp"

using namespace stint;
using namespace stint::testing;
using namespace std::string_literals;
using expr::Value;

TEST_CASE("text is decoded from each form of Unicode, with any line ends") {
  for (const std::string& bytes : {"aé\n€\n"s,
                                   "\xEF\xBB\xBF"
                                   "aé\r\n€\r\n"s,
                                   "aé\r€"s,
                                   "\xFF\xFE"
                                   "a\0\xE9\0\r\0\n\0\xAC\x20"s,
                                   "\xFE\xFF\0a\0\xE9\0\n\x20\xAC"s, "a\0\xE9\0\n\0\xAC\x20"s,
                                   "\xFF\xFE\0\0a\0\0\0\xE9\0\0\0\n\0\0\0\xAC\x20\0\0"s}) {
    check_all({{"r", bytes, R"(["aé","€"])"}});
  }
  check_all({{"r", "\xFF\xFE\x3D\xD8\x00\xDE"s, "\"😀\""}, {"r", "\uFFFD", "\"\uFFFD\""}});
}

TEST_CASE("other bytes spoil only the value that holds them") {
  for (const Case& file : std::vector<Case>{{"r.json", "{\"a\": \"\xE9\",\n\"b\": 1}"},
                                            {"r.yaml", "a: \xE9\nb: 1\n"},
                                            {"r.env", "a=\xE9\nb=1\n"}}) {
    const expr::Table fields = read(file).as_table();
    CHECK(fields.find("a")->is_unreadable());
    CHECK(fields.find("a")->line() == 1);
    CHECK(data::to_json(*fields.find("b")) == "1");
  }
  check_all({{"r.toml", "a = 1 # \xE9\n", R"({"a":1})"}});
  check_errors({{"r.toml", "a = 1\nb = '\xE9'\n", "r.toml:2:5: error: this text is not UTF-8"}});
}

TEST_CASE("a number keeps its spelling and its type") {
  check_all({{"r.json", "[1.0, 1, 1.10, 1e-5, 1E5, -0.0]", "[1.0,1,1.10,1e-5,1E5,-0.0]"},
             {"r.toml", "a = [1.0, +1_000.50, 1e6, 0x10, inf]", R"({"a":[1.0,1000.50,1e6,16,null]})"}});
  CHECK(read({"r.json", "1.10"}).amount() == 1.1);
}

TEST_CASE("JSON as programs write it") {
  check_all({
      {"r.json", R"({"b": [1, 2.5, 1E0, "007", true, null], "a": {}})",
       R"({"b":[1,2.5,1E0,"007",true,null],"a":{}})"},
      {"r", "// note\n{\"a\": [1,], /* x */ \"b\": \"// NaN,]\", \"c\": None,}",
       R"({"a":[1],"b":"// NaN,]","c":null})"},
      {"r", "[9007199254740993, 123456789012345678901234]", "[9007199254740993,123456789012345678901234]"},
      {"r", "{\"a\": 1}\n\n{\"a\": 2}\n", R"([{"a":1},{"a":2}])"},
      {"r.jsonl", "{\"a\": 1}\n", R"([{"a":1}])"},
      {"r", "\"a b\"\n", R"("a b")"},
      {"r", "# \"x\n[True, False, {\"a\": 1, \"a\": 1}]", R"([true,false,{"a":1}])"},
      {"r", "[\"a\"]\n", R"(["a"])"},
  });
  const Value odd = data::parse("[NaN, Infinity, -inf]", "r");
  CHECK(std::isnan(odd.as_list()[0].amount()));
  CHECK(odd.as_list()[1].amount() == INFINITY);
  CHECK(odd.as_list()[2].amount() == -INFINITY);
  CHECK(data::to_json(odd, true) == "[NaN,Infinity,-Infinity]");
}

TEST_CASE("a file with no known extension is read by its content") {
  check_all({
      {"r", " \n\n", "null"},
      {"r", " 42\n", "42"},
      {"r", "007\n", R"("007")"},
      {"r", "a, b\n", R"("a, b")"},
      {"r", "a.txt\nb, c.txt\nd.txt\n", R"(["a.txt","b, c.txt","d.txt"])"},
      {"r", "#x\nexport a=1e5\nb = \"x # \\\"y\" # z\nc='$d'\nd=p q # r\ne=\nf=#0f0",
       R"({"a":"1e5","b":"x # \"y","c":"$d","d":"p q","e":null,"f":"#0f0"})"},
      {"r", "width=9000 height=7000\n", R"({"width":9000,"height":7000})"},
      {"r", "id=007\nxs=[1, 2]\n", R"({"id":"007","xs":[1,2]})"},
      {"r", "[a]\nb = ['x',\n 'y']\n", R"({"a":{"b":["x","y"]}})"},
      {"r", "id=1e5\nv=1.10\nxs=[1, 2]\nn=1_000\n", R"({"id":"1e5","v":"1.10","xs":[1,2],"n":1000})"},
      {"r", "a_1.fq,a_2.fq\nb_1.fq,b_2.fq\n", R"(["a_1.fq,a_2.fq","b_1.fq,b_2.fq"])"},
      {"r", "year=2020/a.parquet\nyear=2021/a.parquet\n", R"(["year=2020/a.parquet","year=2021/a.parquet"])"},
      {"r", "rate=1,seed=1\nrate=2,seed=1\n", R"(["rate=1,seed=1","rate=2,seed=1"])"},
      {"r", "year=2020/a.parquet\n", R"("year=2020/a.parquet")"},
      {"r", "day=2020/01/02\n", R"({"day":"2020/01/02"})"},
      {"r", "url=https://host/a?b=c\n", R"({"url":"https://host/a?b=c"})"},
      {"r.jsonl", "[\n{\"a\": 1}]", R"([{"a":1}])"},
      {"r", "in=a/b\nout=c/d\n", R"({"in":"a/b","out":"c/d"})"},
      {"r.txt", "a=1\n", R"(["a=1"])", R"({"format": "lines"})"},
      {"r.txt", "a,b\n1,2\n", R"([{"a":1,"b":2}])", R"({"format": "csv"})"},
      {"r.ini", "; note\n[a]\nb = x\n", R"({"a":{"b":"x"}})"},
  });
}

TEST_CASE("errors name the place and the cause") {
  check_errors({
      {"r", "{\"a\": 1,\n \"b\": ", "r:2:6: error: the JSON ends too early"},
      {"r", "{'a': 1}", "json.dumps"},
      {"r", "[1, 2]\ndone\n", "r:2:1: error: this is not valid JSON"},
      {"r", "[,]", "r:1:2: error: this is not valid JSON"},
      {"r", "loading\n{\"a\": 1}\n", "r:1:1: error: there is other text before the JSON"},
      {"r", "a=1\nwarning: x\nb=2\n", "r:2:1: error: this line is not `key=value`"},
      {"r", "a=1\na=2\n", "r:2:1: error: `a` is given twice"},
      {"r", "some text\0"s, "r:1:10: error: a data file cannot hold a NUL byte"},
      {"r.json", "{\"a\": 1,\n\"a\": 2}", "r.json:2:3: error: `a` is given twice"},
      {"r.json", "[NInf]", "this is not valid JSON"},
      {"r.json", "[1] [2]", "r.json:1:5: error: this is not valid JSON"},
      {"r.json", R"(["\udce9"])", "no character"},
  });
}

TEST_CASE("every format has the same limits" * doctest::test_suite("unsanitized")) {
  const std::string deep = repeated("[", 101) + repeated("]", 101);
  for (const Case& file : std::vector<Case>{{"r.json", deep},
                                            {"r.yaml", deep},
                                            {"r.toml", "a = " + deep},
                                            {"r.env", "a=" + deep},
                                            {"r.toml", repeated("a.", 100'000) + "a = 1"}})
    check_errors({{file.name, file.bytes, "nested more than 100 deep"}});
  for (const char* name : {"r.json", "r.yaml"}) check_all({{name, deep.substr(1, 200), deep.substr(1, 200)}});

  const std::string items = "[" + repeated("0,", data::most_values) + "0]";
  const std::string wide = "id" + repeated(",a", 1999) + "\n";
  check_errors(
      {{"r.json", items, "limit of 5000000 values"},
       {"r.toml", "a = [" + repeated("12345, ", data::most_values) + "0]", "limit of 5000000 values"},
       {"r", repeated("a\n", data::most_values + 1), "limit of 5000000 values"},
       {"s.csv", wide + repeated("x\n", 2501), "s.csv:2502:1: error: the file has more than the limit"},
       {"r", std::string(data::largest_file + 1, '1'), "at most 64M"}});
  CHECK(read({"s.csv", wide + repeated("x\n", 2500)}).as_list().size() == 2500);
}

TEST_CASE("a file that is far larger in memory than on disk is refused" *
          doctest::test_suite("unsanitized")) {
  const std::string nests = "[" + repeated(repeated("[", 20) + repeated("]", 20) + ",", 40'000) + "0]";
  for (const Case& file : std::vector<Case>{{"r.json", nests},
                                            {"r.yaml", nests},
                                            {"r.toml", "a = " + nests},
                                            {"r.toml", "a = [" + repeated("0,", 600'000) + "0]"},
                                            {"r.toml", repeated(repeated("a.", 20) + "a=0\n", 10'000)},
                                            {"s.csv", "id" + repeated(",a", 200'000) + "\nx\n"}})
    check_errors({{file.name, file.bytes, "limit of 20 times its size in memory"}});
  CHECK(read({"r.json", "[" + repeated("[0,1],", 600'000) + "0]"}).as_list().size() == 600'001);
}

TEST_CASE("a setting is a cell, or JSON if it starts as JSON does") {
  CHECK(data::parse_setting("007", "--set a").is_cell());
  CHECK(data::parse_setting(" a=b ", "--set a").as_text() == " a=b ");
  CHECK(data::to_json(data::parse_setting(R"([1, {"a": "b"}])", "--set a")) == R"([1,{"a":"b"}])");
  CHECK_THROWS_AS(data::parse_setting("[a, b]", "--set a"), DiagnosticError);
}

TEST_CASE("values are written as JSON") {
  CHECK(data::to_json(Value::list({Value::size(2048), Value::duration(90), Value::number(NAN),
                                   Value::text("7"), Value::cell("7"), Value::cell("true"),
                                   Value::cell("1.50"), Value::text("\"\\\t\xFF")})) ==
        "[2048,90,null,\"7\",7,true,\"1.50\",\"\\\"\\\\\\t\xFF\"]");
}
