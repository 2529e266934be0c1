#include <doctest/doctest.h>

#include "stint/base/text.hpp"
#include "stint/shell/script.hpp"

using namespace stint;

namespace {

/// Whether a value is let into a script, in which `\1` is the hole.
bool takes(std::string_view script, std::string value) {
  const std::vector<std::string_view> pieces = split(script, '\1');
  const shell::Script parsed({pieces.begin(), pieces.end()}, {false});
  try {
    return !parsed.render(std::vector{expr::Value::text(std::move(value))}).empty();
  } catch (const shell::HoleError& error) {
    CHECK(contains(error.what(), "as code"));
    return false;
  }
}

}  // namespace

TEST_CASE("a value in another language's code must stay text there") {
  struct Case {
    const char* script;
    const char* fine;
    const char* refused;
  };
  for (const Case& given : std::initializer_list<Case>{
           {"python3 -c 'print(\"\1\")'", "O'Brien (1) {x}.txt", "runs\\new"},
           {"python3.11 -u -c \"print('\1')\"", "say \"hi\"", "O'Brien"},
           {"python -c 'print(f\"{x} \1\")'", "a b", "{x}"},
           {"conda run -n a python -c 'print([\1])'", "1, 2.5e-3", "exit(1)"},
           {"python3 - a <<'EOF'\n# it's plain\nx = \1\nEOF", "0.5", "import os"},
           {"cat <<EOF | srun Rscript -\nx <- \"\1\"\nEOF", "a/b.csv", "two\nlines"},
           {"perl -lane 'print \"\1\"' in", "a b", "me@lab"},
           {"julia --eval='println(\"\1\")'", "a", "$a"},
           {"awk -F , -v a=1 '$1 == \"\1\"' in", "a b", "a\"b"},
           {"awk '/\1/' in", "chr1", "a/b"},
           {"sed -i 's/NAME/\1/' in", "a; b.txt", "R&D"},
           {"sed -e 's|/old/|\1|' in", "/new/a", "a|b"},
           {"sed -n '1,\1p' in", "20", "2d;w out"},
           {"jq -r --arg a b '.[\"\1\"]' in", "a b", "\\(1)"},
           {"sqlite3 db \"select * from t where a = '\1'\"", "a b", "' or ''='"},
       }) {
    INFO(std::string(given.script));
    CHECK(takes(given.script, given.fine));
    CHECK_FALSE(takes(given.script, given.refused));
  }
}

TEST_CASE("an interpreter's arguments and data take any value") {
  for (const char* script :
       {"python3 -c 'print(1)' \1", "python3 run.py -c \1", "python3 -m tool -c \1",
        "python3 - \1 <<EOF\nEOF", "python3 run.py <<< \1", "echo \1 | python3 -c 'input()'",
        "awk -v a=\1 '{print a}'", "awk -f a.awk \1", "sed 1d \1", "sed -e 1d \1", "jq --arg a \1 .",
        "echo \1 | jq .", "sqlite3 \1 .dump", "cp sed \1"}) {
    INFO(std::string(script));
    CHECK(takes(script, "a\\'\"$(b)\n"));
  }
}
