#pragma once

#include "graph/parts.hpp"
#include "project.hpp"

namespace stint::graph {

/// The classes of a graph over a Project, for tests that call one of them.
struct Assembly : Project {
  /// Starts a new run of this workflow, and advances it as far as it goes.
  Parts& load(const std::string& text, Options options = {}) {
    parts.reset();
    disk.refresh();
    workflow = workflow::load({.path = at("stint.toml"), .text = text});
    options.layout = protocol::Layout(at(".stint"));
    parts = std::make_unique<Parts>(*workflow, disk, *history, std::move(options));
    parts->examiner.advance();
    return *parts;
  }

  TaskIndex task(std::string_view id) const {
    TaskIndex found = 0;
    while (found < parts->tasks.size() && parts->tasks[found].id != id) ++found;
    REQUIRE(found < parts->tasks.size());
    return found;
  }

  /// The ids of the tasks that have become ready, with spaces between them.
  std::string ready() const {
    std::string ids;
    for (const TaskIndex index : parts->examiner.take_ready())
      ids += (ids.empty() ? "" : " ") + parts->tasks[index].id;
    return ids;
  }

  /// Does what a job and the controller do for a task that succeeds. Each output gets the task's id.
  void succeed(std::string_view id, const std::optional<std::string>& result = std::nullopt) {
    const TaskIndex index = task(id);
    Work work;
    REQUIRE(parts->outcomes.guarded(index, [&] { work = parts->work.prepare(index, {}, 1); }));
    for (const std::string& key : work.output_keys) {
      write(key, id);
      record(key, std::string(id));
    }
    const Digest version = work.is_remake ? parts->tasks[index].version : ++versions;
    history->complete(id, {work.fingerprint, version}, result);
    parts->refresh();
    parts->tasks[index].has_run = true;
    parts->outcomes.finish(index, version);
    parts->examiner.advance();
  }

  /// The script of a task that is ready.
  std::string script(std::string_view id) const {
    std::string text;
    parts->outcomes.guarded(task(id), [&] { text = parts->work.prepare(task(id), {}, 1).spec.script; });
    return text;
  }

  std::string explain(std::string_view id) const { return parts->outcomes.explain(task(id)); }

  std::unique_ptr<const workflow::Workflow> workflow;
  std::unique_ptr<Parts> parts;
  Digest versions = 0;
};

}  // namespace stint::graph
