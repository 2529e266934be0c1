#include <doctest/doctest.h>

#include "controller/retry.hpp"
#include "controller/route.hpp"
#include "controller/start_failures.hpp"
#include "stint/base/text.hpp"

namespace stint::controller {
namespace {

using std::chrono::minutes;

Attempt ended(Outcome outcome, Request request = {}, int status = 1) {
  return {.request = std::move(request),
          .outcome = outcome,
          .exit_status = status,
          .cause = "it ended",
          .measurement = {.started_at = 1}};
}

TEST_CASE("only the script's own failures use up `retries`") {
  const workflow::Step step{.retries = 1};
  std::vector past{ended(Outcome::preempted), ended(Outcome::node_failure), ended(Outcome::out_of_memory),
                   ended(Outcome::error)};
  CHECK(why_give_up(step, past).empty());
  CHECK(attempt_number(past) == 3);
  past.push_back(ended(Outcome::error));
  CHECK(why_give_up(step, past) == "it ended, on the last of 5 attempts");
}

TEST_CASE("every automatic retry is bounded") {
  for (const auto& bound : {std::pair{Outcome::lost, most_losses},
                            {Outcome::node_failure, most_node_failures},
                            {Outcome::preempted, most_preemptions},
                            {Outcome::out_of_memory, most_growths},
                            {Outcome::timeout, most_growths},
                            {Outcome::rejected, 0}}) {
    std::vector<Attempt> past(static_cast<std::size_t>(bound.second), ended(bound.first));
    CHECK(why_give_up({}, past).empty());
    past.push_back(ended(bound.first));
    CHECK(!why_give_up({}, past).empty());
  }
}

TEST_CASE("a kill doubles what was lacking and nothing else, up to the ceiling") {
  const Ceilings ceilings{Mebibytes(300), "`max_mem`", minutes(30), "`max_time`"};
  const Request first{.mem = Mebibytes(100), .time = minutes(10)};
  std::vector<Attempt> past;
  const auto after = [&](Outcome outcome, Request killed) {
    past.push_back(ended(outcome, std::move(killed)));
    Request next = first;
    const Growth growth = grow(next, {}, past, ceilings, std::nullopt);
    return growth.dead_end.empty() ? describe(next) : growth.dead_end;
  };
  CHECK(after(Outcome::error, first) == "100M, 10m");
  CHECK(after(Outcome::out_of_memory, first) == "200M, 10m");
  CHECK(after(Outcome::timeout, {.mem = Mebibytes(200), .time = minutes(10)}) == "200M, 20m");
  CHECK(after(Outcome::out_of_memory, {.mem = Mebibytes(200), .time = minutes(20)}) == "300M, 20m");
  CHECK(contains(after(Outcome::out_of_memory, {.mem = Mebibytes(300), .time = minutes(20)}),
                 "cannot grow past `max_mem`"));
}

TEST_CASE("a task that asked for no memory grows from the site's default, or from a higher peak") {
  std::vector past{ended(Outcome::out_of_memory)};
  const auto grown_from = [&](std::optional<Mebibytes> default_mem) {
    Request next;
    grow(next, {}, past, {}, default_mem);
    return next.mem.value().count();
  };
  CHECK(grown_from(Mebibytes(32000)) == 64000);
  CHECK(grown_from(std::nullopt) == 2048);
  past[0].measurement.peak_bytes = std::int64_t{8000} << 20U;
  CHECK(grown_from(Mebibytes(4000)) == 16000);
}

TEST_CASE("exit 0 on the notice earns one attempt beyond `resume`") {
  const workflow::Step step{.resume = 1};
  std::vector<Attempt> past;
  for (const bool goes_on : {true, true, false}) {
    past.push_back(ended(Outcome::error, {}, 0));
    past.back().cause_kind = FailureCause::Kind::stopped_on_notice;
    CHECK(why_give_up(step, past).empty() == goes_on);
  }
}

TEST_CASE("`resume` carries a task past a time limit that cannot grow, so many times") {
  const workflow::Step step{.resume = 2};
  std::vector<Attempt> past;
  for (const bool goes_on : {true, true, false}) {
    past.push_back(ended(Outcome::timeout, {.time = minutes(10)}));
    Request next{.time = minutes(10)};
    CHECK(grow(next, step, past, {.time = minutes(10)}, std::nullopt).dead_end.empty() == goes_on);
  }
}

TEST_CASE("automatic packs aim at minutes, and leave long tasks alone") {
  CHECK(automatic_pack(Duration(10), 100'000) == 30);
  CHECK(automatic_pack(Duration(600), 100'000) == 1);
  CHECK(automatic_pack(Duration(10), 32) == 2);
}

TEST_CASE("a worker of one slot takes a task that fits it and would not waste most of it") {
  const protocol::Resources capacity{4, Mebibytes(1000)};
  CHECK(is_fair_use({3, Mebibytes(600)}, capacity));
  CHECK(!is_fair_use({3, Mebibytes(1001)}, capacity));
  CHECK(!is_fair_use({3, Mebibytes(400)}, capacity));
  CHECK(!is_fair_use({1, Mebibytes(600)}, capacity));
  CHECK(!is_fair_use({3, Mebibytes(600), 1}, capacity));
}

TEST_CASE("tasks share a pool only if they differ in nothing but amounts") {
  const Request usual{.mem = Mebibytes(600), .time = minutes(10), .partition = "short"};
  const auto pool_with = [&](auto change, Digest environment = 1) {
    Request request = usual;
    change(request);
    return route_of({.reuse = true}, request, {}, {.environment = environment}).pool;
  };
  const Digest pool = pool_with([](Request&) {});
  CHECK(pool_with([](Request& request) { request.mem = Mebibytes(900); }) == pool);
  CHECK(pool_with([](Request& request) { request.time.reset(); }) != pool);
  CHECK(pool_with([](Request& request) { request.partition = "long"; }) != pool);
  CHECK(pool_with([](Request& request) { request.account = "other"; }) != pool);
  CHECK(pool_with([](Request&) {}, 2) != pool);
  CHECK(route_of({.reuse = true}, usual, {.lacked_memory = true}, {}).kind == Route::Kind::own_job);
  CHECK(route_of({.pack = workflow::Step::automatic_pack}, usual, {}, {.run_once = true}).needs_job());
  CHECK(
      route_of({.pack = workflow::Step::automatic_pack}, usual, {.longest_job = usual.time}, {}).needs_job());
}

TEST_CASE("three failed starts in a row are a verdict on their origin alone") {
  StartFailures failures;
  for (const char* failure : {"x", "x", "", "x", "x"}) CHECK_FALSE(failures.note({1, failure}));
  CHECK(failures.note({1, "no folder"}));
  CHECK(contains(failures.verdict(1), "no folder"));
  CHECK(failures.verdict(2).empty());
}

}  // namespace
}  // namespace stint::controller
