// Tasks, and the classes that move them on: Expander, Selection, Examiner and Outcomes.
#include "assembly.hpp"

namespace stint::graph {
namespace {

const std::string chain =
    "steps.a = { foreach = 'i in [1, 2]', run = 'a' }\n"
    "steps.b = { foreach = 'i in [1, 2]', after = 'a', run = 'b' }\n"
    "steps.c = { after = 'b', run = 'c' }";

TEST_CASE("a task that has ended changes its state only to be remade") {
  CHECK(can_become({.state = TaskState::running}, TaskState::waiting));
  CHECK_FALSE(can_become({.state = TaskState::failed}, TaskState::waiting));
  CHECK_FALSE(can_become({.state = TaskState::cancelled}, TaskState::done));
  CHECK_FALSE(can_become({.state = TaskState::done}, TaskState::waiting));
  CHECK(can_become({.state = TaskState::done, .is_remake = true}, TaskState::waiting));
  CHECK_FALSE(can_become({.kind = Task::Kind::branch}, TaskState::queued));
}

TEST_CASE_FIXTURE(Assembly, "a task waits only for the tasks that share its loop values") {
  load(chain);
  CHECK(ready() == "a/1 a/2");
  CHECK(explain("b/2") == "waits for `a/2`");
  CHECK(explain("c") == "waits for tasks of `b`");
  succeed("a/2");
  CHECK(ready() == "b/2");
  CHECK(parts->tasks.counts(0).tasks[static_cast<std::size_t>(TaskState::done)] == 1);
}

TEST_CASE_FIXTURE(Assembly, "a failure reaches every task that waits for it, and no other") {
  load(chain).outcomes.fail(task("a/1"), {"it broke"});
  CHECK(explain("a/1") == "it broke");
  CHECK(explain("b/1") == "`a/1` failed");
  CHECK(explain("c") == "`a/1` failed");
  CHECK(explain("b/2") == "waits for `a/2`");
}

TEST_CASE_FIXTURE(Assembly, "max_failures lets later tasks go on") {
  load("steps.a = { foreach = 'i in [1, 2]', max_failures = 1, run = 'a' }\nsteps.b.run = 'b {{ a.i }}'");
  parts->outcomes.fail(task("a/1"), {"it broke"});
  succeed("a/2");
  CHECK(script("b") == "b 2");
}

TEST_CASE_FIXTURE(Assembly, "a skip spreads to the tasks that need a value") {
  load(
      "steps.a = { when = 'false', run = 'a' }\nsteps.b.run = 'b {{ a.x }}'\nsteps.c.run = 'c {{ a.x ?? 0 "
      "}}'");
  CHECK(explain("a") == "`when` is false");
  CHECK(explain("b") == "it needs `a`, which was skipped");
  CHECK(ready() == "c");
}

TEST_CASE_FIXTURE(Assembly, "tasks that wait for one another fail") {
  load("steps.a = { foreach = 'i in [0, 1]', after = 'a[i = 1 - i]', run = 'a' }").outcomes.fail_deadlocked();
  CHECK(explain("a/0") == "these tasks form a cycle: a/0 -> a/1 -> a/0");
}

TEST_CASE_FIXTURE(Assembly, "an adopted task is left alone until it is released") {
  load(chain).examiner.adopt("b/1", TaskState::running);
  ready();
  succeed("a/1");
  CHECK(parts->tasks[task("b/1")].state == TaskState::running);
  CHECK(ready().empty());
  parts->examiner.release("b/1");
  parts->examiner.advance();
  CHECK(ready() == "b/1");
}

TEST_CASE_FIXTURE(Assembly, "equal ids stop the run, and only the first few mistakes are kept") {
  load("steps.a = { foreach = ['i in range(50)', 'j in [1, 1]'], run = 'a' }");
  CHECK(parts->problems.clashes().size() == Problems::most_kept);
  CHECK(parts->problems.failure(task("a/49")) != nullptr);
}

TEST_CASE_FIXTURE(Assembly, "a target brings in what it needs, and nothing else") {
  load(chain, {.targets = {"b/2", "b/3"}});
  CHECK(ready() == "a/2");
  CHECK(parts->selection.first_unmatchable() == "b/3");
}

TEST_CASE("a selector picks whole parts of an id") {
  SelectorSet selectors;
  selectors.add({"a/1/", "b"});
  CHECK(selectors.selects("a/1"));
  CHECK(selectors.selects("a/1/x"));
  CHECK_FALSE(selectors.selects("a/10"));
  CHECK_FALSE(selectors.selects("a"));
  CHECK(selectors.reaches_into("a"));
  CHECK_FALSE(selectors.reaches_into("b"));
  selectors.remove_selecting("b/7");
  CHECK(selectors.list() == std::vector<std::string>{"a/1"});
}

}  // namespace
}  // namespace stint::graph
