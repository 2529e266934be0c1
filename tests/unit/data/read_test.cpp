#include "stint/data/read.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "stint/base/diagnostic.hpp"
#include "stint/base/text.hpp"

using namespace stint;
using namespace std::string_literals;
using expr::Value;

namespace {

struct Case {
  std::string name;
  std::string bytes;
  std::string expected;
};

/// The value as JSON, or the error as it is printed.
std::string outcome(std::string_view bytes, std::string_view name) {
  try {
    return data::to_json(data::parse(bytes, name));
  } catch (const DiagnosticError& error) {
    return error.render();
  }
}

void check_all(const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    INFO(each.name, ": ", printable(each.bytes));
    CHECK(outcome(each.bytes, each.name) == each.expected);
  }
}

}  // namespace

TEST_CASE("text is decoded from the encodings that editors and spreadsheets save") {
  for (const std::string& bytes :
       {"é€\na\n"s, "\xEF\xBB\xBFé€\r\na\r\n"s, "\xE9\x80\ra\r"s, "é\x80\na\r\n"s,
        "\xFF\xFE\xE9\0\xAC\x20\r\0\n\0a\0\n\0"s, "\xFE\xFF\0\xE9\x20\xAC\0\n\0a\0\n"s,
        "\xE9\0\xAC\x20\n\0a\0\n\0"s, "\0\xE9\x20\xAC\0\n\0a\0\n"s,
        "\xFF\xFE\0\0\xE9\0\0\0\xAC\x20\0\0\n\0\0\0a\0\0\0\n\0\0\0"s}) {
    INFO(printable(bytes));
    CHECK(data::decode_text(bytes) == "é€\na\n");
  }
  CHECK(data::decode_text("\xFF\xFE\x3D\xD8\x00\xDE"s) == "😀");
}

TEST_CASE("an untidy sheet gives the clean sheet's result") {
  const std::string clean = R"([{"id":"007","size":1234.5,"note":"a, b"},{"id":"1e5","size":-2,"note":"é"}])";
  const std::string rows = "007,1234.5,\"a, b\"\n1e5,-2,é\n";
  const std::string sheet = "id,size,note\n" + rows;
  for (const std::string& bytes :
       std::vector<std::string>{sheet,
                                "\xEF\xBB\xBF" + sheet,
                                "sep=,\n" + sheet,
                                "```csv\n" + sheet + "```\n",
                                "My samples\n" + sheet,
                                "Samples, May\n\n" + sheet,
                                "My samples,,\n,,\n" + sheet,
                                "Exported:,2024-05-01\n" + sheet,
                                "Sample,Details,\n" + sheet,
                                "# it's \"new\n# a, b, c\n" + sheet + "#x,1,gone\n",
                                "#" + sheet,
                                "[Header]\nDate,today\n[Data]\n" + sheet,
                                sheet + ",,\n  \n",
                                sheet + "Total,1232.5,\n",
                                "id,size,note\n,(mm),\n" + rows,
                                "id , size,note,\n\n 007, 1234.5 , \"a, b\" ,\n\"1e5\",\u22122,é\u00a0,",
                                "id,size,note\r\n007,\"1,234.5\",\"a, b\"\r\n1e5,-2,\xE9\r\n",
                                "id\tsize\tnote\n007\t1234.5\ta, b\n1e5\t-2\té\n",
                                "id;size;note\n007;1234,5;a, b\n1e5;-2;é\n",
                                "id;size;note\n007;1.234,5;a, b\n1e5;-2;é\n",
                                "id;size;note\n007;1\u00a0234,5;a, b\n1e5;-2;é\n"}) {
    INFO(printable(bytes));
    CHECK(outcome(bytes, "s.CSV") == clean);
  }
  CHECK(outcome(sheet, "result") == clean);
}

