#include "stint/shell/script.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <random>

#include "stint/base/text.hpp"
#include "support/scratch_folder.hpp"

using namespace stint;
using expr::Value;
using shell::HoleError;
using shell::Script;

namespace {

/// In these tests `§` is a hole.
std::vector<std::string> literals_of(std::string_view text) {
  constexpr std::string_view mark = "§";
  std::vector<std::string> literals;
  for (std::size_t end = 0; (end = text.find(mark)) != std::string_view::npos;) {
    literals.emplace_back(text.substr(0, end));
    text.remove_prefix(end + mark.size());
  }
  literals.emplace_back(text);
  return literals;
}

Script script_of(std::string_view text) {
  const auto literals = literals_of(text);
  return {literals, std::vector<bool>(literals.size() - 1)};
}

std::string render(std::string_view text, const Value& value) {
  return script_of(text).render(std::vector<Value>(literals_of(text).size() - 1, value));
}

/// What bash prints, errors included. `show` puts each argument in angle brackets.
std::string run(const std::string& script) {
  const testing::ScratchFolder folder;
  publish_file(folder / "script", script, Durability::cached);
  publish_file(folder / "show", "show() { for word; do printf '<%s>' \"$word\"; done; }", Durability::cached);
  const std::string command =
      "cd " + folder.path() + " && BASH_ENV=./show bash -euo pipefail script >out 2>&1 </dev/null";
  const int status = std::system(command.c_str());
  return read_file(folder / "out").value() + (status == 0 ? "" : "[failed]") +
         (stamp_of(folder / "ran") ? "[ran code]" : "");
}

Value list_of(const std::vector<std::string>& texts) {
  expr::List items;
  for (const std::string& text : texts) items.push_back(Value::text(text));
  return Value::list(items);
}

std::vector<std::string> awkward_texts() {
  std::vector<std::string> texts{"",
                                 "plain",
                                 "007",
                                 "2",
                                 "-n",
                                 "in",
                                 "done",
                                 "EOF",
                                 "a,b",
                                 "a=b",
                                 "~",
                                 "*",
                                 "a  b",
                                 "x\nEOF\ntouch ran\n",
                                 "a[$(touch ran)]",
                                 "'; touch ran; '",
                                 "\"; touch ran; \"",
                                 "`touch ran`",
                                 "\\",
                                 "&",
                                 "\x01\x7f",
                                 "\xff\xc3"};
  const std::vector<std::string> parts{"'",
                                       "\"",
                                       "\\",
                                       "$",
                                       "`",
                                       " ",
                                       "\t",
                                       "\n",
                                       "\r",
                                       "(",
                                       ")",
                                       "{",
                                       "}",
                                       "[",
                                       "]",
                                       ";",
                                       "&",
                                       "|",
                                       "<",
                                       ">",
                                       "#",
                                       "!",
                                       "*",
                                       "?",
                                       "~",
                                       "=",
                                       ",",
                                       "..",
                                       "/",
                                       "%s",
                                       "a",
                                       "1",
                                       "é",
                                       "\x01",
                                       "\x7f",
                                       "$HOME",
                                       "$(touch ran)",
                                       "EOF"};
  std::mt19937 random(1);
  while (texts.size() < 60) {
    std::string& text = texts.emplace_back();
    for (auto count = 1 + random() % 8; count > 0; --count) text += parts[random() % parts.size()];
  }
  return texts;
}

struct Case {
  std::string script;
  std::string expected;
};

}  // namespace

