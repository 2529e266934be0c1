// Staleness, InputFinder and TempFiles, through a graph whose tasks are played by the test.
#include "project.hpp"
#include "stint/base/text.hpp"

namespace stint::graph {
namespace {

struct Runs : Project {
  /// Each task writes its id to its outputs. Returns the tasks that ran, each with why, and those that
  /// failed.
  std::string run() {
    const auto workflow = workflow::load({.path = at("stint.toml"), .text = text});
    Graph graph(*workflow, disk, *history,
                {.layout = protocol::Layout(at(".stint")),
                 .environment = [&](const std::string&) { return variable; }});
    std::vector<std::string> events;
    for (graph.advance(); !graph.is_idle(); graph.advance()) {
      for (const TaskIndex task : graph.take_ready()) {
        events.push_back(graph.id(task) + ": " + graph.why_it_runs(task));
        play(graph, task);
      }
    }
    graph.delete_spent_files();
    for (const TaskIndex task : graph.take_changed()) {
      if (graph.failure(task) != nullptr) events.push_back(graph.id(task) + " failed: " + graph.reason(task));
    }
    return join(events, "; ");
  }

  void play(Graph& graph, TaskIndex task) {
    const Work work = graph.prepare(task, {}, 1).value();
    for (const protocol::WatchSpec& watch : work.spec.watched) {
      if (watch.wants_content)
        history->put_content({watch.marks, digest_of(read_file(at(watch.path)).value())});
    }
    for (const std::string& key : work.output_keys) {
      write(key, graph.id(task));
      record(key, graph.id(task));
    }
    const Digest version = work.is_remake ? history->completion(graph.id(task)).value().version : ++versions;
    history->complete(graph.id(task), {work.fingerprint, version}, std::nullopt);
    graph.finish(task, version);
  }

  std::string text;
  std::optional<std::string> variable;
  Digest versions = 0;
};

TEST_CASE_FIXTURE(Runs, "each reason to run again is named") {
  text = "steps.a = { inputs = 'in', outputs = 'out', run = './tool data.txt ${V:-} > out 2> log.txt' }";
  for (const char* name : {"in", "tool", "data.txt", "log.txt"}) write(name, "1");
  CHECK(run() == "a: it has not run before");
  write("log.txt", "2");
  touch("tool");
  CHECK(run().empty());
  write("in", "2");
  CHECK(run() == "a: its input `in` changed");
  write("tool", "2");
  CHECK(run() == "a: its program `tool` changed");
  write("data.txt", "2");
  CHECK(run() == "a: the file `data.txt`, which its script names, changed");
  variable = "1";
  CHECK(run() == "a: the variable `V`, which its script reads, changed");
  remove_tree(at("out"));
  CHECK(run() == "a: its output `out` is missing");
  write("out", "edited");
  CHECK(run() == "a failed: the output `out` has been changed since the task made it");
}

TEST_CASE_FIXTURE(Runs, "a path that another task makes is waited for, and counts by its content") {
  text = "steps.use.run = 'cat made.txt'\nsteps.make = { outputs = 'made.txt', run = 'one' }";
  CHECK(run() == "make: it has not run before; use: it has not run before");
  remove_tree(at("made.txt"));
  CHECK(run() == "make: its output `made.txt` is missing");
  text = "steps.use.run = 'cat made.txt'\nsteps.other = { outputs = 'made.txt', run = 'one' }";
  CHECK(run() == "other: it has not run before; use: its input `made.txt` changed");
}

TEST_CASE_FIXTURE(Runs, "a temp output goes once it is used, and is remade only for a task that must run") {
  text =
      "steps.make = { outputs.file = 'big', temp = true, run = 'one' }\nsteps.use.run = 'cat {{ make.file }} "
      "tool.sh'";
  write("tool.sh", "1");
  run();
  CHECK_FALSE(stamp_of(at("big")));
  CHECK(run().empty());
  write("tool.sh", "2");
  CHECK(run() == "make: `use` needs its deleted temp output; use: its program `tool.sh` changed");
  CHECK_FALSE(stamp_of(at("big")));
}

}  // namespace
}  // namespace stint::graph