TEST_CASE("sheets of every shape") {
  check_all({
      {"s.csv", "id\n298098\n007\n7\n", R"([{"id":298098},{"id":"007"},{"id":7}])"},
      {"s.csv", "My samples\n\nid\na;b\nc\n", R"([{"id":"a;b"},{"id":"c"}])"},
      {"s.csv", "ratio\n1,5\n2,5\n", R"([{"ratio":1.5},{"ratio":2.5}])"},
      {"s.csv", "n\n\"1,200\"\n", R"([{"n":"1,200"}])"},
      {"s.csv", "a;b;c\n1.10;1,234;0,5\n", R"([{"a":"1.10","b":1.234,"c":0.5}])"},
      {"s.tsv", "a\tb\n1,5\t0,25\n2.000\t1\n", R"([{"a":1.5,"b":0.25},{"a":2000,"b":1}])"},
      {"s.tsv", "a\tb\nx\t0,5\ny\t2,75\n", R"([{"a":"x","b":0.5},{"a":"y","b":2.75}])"},
      {"s.tsv", "a\tb\nx\t1,05\n", R"([{"a":"x","b":1.05}])"},
      {"s.tsv", "a\tgpus\nx\t0,1\ny\t2,3\n", R"([{"a":"x","gpus":"0,1"},{"a":"y","gpus":"2,3"}])"},
      {"s.csv", "Samples, batch 3\n\nid,file\na,x\n", R"([{"id":"a","file":"x"}])"},
      {"s.csv", "Samples, batch 3\nid,n\na,1\n", R"([{"id":"a","n":1}])"},
      {"s.csv", "Project,Liver\n,\nid,n\na,1\nb,2\n", R"([{"id":"a","n":1},{"id":"b","n":2}])"},
      {"s.csv", "id,n\n\na,NA\nb,2\n", R"([{"id":"a","n":"NA"},{"id":"b","n":2}])"},
      {"s.csv", "id, file\n\na, x\nb, y\n", R"([{"id":"a","file":"x"},{"id":"b","file":"y"}])"},
      {"s.csv", "My samples\nid\na\n", R"([{"id":"a"}])"},
      {"s.csv", "arm, dose\nctrl,vehicle\nB,10\n",
       R"([{"arm":"ctrl","dose":"vehicle"},{"arm":"B","dose":10}])"},
      {"s.tsv", "a\tb\n0,4\t01,02\n", R"([{"a":"0,4","b":"01,02"}])"},
      {"s.csv", "#controls\nlabel\nA\n", R"([{"label":"A"}])"},
      {"s.csv", "#Made by me,in March\nx,y\nA,b\n", R"([{"x":"A","y":"b"}])"},
      {"s.tsv", "#genome\thg38\n#sample\treads\nA\t10\n", R"([{"sample":"A","reads":10}])"},
      {"s.csv", "a,b\n", "[]"},
      {"s.csv", "a,b,c\n1,,3\n4\n", R"([{"a":1,"b":null,"c":3},{"a":4,"b":null,"c":null}])"},
      {"s.csv", "a,b\n\"x\n\"\"y\"\"\",\"Big\" 5\"\n", R"([{"a":"x\n\"y\"","b":"\"Big\" 5\""}])"},
      {"s.csv", ",a\n0,x\n", R"([{"column1":0,"a":"x"}])"},
      {"s.csv", "a,n\nx,1\ny,2\ntotal,9\n", R"([{"a":"x","n":1},{"a":"y","n":2},{"a":"total","n":9}])"},
      {"s.csv", "a;b\n1,2,3;1.10\n4,5;2\n", R"([{"a":"1,2,3","b":"1.10"},{"a":"4,5","b":2}])"},
      {"s.tsv", "lanes\tsizes\tx\n1,2\t100,200\t0.5\n", R"([{"lanes":"1,2","sizes":"100,200","x":0.5}])"},
  });
  const Value sheet = data::parse("a,b\n\n\"x\ny\",1\nz,\n", "s.csv");
  CHECK(sheet.as_list()[1].as_table().find("b")->why_missing() == "column `b` is empty on line 5 of `s.csv`");
}

