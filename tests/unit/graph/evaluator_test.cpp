// Evaluator, and the classes behind its names: Matcher, KeyFields, Results and FileFunctions.
#include "assembly.hpp"

namespace stint::graph {
namespace {

TEST_CASE_FIXTURE(Assembly, "outputs include the result file") {
  load("steps.a = { foreach = 'i in [7]', outputs = ['x{{ i }}'], result = 'r.json', run = 'a' }");
  const std::vector<DeclaredPath> outputs = parts->evaluator.outputs_of(task("a/7"));
  REQUIRE(outputs.size() == 2);
  CHECK(outputs[0].path == "x7");
  CHECK(outputs[1].path == "r.json");
}

TEST_CASE_FIXTURE(Assembly, "a task that uses `cluster` waits until it is known") {
  load("steps.a = { when = 'len(cluster.partitions) == 0', run = 'a' }");
  CHECK(parts->evaluator.needs_cluster());
  expr::Table cluster;
  cluster.set("partitions", expr::Value::list({}));
  parts->evaluator.set_cluster(expr::Value::table(cluster));
  parts->examiner.advance();
  CHECK_FALSE(parts->evaluator.needs_cluster());
  CHECK(ready() == "a");
}

TEST_CASE_FIXTURE(Assembly, "a selector matches a cell by its amount, and names a value that no task has") {
  write("sheet.csv", "n,x\n01,p\n02,q\n");
  load(
      "steps.a = { foreach = 'row in read(\"sheet.csv\") by row.x', let.y = 'row.x' }\n"
      "steps.b.run = 'b {{ a[row.n = 2].y }}'\n"
      "steps.c.run = 'c {{ a[row.n = 3].y }}'\n"
      "steps.d.run = 'd {{ a[row.m = 1].y }}'");
  CHECK(script("b") == "b q");
  CHECK(explain("c") == "step `a` has no task with row.n = 3");
  CHECK(explain("d") == "no `row` of step `a` has a field `m`");
}

TEST_CASE_FIXTURE(Assembly, "one gather finds every malformed result") {
  load("steps.a = { foreach = 'i in [1, 2, 3]', run = 'a' }\nsteps.b.run = 'b {{ a.x }}'");
  succeed("a/1", "{\"x\": ");
  succeed("a/2", "{\"x\": 2}");
  succeed("a/3", "{\"x\": ");
  const std::vector<std::pair<std::string, Invalidation>> expected{{"a/1", Invalidation::malformed_result},
                                                                   {"a/3", Invalidation::malformed_result}};
  CHECK(parts->results.take_bad() == expected);
  CHECK(parts->results.of(task("a/2")).as_table().find("x")->amount() == 2);
}

TEST_CASE_FIXTURE(Assembly, "a task that wrote no result is redone once a later task needs one") {
  load("steps.a.run = 'a'\nsteps.b.run = 'b {{ a.x }}'");
  succeed("a");
  CHECK(parts->results.take_bad().at(0).second == Invalidation::no_result);
}

TEST_CASE_FIXTURE(Assembly, "glob leaves out the outputs of later steps") {
  const std::string text =
      "steps.a.run = 'a {{ glob(\"*.txt\") }}'\nsteps.b = { after = 'a', outputs = 'b.txt', run = 'b' }";
  write("data.txt", "");
  load(text);
  succeed("a");
  succeed("b");
  load(text, {.force = {"a"}});
  CHECK(script("a") == "a data.txt");
}

TEST_CASE_FIXTURE(Assembly, "size and exists still see a deleted temp output") {
  const std::string text =
      "steps.a = { outputs.f = 'big', temp = true, run = 'a' }\n"
      "steps.b = { after = 'a', when = 'exists(\"big\") and size(\"big\") == 1B', run = 'b' }";
  load(text);
  succeed("a");
  succeed("b");
  parts->temps.delete_spent();
  REQUIRE_FALSE(stamp_of(at("big")));
  load(text);
  CHECK(parts->tasks[task("b")].state == TaskState::done);
}

}  // namespace
}  // namespace stint::graph