TEST_CASE("any text reaches the program byte for byte, wherever it stands") {
  const std::vector<Case> cases{
      {"show §", "<§>"},
      {"show a§b§§ \"a §\" 'a §' $'\\t§\\t' $\"§\"", "<a§b§§><a §><a §><\t§\t><§>"},
      {"v=1; show $v§ \"$v§\" \\$§ \\\\§ '$§' '\\§'", "<1§><1§><$§><\\§><$§><\\§>"},
      {"show {x,§}y ~§/", "<xy><§y><~§/>"},
      {"x=§; y=a:§:b; show \"$x\" \"$y\"", "<§><a:§:b>"},
      {"f() { local x=§; export y=§; show \"$x\" \"$y\"; }; f", "<§><§>"},
      {"a=(§ 'x§' # it's\n \"§\"); show \"${a[@]}\"", "<§><x§><§>"},
      {"show \"$(show \"$(show '§' §)\")\"", "<<<§><§>>>"},
      {"show \"`show § '§' \\\"§\\\"`\"", "<<§><§><§>>"},
      {"x=`show \"\\`show '§'\\`\"`; show \"$x\"", "<<<§>>>"},
      {"show ${u:-§} \"${u:-§}\" ${u:-'§'} \"${u:-'§'}\" \"${u:-\"§\"}\"", "<§><§><§><'§'><§>"},
      {"x=a§; show \"${x%§}\" \"${x%'§'}\" \"${x/#a§/b§}\"", "<a><a><b§>"},
      {"# it's § here\nshow a # and \"§\nshow '§' a#'§'", "<a><§><a#§>"},
      {"cat <<EOF\nit's § \"§\" '§' $(show '§')\n§\nEOF\nshow '§'", "it's § \"§\" '§' <§>\n§\n<§>"},
      {"cat <<'EOF'\n$HOME `a` \\n \\§ $§ \\\n§\nEOF\nshow §", "$HOME `a` \\n \\§ $§ \\\n§\n<§>"},
      {"cat <<-\"THE END\"; cat <<\\B\n\t$a §\n\tTHE END\n'§\nB", "$a §\n'§\n"},
      {"cat <<'EOF'\nit's\nEOF\nshow §", "it's\n<§>"},
      {"show \"$(cat <<'EOF'\n) $a §.\nEOF\n)\" '§'", "<) $a §.><§>"},
      {"x=`cat <<'EOF'\n$a §.\nEOF\n`; show \"$x\"", "<$a §.>"},
      {"cat <<< §; cat <(show '§')", "§\n<§>"},
      {"case § in x) ;; §) show yes;; esac; case x§y in §) show no;; esac", "<yes>"},
      {"show \"$(case a in b|c) ;; a) show '§';; esac)\" '§'", "<<§>><§>"},
      {"[[ § == § && ( a§ =~ ^a§$ ) && xy§ != § ]] && show '§'", "<§>"},
      {"for x in § '§'; do show \"$x\"; done", "<§><§>"},
      {"x=a§; cat <<E\n${x%§} ${u:-§} ${u:-'§'} `show '§'`\nE", "a § '§' <§>\n"},
      {"cat <<E | cat - <(show \"\n§\")\n'§\nE", "'§\n<\n§>"},
      {"x=§; show ${x+--x=§} \"${u:-$'a§'}\" a\\\n§", "<--x=§><a§><a§>"},
      {"show §>file; cat file", "<§>"},
      {"show $((1 << 2)) $(( $(show § | wc -l) * 0 )) '§'; ((1 << 2)); ( (show '§') )", "<4><0><§><§>"},
      {"declare -A m=([k§]=1); m[j§]=2; show ${m[k§]} \"${m[\"j§\"]}\"", "<1><2>"},
      {"f() { show §; }; export -f f; bash -c f", "<§>"},
      {"bash -c 'show \"$1\"' _ §; eval \"$(: §)\"", "<§>"},
  };
  // One bash for each text, since starting it is the slow part.
  for (const std::string& text : awkward_texts()) {
    std::string scripts;
    for (const Case& each : cases) scripts += each.script + "\nprintf '\\0'\n";
    const std::string output = run(render(scripts, Value::text(text)));
    const auto outputs = split(output, '\0');
    INFO("text: ", printable(text), "; last output: ", printable(outputs.back()));
    CHECK(outputs.back().empty());
    for (std::size_t i = 0; i + 1 < outputs.size(); ++i) {
      if (text.empty() && contains(cases.at(i).script, "~")) continue;
      INFO(cases.at(i).script);
      CHECK(std::string(outputs[i]) == join(literals_of(cases.at(i).expected), text));
    }
  }
}

