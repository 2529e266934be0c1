#include "graph/output_checker.hpp"

#include "project.hpp"

namespace stint::graph {
namespace {

using Kind = Condition::Kind;

struct Made : Project {
  Made() {
    write("out/a", "a");
    write("out/b", "b");
    record("out", "make");
  }

  /// An attempt of a later task that used the folder, this long ago.
  void visit(std::optional<Outcome> outcome, double seconds_ago = 0) {
    history->put_worker({.key = {{1}}});
    controller::Attempt attempt{.task = "use", .job = {{1}}, .visited_folders = {"out"}};
    history->add_attempt(attempt);
    attempt.outcome = outcome;
    attempt.measurement = {.started_at = wall_now() - seconds_ago, .wall = Duration(30)};
    attempt.log_end = outcome == Outcome::ok ? 0 : -1;
    history->update_attempt(attempt);
  }

  Condition check() { return OutputChecker(path, disk, *history).check("out"); }
};

TEST_CASE_FIXTURE(Made, "a touched output is still stint's, and is read once") {
  touch("out/a");
  for (int run = 0; run < 2; ++run) CHECK(check().is_disposable);
  CHECK(disk.reads == 1);
}

TEST_CASE_FIXTURE(Made, "what no task did to a folder is named") {
  visit(Outcome::ok, 3600);
  const auto expect = [&](Kind kind, std::string_view culprit, bool is_disposable) {
    const Condition found = check();
    CHECK(found.kind == kind);
    CHECK(found.culprit == culprit);
    CHECK(found.is_disposable == is_disposable);
  };
  SUBCASE("an addition") {
    write("out/notes", "mine");
    expect(Kind::added_to, "out/notes", false);
    visit(Outcome::ok);
    expect(Kind::added_to, "out/notes", false);
  }
  SUBCASE("a loss") {
    remove_tree(at("out/b"));
    expect(Kind::incomplete, "out/b", true);
  }
  SUBCASE("an edit") {
    write("out/a", "A");
    expect(Kind::changed, "out/a", false);
  }
  SUBCASE("a file in its place") {
    remove_tree(at("out"));
    write("out", "");
    expect(Kind::changed, "out", false);
  }
}

TEST_CASE_FIXTURE(Made, "an addition while a later task ran is that task's, if the task reported") {
  for (const auto outcome :
       {std::optional<Outcome>(), std::optional(Outcome::lost), std::optional(Outcome::ok)}) {
    history = store::Store::in_memory([] {});
    remove_tree(at("out/index"));
    record("out", "make");
    visit(outcome);
    write("out/index", "index");
    for (int run = 0; run < 2; ++run) {
      CHECK(check().kind == Kind::intact);
      CHECK(check().is_disposable == (outcome == Outcome::ok));
    }
    CHECK_FALSE(history->has_changed("use", "out"));
  }
}

TEST_CASE_FIXTURE(Made, "a change while a later task ran is blamed on it, and is never deleted") {
  visit(Outcome::ok);
  write("out/a", "A");
  CHECK(check().kind == Kind::intact);
  CHECK_FALSE(check().is_disposable);
  CHECK(history->has_changed("use", "out"));
}

TEST_CASE_FIXTURE(Made, "an output within another answers for itself") {
  write("out/chunk", "1");
  record("out/chunk", "add");
  CHECK(check().is_disposable);
  write("out/chunk", "2");
  CHECK(check().kind == Kind::intact);
  CHECK_FALSE(check().is_disposable);
}

TEST_CASE_FIXTURE(Project, "a file with no record, or an accepted one, is not stint's") {
  write("file", "mine");
  OutputChecker checker(path, disk, *history);
  CHECK(checker.check("file").kind == Kind::unknown);
  checker.accept("file", "make");
  CHECK(checker.check("file").kind == Kind::intact);
  CHECK_FALSE(checker.check("file").is_disposable);
}

}  // namespace
}  // namespace stint::graph
