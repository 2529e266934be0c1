#include "stint/data/toml.hpp"

#include <doctest/doctest.h>

#include "stint/base/text.hpp"
#include "stint/data/read.hpp"

using namespace stint;
using data::TomlNode;

TEST_CASE("TOML keeps its order, and its places in bytes") {
  const SourceFile source{
      "w.toml",
      "z = { 'é' = \"é\", b = [1, 2.5] }\nday = 2024-05-01 10:00:00 # x\n[steps.y]\n[steps.x]\n"
      "big = 9007199254740993\n[steps]\nok = true"};
  const auto written = [&](Span span) { return source.text.substr(span.begin, span.end - span.begin); };
  const TomlNode root = data::parse_toml(source);
  CHECK(data::to_json(root.to_value()) == R"({"z":{"é":"é","b":[1,2.5]},"day":"2024-05-01 10:00:00",)"
                                          R"("steps":{"y":{},"x":{"big":9007199254740993},"ok":true}})");
  const TomlNode& table = *root.find("z");
  CHECK(written(table.find("é")->key_span) == "'é'");
  CHECK(written(table.find("é")->span) == "\"é\"");
  CHECK(written(table.find("b")->key_span) == "b");
  CHECK(written(table.find("b")->span) == "[1, 2.5]");
  CHECK(written(table.find("b")->children[1].span) == "2.5");
  CHECK(written(root.find("steps")->find("x")->key_span) == "x");
  CHECK(written(root.find("steps")->find("ok")->span) == "true");
  CHECK(root.find("absent") == nullptr);
}

TEST_CASE("a byte of a string's value is traced to the file") {
  for (const std::string string : {R"("é\t\"\u00e9\U0001F600\\X")", R"('a\tX')", "'''\na\\\n''X'''''",
                                   "\"\"\"\na \\  \n\n   X\"\"\"", "\"\"\"\\\n X\"\"\"\""}) {
    INFO(string);
    const SourceFile source{"w.toml", "# é\nrun = " + string + "\n"};
    const TomlNode node = data::parse_toml(source).children.at(0);
    CHECK(node.span.end == source.text.size() - 1);
    CHECK(data::source_offset(source, node.span, node.scalar.as_text().find('X')) == source.text.find('X'));
  }
}

TEST_CASE("no-break spaces outside strings are spaces") {
  const SourceFile source{"w.toml", "\u00a0\u00a0run\u00a0=\u00a0'a\u00a0b'\n"};
  const TomlNode node = data::parse_toml(source).children.at(0);
  CHECK(node.key == "run");
  CHECK(node.scalar.as_text() == "a\u00a0b");
  CHECK(node.span.begin == source.text.find('\''));
}

TEST_CASE("the usual mistakes in TOML get a hint") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"mem = 4G\n", "put it in quotes: \"4G\""},
      {"[a]\ntime = 1:30:00 # x\n", "put it in quotes: \"1:30:00\""},
      {"run = ./tool --n=1, 2\n", "put it in quotes: \"./tool --n=1, 2\""},
      {"a = [1,\n  cats, dogs]\n", "put it in quotes: \"cats\""},
      {"a = { mem = 4G }\n", "put it in quotes: \"4G\""},
      {"local = True\n", "write `true`"},
      {"mem =\n", "this key has no value"},
      {"run = \"grep '\\d'\"\n", "a backslash"},
      {"run = \"C:\\users\"\n", "a backslash"},
      {"run = \"echo \"hi\"\"\n", "a quote inside the text"},
      {"run = \"echo\nmem = 1\n", "w.toml:1:7: error: this string is not closed"},
      {"run = '''\necho\n", "w.toml:1:7: error: this string is not closed"},
      {"run = “echo”\n", "curly quote"},

      {"a = 1\na = 2\n", "given once"},
      {"[a]\n[a]\n", "given once"},
      {"env = {\n  A = \"1\"\n}\n", "must be on one line"},
      {"env = { A = \"1\",\n  B = \"2\" }\n", "must be on one line"},
      {"mem: 4\n", "write `key = value`"},
      {"[=a]\n", "w.toml:1:2: error"},
      {"a = [}\n", "w.toml:1:6: error"},
  };
  for (const auto& each : cases) {
    std::string message = "accepted";
    try {
      data::parse_toml({"w.toml", each.first});
    } catch (const DiagnosticError& error) {
      message = error.render();
    }
    INFO(message);
    CHECK(contains(message, each.second));
  }
}