TEST_CASE("a list gives one word for each item") {
  const std::string script = "show § . \"§\" . '§' .; a=(§); for x in §; do show \"$x\"; done; show ${#a[@]}";
  for (const auto& texts :
       {awkward_texts(), std::vector<std::string>{"a", "b"}, std::vector<std::string>{}}) {
    std::string words;
    for (const std::string& text : texts) words += "<" + text + ">";
    const std::string expected =
        join({words, words, words, words}, "<.>") + "<" + std::to_string(texts.size()) + ">";
    CHECK(run(render(script, list_of(texts))) == expected);
    CHECK(run(render("f() { " + script + "; }; export -f f; bash -c f", list_of(texts))) == expected);
  }
  CHECK(run(render("§", Value::list({Value::text("show"), list_of({"a b", "c"})}))) == "<a b><c>");
  CHECK(run(render("cat <<E\nall: §\nE\ncat <<< §", list_of({"a", "b"}))) == "all: a b\na b\n");
  CHECK(run(render("show a > §; cat §", list_of({"one file"}))) == "<a>");
}

TEST_CASE("a list can be longer than a command line") {
  std::vector<std::string> paths;
  for (int i = 0; i < 50'000; ++i)
    paths.push_back("a folder with a rather long name/and a file " + std::to_string(i));
  CHECK(run(render("n=0; for f in §; do n=$((n + 1)); done; echo $n; printf '%s\\n' § | tail -n 1",
                   list_of(paths))) == "50000\n" + paths.back() + "\n");
  CHECK(run(render("x=§; env true; echo ${#x}", Value::text(std::string(200'000, ' ')))) == "200000\n");
}

TEST_CASE("numbers and names work where bash needs them literally") {
  const auto output = [](std::string_view script, const char* cell) {
    return run(render(script, Value::cell(cell)));
  };
  CHECK(output("show $((§ * 2)) $[§] $((10#§)) §; [[ § -eq 10 ]]; let x=§; declare -i y=§; show $x $y",
               "010") == "<20><10><10><010><10><10>");
  CHECK(output("s=abc; a=(x y); n=1; show ${s:§} ${a[§]} $((n-§))", "-1") == "<c><y><2>");
  CHECK(output("show {1..§} {§..2}; for ((i = 0; i < §; i++)); do show $i; done", "3") ==
        "<1><2><3><3><2><0><1><2>");
  CHECK(output("§=1; read -r §_b <<< 2; show ${§} $v_b", "v") == "<1><2>");
  CHECK(output("§ hello 2>§; ls §", "echo") == "hello\necho\n");
  CHECK(output("echo a b | awk '{ print $§ }'", "2") == "b\n");
  CHECK(contains(output("§ true", "if"), "if: command not found"));
}

TEST_CASE("harmless values are pasted, and line numbers are kept") {
  CHECK(render("./tool -t § \"in/§.txt\" > §.log", Value::number(4)) == "./tool -t 4 \"in/4.txt\" > 4.log");
  CHECK(render("java -Xmx§", Value::size(1 << 30)) == "java -Xmx1024M");
  CHECK(run(render(": §\n: '§'\necho $LINENO", Value::text("a\nb\n"))) == "3\n");
}

TEST_CASE("raw text is code, and may change the quoting of later holes") {
  const Script script({"eval ", "; show ", "", "", ""}, {true, false, false, false});
  const std::vector<Value> values{Value::raw("show $((1 + 1))"), Value::raw("'"), Value::text("a  $b"),
                                  Value::raw("'")};
  CHECK(run(script.render(values)) == "<2><a  $b>");
  CHECK(run(render("show §", Value::list({Value::raw("a b"), Value::text("c d")}))) == "<a><b><c d>");

  const std::vector<Value> hidden{Value::raw("eval"), Value::text("x")};
  try {
    script_of("§ §").render(hidden);
    FAIL("accepted");
  } catch (const HoleError& error) {
    CHECK(error.hole == 1);
  }
}

TEST_CASE("second parses are refused before any value is known") {
  for (const std::string script : {"eval §",
                                   "if x; then A=1 command eval \"a §\"; fi",
                                   "bash -c \"a §\"",
                                   "/bin/sh -ec 'a §'",
                                   "srun -n 1 bash -o pipefail -c §",
                                   "find . -exec sh -c 'a §' \\;",
                                   "x=$(bash -lc §)",
                                   "bash <<EOF\n§\nEOF",
                                   "bash -s a <<'EOF'\n§\nEOF",
                                   "sh <<< §",
                                   "cat <<EOF | bash\n§\nEOF",
                                   "echo § | sh",
                                   "trap 'rm §' EXIT",
                                   "ssh -p 22 host ls §",
                                   "timeout 5 ssh host <<E\n§\nE",
                                   "su me -c §",
                                   "sbatch --wrap=\"a §\"",
                                   "function f { eval §; }",
                                   "cat <<§",
                                   "cat <<'E§'",
                                   "echo $§",
                                   "echo \"\\§\"",
                                   "cat <<E\n$§\nE"}) {
    INFO(script);
    CHECK_THROWS_AS(script_of(script), HoleError);
  }
  for (const std::string script :
       {"bash § §", "bash tool.sh -c §", "bash tool.sh <<E\n§\nE", "bash -s § <<E\nls\nE", "ssh -i § § ls",
        "rsync -e ssh § §", "echo eval bash -c §", "python3 -c \"print('§')\"", "# eval §", "trap 'a' §",
        "cat § | bash", "./tool eval §", "./tool --species fish -c §", "apptainer exec image tool eval §",
        "parallel -j § gzip ::: §"}) {
    INFO(script);
    CHECK_NOTHROW(script_of(script));
  }
  CHECK_THROWS_AS(script_of(join(std::vector<std::string>(100'000), "$(") + "§"), HoleError);
}

TEST_CASE("values that do not fit their place are refused") {
  for (const std::string script : {": $((§))",
                                   "((§))",
                                   ": $[§]",
                                   ": \"$(( \"§\" ))\"",
                                   "[[ § -gt 1 ]]",
                                   "[[ 1 -eq '§' ]]",
                                   "let x=§",
                                   "declare -i x=§",
                                   "declare -i x; x=§",
                                   "a[§]=1",
                                   "a=([§]=1)",
                                   ": ${a[§]}",
                                   ": ${s:§}",
                                   ": ${s:0:§}",
                                   ": $((${u:-§}))",
                                   "cat <<E\n$((§))\nE",
                                   "n=§; : $((n + 1))",
                                   "for n in §; do : $((n)); done",
                                   "RANDOM=§",
                                   "read -r §",
                                   "printf -v § a",
                                   "unset §",
                                   "declare §",
                                   "declare -a x=§",
                                   "[[ -v § ]]",
                                   "§=1",
                                   ": {1..§}",
                                   "parallel echo § ::: a"}) {
    INFO(script);
    CHECK_THROWS_AS(render(script, Value::text("a[$(touch ran)]")), HoleError);
  }
  for (const std::string script :
       {"a --in=§", "a \"b §\"", "x=§", "a > §", "[[ § ]]", ": $((§))", "cat <<E\n[§]\nE"}) {
    INFO(script);
    CHECK_THROWS_WITH_AS(render(script, list_of({"1", "2"})), doctest::Contains("a list cannot"), HoleError);
  }
  CHECK_THROWS_WITH(render(": $((§))", Value::number(1.5)),
                    "shell arithmetic needs a whole number, not \"1.5\"");
  CHECK_THROWS_WITH(render("a §", Value::missing("no field `x`")), "this value is missing: no field `x`");
  CHECK_THROWS_AS(render("a §", Value::list({Value::table({})})), HoleError);
  CHECK_THROWS_AS(render("a §", Value::text(std::string(1, '\0'))), HoleError);
}
