#include "controller/exit.hpp"

#include <doctest/doctest.h>

namespace stint::controller {
namespace {

std::string verdict_on(std::optional<Outcome> said, const ExitFacts& facts) {
  const auto verdict = classify_exit({.outcome = said, .words = "STATE"}, facts);
  return verdict ? std::string(name_of(verdict->outcome)) + ": " + describe(verdict->cause) : "wait";
}

TEST_CASE(
    "a kill that the scheduler owns to is judged at once, and any other end after the wait for a report") {
  CHECK(verdict_on(Outcome::preempted, {.was_claimed = true}) == "preempted: it was preempted");
  for (const std::optional<Outcome> said : {std::optional<Outcome>(), {Outcome::ok}, {Outcome::node_failure}})
    CHECK(verdict_on(said, {.was_claimed = true}) == "wait");
  CHECK(verdict_on(Outcome::ok, {true, true}) == "lost: its job ended without a report (STATE)");
  CHECK(verdict_on(Outcome::node_failure, {true, true}) == "node_failure: its node failed (STATE)");
}

TEST_CASE("the log and the clock explain only what the scheduler does not") {
  CHECK(verdict_on(Outcome::error, {.was_claimed = true, .log_blames_memory = true})
            .starts_with("out_of_memory"));
  CHECK(
      verdict_on(Outcome::timeout, {.was_claimed = true, .log_blames_memory = true}).starts_with("timeout"));
  CHECK(verdict_on({}, {.was_claimed = true, .ran_to_its_limit = true}).starts_with("timeout"));
}

TEST_CASE("a script that exited as if told to has simply failed if its job then did") {
  const protocol::Ended report{.cause = "exited with status 143", .may_be_own_failure = true};
  CHECK(verdict_on(Outcome::error, {.was_claimed = true, .interruption = &report}) ==
        "error: exited with status 143");
}

TEST_CASE("a job that exits with no claim is explained by the end of its log") {
  CHECK(verdict_on(Outcome::error, {.log = "one\nno such file\n"}).ends_with("start the task: no such file"));
  CHECK(verdict_on(Outcome::error, {}).ends_with("do the nodes see the state folder?"));
}

}  // namespace
}  // namespace stint::controller
