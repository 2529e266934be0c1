// Preview, with Checker, Forecaster and ResourceKeys behind it.
#include "stint/graph/preview.hpp"

#include "assembly.hpp"

namespace stint::graph {
namespace {

TEST_CASE_FIXTURE(Assembly, "a forecast says what is known, and why") {
  load(
      "steps.a.run = 'a'\nsteps.b = { after = 'a', run = 'b' }\n"
      "steps.c = { when = 'a.go', run = 'c' }\nsteps.d = { when = 'false', run = 'd' }");
  succeed("a", "{\"go\": true}");
  succeed("b");
  Graph graph(*workflow, disk, *history, {.force = {"a"}});
  graph.advance();
  Preview preview(graph);
  CHECK(preview.forecast(0).reason.value().kind == RunReason::Kind::forced);
  CHECK(describe(preview.forecast(1)) == "`a` will run");
  CHECK(preview.forecast(2).forecast == Forecast::may_run);
  CHECK(describe(preview.forecast(3)) == "`when` is false");
  CHECK(preview.has_earlier_result(1));
  CHECK_FALSE(preview.has_earlier_result(2));
}

TEST_CASE_FIXTURE(Assembly, "a mistake is found in a task that is still waiting") {
  load("steps.a.run = 'a'\nsteps.b = { foreach = 'i in [0]', after = 'a', cpus = '4 / i', run = 'b' }");
  CHECK(parts->checker.look_ahead(task("b/0")).value().message == "this divides by zero");
  CHECK(parts->checker.mistakes_ahead().size() == 1);
  CHECK_THROWS_AS(parts->checker.check_every_task(), DiagnosticError);
}

TEST_CASE_FIXTURE(Assembly, "a request shows how it was worked out") {
  load("steps.a = { foreach = 'i in [3]', mem = 'i * 1G', gres = 'gpu:a100:2', run = 'a' }");
  Guesser guesser;
  const Request request = parts->resources.size(task("a/3"), 1, guesser).request;
  CHECK(request.mem.value().count() == 3072);
  CHECK(request.gpus == 2);
  CHECK(parts->resources.last_sizing() == "mem = i * 1G = 3 * 1G = 3072M\n");
}

TEST_CASE("a reason is put into words with what it sets aside") {
  const RunReason edit{
      .kind = RunReason::Kind::program_changed, .names = {"a\nb"}, .changed_while_running = true};
  RunReason reason = reason_of(Invalidation::attempt_unfinished);
  reason.sets_aside = {.kind = SetAside::Kind::checkpoints, .since = std::make_shared<RunReason>(edit)};
  CHECK(describe(reason) ==
        "its last attempt did not finish; this sets aside its checkpoints, since its program `a\\nb` changed "
        "while it ran");
}

}  // namespace
}  // namespace stint::graph
