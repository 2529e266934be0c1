#include <doctest/doctest.h>

#include "cli/foreign_flags.hpp"
#include "cli/standing.hpp"
#include "cli/terminal.hpp"
#include "stint/base/text.hpp"

using namespace stint;
using namespace stint::cli;

TEST_CASE("columns line up by their width on the screen") {
  CHECK(tabulate({{"样本", "1", "x"}, {"é", "100"}}, {1}) == "样本    1  x\né     100\n");
  CHECK(indent("a\nb\n", "> ") == "> a\n> b\n");
}

TEST_CASE("control characters are shown as escapes, except line ends and tabs") {
  CHECK(without_paint("a\x1b[31m\t\r\n\xff") == "a\\x1b[31m\t\\r\n\\xff");
}

TEST_CASE("another tool's flag is told its counterpart") {
  CHECK(contains(hint_for_foreign_flag("-j8"), "--jobs"));
  CHECK(contains(hint_for_foreign_flag("--cores"), "--cpus"));
  CHECK(hint_for_foreign_flag("--core").empty());
}

TEST_CASE("a run's state follows from its end, its controller and its tasks") {
  const auto with = [](std::initializer_list<TaskState> states, std::size_t tolerated = 0) {
    store::StepRecord step{.counts = {.tolerated = tolerated}};
    for (const TaskState state : states) ++step.counts.tasks.at(static_cast<std::size_t>(state));
    return std::vector{step};
  };
  const store::Run unsuccessful{.has_succeeded = false};
  CHECK(state_of({}, {}, false) == RunState::not_started);
  CHECK(state_of({.has_ended = false}, {}, true) == RunState::running);
  CHECK(state_of({.has_ended = false}, {}, false) == RunState::interrupted);
  CHECK(state_of({}, with({TaskState::done}), false) == RunState::succeeded);
  CHECK(state_of(unsuccessful, with({TaskState::failed, TaskState::cancelled}), false) == RunState::failed);
  CHECK(state_of(unsuccessful, with({TaskState::failed, TaskState::cancelled}, 1), false) ==
        RunState::cancelled);
  CHECK(state_of(unsuccessful, with({TaskState::waiting}), false) == RunState::interrupted);
}
