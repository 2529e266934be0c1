#include "stint/shell/mentions.hpp"

#include <doctest/doctest.h>

#include <set>

#include "stint/base/files.hpp"
#include "stint/base/text.hpp"

namespace stint::shell {
namespace {

using expr::Value;
using Names = std::set<std::string>;
using Role = Mention::Role;

/// `@` stands for a hole.
MentionFinder finder_of(std::string_view script) {
  const auto pieces = split(script, '@');
  return MentionFinder(std::vector<std::string>(pieces.begin(), pieces.end()));
}

std::vector<Mention> mentions(std::string_view script, const std::vector<Value>& values = {}) {
  return finder_of(script).paths(values, [](const std::string& name) -> std::optional<std::string> {
    if (name == "HOME" || name == "REF") return name == "HOME" ? "/home/me" : "/ref";
    return std::nullopt;
  });
}

Names paths(Role role, std::string_view script, const std::vector<Value>& values = {}) {
  Names found;
  for (const Mention& mention : mentions(script, values)) {
    if (mention.role == role) found.insert(mention.path);
  }
  return found;
}

bool leaves_running(std::string_view script) {
  const std::vector<Mention> found = mentions(script);
  return std::any_of(found.begin(), found.end(),
                     [](const Mention& mention) { return mention.path == "out" && mention.is_left_running; });
}

std::string variables(std::string_view script) {
  std::vector<std::string> names;
  for (const InheritedVariable& variable : finder_of(script).variables({}))
    names.push_back(variable.name + (variable.is_optional ? "?" : ""));
  return join(names, " ");
}

TEST_CASE("a word's role comes from where it stands") {
  const std::string script = "./fit --model=m.json a.txt <in.txt >out 2>>log; python3 -u train; srun x.py";
  CHECK(paths(Role::program, script) == Names{"./fit", "train", "x.py"});
  CHECK(paths(Role::argument, script) == Names{"m.json", "a.txt", "in.txt"});
  CHECK(paths(Role::written, script) == Names{"out", "log"});
}

TEST_CASE("values, variables and `cd` are filled in") {
  CHECK(paths(Role::argument, "cat @ in/@.fq",
              {Value::list({Value::text("a b"), Value::text("*")}), Value::number(2)}) ==
        Names{"a b", "*", "in/2.fq"});
  CHECK(paths(Role::argument, "D=data; cat $D/x \"${REF}/y\" ~/z") ==
        Names{"data", "data/x", "/ref/y", "/home/me/z"});
  CHECK(paths(Role::program, "cd tools && ./go").contains("tools/./go"));
  CHECK(paths(Role::program, "srun bash -c './inner x'").contains("./inner"));
}

TEST_CASE("a path is found in each of the usual ways to spell it") {
  for (const char* script :
       {"F=(a d/x); cat \"${F[0]}\"", "cat ${UNSET:-d/x}", "C=${C:-d}; cat $C/x", "cat \"$(pwd)/d/x\"",
        "cat $PWD/d/x", "cat d/{w,x}", "tool -1 a,d/x", "tool --in=a,d/x", "bash -lc 'cat d/x'",
        "bash -o pipefail -c 'cat d/x'", "cd .; cd d; cat x", "(cd e); cd d; cat x"}) {
    CAPTURE(script);
    Names found;
    for (const std::string& path : paths(Role::argument, script)) found.insert(normal_path(path));
    CHECK(found.contains("d/x"));
  }
  CHECK(paths(Role::program, "python3 -m kit.train").contains("kit/train.py"));
  CHECK(paths(Role::argument, "cat @/{a,@}.@", {Value::text("d"), Value::text("b"), Value::text("fq")})
            .contains("d/b.fq"));
}

TEST_CASE("of a word that only running can tell, its folder is known") {
  CHECK(paths(Role::prefix, "cat parts/*.txt other/$UNSET a/b/@", {Value()}) ==
        Names{"parts", "other", "a/b"});
}

TEST_CASE("a command is left running if a `&` covers it and nothing waits") {
  for (const char* script : {"gzip out &", "(sleep 1; echo >out) &", "{ a\n b out\n } &", "a out | b && c &",
                             "for i in 1 2; do a out; done &", "f() {\n a out\n}\nf &",
                             "function f { a out; }; f &", "for i in 1 2; do if a; then b out; fi & done"}) {
    CAPTURE(script);
    CHECK(leaves_running(script));
  }
  for (const char* script : {"a out; b &", "b & a out", "a out && b", "a out & wait",
                             "f() { a out; }; f; b &", "while a; do b; done & c out", "a &>out"}) {
    CAPTURE(script);
    CHECK_FALSE(leaves_running(script));
  }
}

TEST_CASE("a variable is inherited unless the script sets it") {
  CHECK(variables("echo $A \"${B}\" '$C' \\$D ${E:-1} $1 # $F") == "A B E?");
  CHECK(variables("A=1; for b in x; do read -r c; echo $A $b $c; done") == "");
  CHECK(variables("A=${A:-1}; cat <<EOF\n$A $B\nEOF\ncat <<'EOF'\n$C\nEOF") == "A? B");
  CHECK(variables("[ -n \"${A:-}\" ] || A=0; echo $A $((B + 1))") == "A? B");
}

}  // namespace
}  // namespace stint::shell
