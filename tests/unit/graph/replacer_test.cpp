// The classes that guard a task's files: OutputClaims, InputChecker, Replacer and Acceptor.
#include "assembly.hpp"

namespace stint::graph {
namespace {

const std::string one_output = "steps.a = { outputs = 'out', run = 'a' }";

TEST_CASE_FIXTURE(Assembly, "two tasks cannot have one output") {
  load(one_output + "\nsteps.b = { outputs = 'out', run = 'b' }");
  CHECK(explain("b") == "the output `out` of `b` is also an output of `a`");
}

TEST_CASE_FIXTURE(Assembly, "an input must exist, and its maker must be named") {
  load(one_output + "\nsteps.b = { inputs = 'out', run = 'b' }\nsteps.c = { inputs = 'gone', run = 'c' }");
  CHECK(explain("b") == "the input `out` of `b` is made by `a`, which this task does not wait for");
  CHECK(explain("c") == "the input `gone` does not exist");
}

TEST_CASE_FIXTURE(Assembly, "a file that stint did not make is replaced only by force, and is then kept") {
  write("out", "the user's");
  load(one_output);
  CHECK(explain("a") == "the output `out` exists, and stint did not make it");
  load(one_output, {.force = {"a"}});
  CHECK(parts->reasons.of(task("a")).sets_aside.value().kind == SetAside::Kind::foreign);
}

TEST_CASE_FIXTURE(Assembly, "an unchanged output is replaced, and nothing is set aside") {
  load(one_output);
  succeed("a");
  load(one_output, {.force = {"a"}});
  const Replacement plan = parts->replacer.plan(task("a"), parts->evaluator.outputs_of(task("a")));
  CHECK(plan.outputs.at(0).replace);
  CHECK_FALSE(plan.sets_aside);
}

TEST_CASE_FIXTURE(Assembly, "accepting keeps the version only if the outputs are as they were") {
  load(one_output);
  succeed("a");
  CHECK(load(one_output, {.accept = {"a"}}).acceptor.accept(task("a")).version == versions);
  write("out", "edited");
  CHECK_FALSE(load(one_output, {.accept = {"a"}}).acceptor.accept(task("a")).version);
  CHECK(history->made("out").value().origin == MadeFile::Origin::user);
}

}  // namespace
}  // namespace stint::graph
