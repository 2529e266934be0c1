#include "outcomes.hpp"

using namespace stint;
using namespace stint::testing;

TEST_CASE("plain scalars are cells, and quoted ones text") {
  check_all({
      {"c.yaml", "[no, 007, 1e5, 12, 1.0, 1e-5, True, 2024-05-01]",
       R"(["no","007","1e5",12,1.0,1e-5,true,"2024-05-01"])"},
      {"c.yml", "a: '12'\nb: \"null\"\nc: |\n  x\n  y\nd: >-\n  x\n  y\n",
       R"({"a":"12","b":"null","c":"x\ny\n","d":"x y"})"},
      {"c.yaml", "a: null\nb: ~\nc:\n", R"({"a":null,"b":null,"c":null})"},
      {"c.yaml", "on: !!str 1\nnull: !!float 1e5\n1.10: x\n", R"({"on":"1","null":1e5,"1.10":"x"})"},
      {"c.yaml",
       "\xEF\xBB\xBF"
       "a:\r\n  - |\r\n    é\r\n",
       R"({"a":["é\n"]})"},
      {"c.yaml", "a: 1\n---\na: 2\n", R"([{"a":1},{"a":2}])"},
      {"c.yaml", "---\na: 1\n---\n", R"({"a":1})"},
      {"c.yaml", "# nothing\n", "null"},
      {"c.yaml", "a: 1 # 5 \xB5l\n", R"({"a":1})"},
  });
  const expr::Value items = read({"c.yaml", "[7, '7']"});
  CHECK(items.as_list()[0].is_cell());
  CHECK_FALSE(items.as_list()[1].is_cell());
}

TEST_CASE("anchors and merge keys work") {
  check_all({
      {"c.yaml", "a: &x [1, 2]\nb: *x\n&k c: *k\n", R"({"a":[1,2],"b":[1,2],"c":"c"})"},
      {"c.yaml", "- &a {p: 1, q: 1}\n- &b {q: 2, r: 2}\n- {p: 3, <<: [*a, *b]}\n- *a\n",
       R"([{"p":1,"q":1},{"q":2,"r":2},{"p":3,"q":1,"r":2},{"p":1,"q":1}])"},
      {"c.yaml", "'<<': 1\n", R"({"<<":1})"},
  });
}

TEST_CASE("a result is YAML if each line at its margin is") {
  check_all({
      {"r", "rows: 12\nfiles:\n  - a=b\n", R"({"rows":12,"files":["a=b"]})"},
      {"r", "---\n- a\n- b\n", R"(["a","b"])"},
      {"r", "note: x\nplain\n", R"(["note: x","plain"])"},
      {"r", "chr1:100-200\n", R"("chr1:100-200")"},
      {"r", "-\n", R"("-")"},
  });
}

TEST_CASE("mistakes in YAML name their place") {
  check_errors({
      {"c.yaml", "é: é\nb: 1\nb: 1\n", "c.yaml:3:1: error: `b` is given twice"},
      {"c.yaml", "a: 1\nb: !include x\n", "c.yaml:2:4: error: stint does not know the tag `!include`"},
      {"c.yaml", "a: !!python/tuple [1]\n", "`!!python/tuple`"},
      {"c.yaml", "a: &x [*x]\n", "c.yaml:1:8: error: no value above this line has the anchor `&x`"},
      {"c.yaml", "a:\n\tb: 1\n", "indent with spaces"},
      {"r", "a:\u00a01\n", "no-break space"},
      {"c.yaml", "a:\u00a01\n", "no-break space"},
      {"c.yaml", "a: 1\nb:\u00a02\nc: 3\n", "line 2 has a no-break space"},
      {"c.yaml", "a: {{ x }}\n", "a key must be text"},
      {"c.yaml", "<<: 1\n", "`<<` merges tables"},
      {"c.yaml", "a: [1\n", "this is not valid YAML"},
      {"c.yaml", "a: 1\nb: Zo\xEB\n", "on line 2"},
  });
}

TEST_CASE("aliases count as what they stand for") {
  const auto tower = [](const std::string& leaf, std::size_t width, int levels) {
    std::string text = "a0: &a0 " + leaf + "\n";
    for (int i = 1; i <= levels; ++i) {
      const std::string name = "a" + std::to_string(i);
      text += name + ": &" + name + " [" + repeated("*a" + std::to_string(i - 1) + ",", width) + "]\n";
    }
    return text;
  };
  std::string keys;
  for (int i = 0; i < 1000; ++i) keys += "k" + std::to_string(i) + ": 1,";
  check_errors(
      {{"c.yaml", "- &a {" + keys + "}\n" + repeated("- <<: *a\n", 600), "20 times its size in memory"},
       {"c.yaml", repeated(" ", data::most_values) + repeated("[", 200), "nested more than 100 deep"},
       {"c.yaml", tower("x", 9, 9), "limit of 5000000 values"},
       {"c.yaml", tower(repeated("x", 10'000), 9, 6), "repeat over 512M"},
       {"c.yaml", tower("x", 1, 120), "nested more than 100 deep"}});
}