TEST_CASE("a line that starts with # is a comment, unless it is the header or starts with a value") {
  check_all({
      {"s.csv", "id,n\nS1,1\n#S2,2\n", R"([{"id":"S1","n":1}])"},
      {"s.csv", "id,n\n1,x\n#2,y\n3,z\n", R"([{"id":1,"n":"x"},{"id":3,"n":"z"}])"},
      {"s.csv", "id,n\n#S1,1\n#S2,2\n", "[]"},
      {"s.csv", "#id\nS1\nS2\n", R"([{"id":"S1"},{"id":"S2"}])"},
      {"s.csv", "#id,file\n#S1,a\nS2,b\n", R"([{"id":"S2","file":"b"}])"},
      {"s.csv", "colour,n\n#ff0000,1\n#00ff00,2\n",
       R"([{"colour":"#ff0000","n":1},{"colour":"#00ff00","n":2}])"},
      {"s.csv", "id,n\nS1,1\n\"#2\",2\n", R"([{"id":"S1","n":1},{"id":"#2","n":2}])"},
  });
  for (const std::string first : {"#2", "#N/A"})
    CHECK(contains(outcome("id,n\nS1,1\n" + first + ",2\n", "s.csv"),
                   "s.csv:3:1: error: this line may be a comment"));
}

TEST_CASE("JSON as programs write it") {
  check_all({
      {"r.json", R"({"b": [1, 2.5, 1E0, "007", true, null], "a": {}})",
       R"({"b":[1,2.5,1,"007",true,null],"a":{}})"},
      {"r", "// note\n{\"a\": [1,], /* x */ \"b\": \"// NaN,]\", \"c\": None,}",
       R"({"a":[1],"b":"// NaN,]","c":null})"},
      {"r", "[9007199254740993, 123456789012345678901234]",
       R"(["9007199254740993","123456789012345678901234"])"},
      {"r", "{\"a\": 1}\n\n{\"a\": 2}\n", R"([{"a":1},{"a":2}])"},
      {"r.jsonl", "{\"a\": 1}\n", R"([{"a":1}])"},
      {"r", "\"a b\"\n", R"("a b")"},
      {"r", "[\"a\"]\n", R"(["a"])"},
  });
  const Value odd = data::parse("[NaN, Infinity, -Infinity]", "r");
  CHECK(std::isnan(odd.as_list()[0].amount()));
  CHECK(odd.as_list()[1].amount() == INFINITY);
  CHECK(odd.as_list()[2].amount() == -INFINITY);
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
      {"r.ini", "; note\n[a]\nb = x\n", R"({"a":{"b":"x"}})"},
  });
}

TEST_CASE("errors name the place and the cause") {
  const std::vector<Case> cases{
      {"r", "{\"a\": 1,\n \"b\": ", "r:2:6: error: the JSON ends too early"},
      {"r", "{'a': 1}", "json.dumps"},
      {"r", "[1, 2]\ndone\n", "r:2:1: error: this is not valid JSON"},
      {"r", "[,]", "r:1:2: error: this is not valid JSON"},
      {"r", "loading\n{\"a\": 1}\n", "r:1:1: error: there is other text before the JSON"},
      {"r", "a=1\nwarning: x\nb=2\n", "r:2:1: error: this line is not `key=value`"},
      {"r", "a=1\na=2\n", "r:2:1: error: `a` is given twice"},
      {"s.csv", "a,b\n1,2\n3,4,5\n", "s.csv:3:1: error: this row has 3 cells, but the header has 2"},
      {"s.csv", "a,b\nx,y,z\nu,v,w\n", "s.csv:2:1: error: this row has 3 cells"},
      {"s.csv", "a,b\n1,\"x\n2,y\n", "s.csv:2:3: error: this quote is not closed"},
      {"s.csv", "a,a\n1,2\n", "two columns are called `a`"},
      {"s.csv", "1,2\n3,4\n", "the sheet has no header"},
      {"s.csv", "a;b\n1,5;3.400\n", "s.csv:2:1: error: `3.400` may have a decimal point or a thousands mark"},
      {"s.csv", "PK\x03\x04", "save the sheet as CSV"},
      {"s.csv", "a\n\xcf\xf0\xee\xe1\xe0\n", "save the file as UTF-8"},
      {"r", "some text\0"s, "r:1:10: error: a data file cannot hold a NUL byte"},
      {"r.yaml", "a: 1\n", "YAML"},
      {"r", std::string(100'000, '['), "nested more than 100 deep"},
      {"r.toml", "a = " + std::string(100'000, '['), "nested more than 100 deep"},
      {"r.toml", join(std::vector<std::string>(100'000, "a"), ".") + " = 1", "nested more than 100 deep"},
      {"r", std::string(data::largest_file + 1, '1'), "at most 64M"},
  };
  for (const Case& each : cases) {
    const std::string message = outcome(each.bytes, each.name);
    INFO(message);
    CHECK(contains(message, each.expected));
  }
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
        "[2048,90,null,\"7\",7,true,\"1.50\",\"\\\"\\\\\\u0009\xFF\"]");
}
