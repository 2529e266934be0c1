#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "tasks.hpp"

namespace stint::graph {

class ProjectPaths;

/// Reads the results of finished tasks, and notes those that a later task could not use.
class Results {
 public:
  using PathOf = std::function<std::string(TaskIndex)>;

  Results(Files& files, History& history, const ProjectPaths& project, Tasks& tasks, PathOf path_of);

  /// A missing value if it wrote none. Throws BadResult.
  const expr::Value& of(TaskIndex task);
  /// Whether it wrote a result file, even an empty one.
  bool has_file(TaskIndex task) { return history_.result(tasks_[task].id).has_value(); }
  /// The result's field that has the name of one of the task's loop variables, `let`s or outputs, or null.
  const expr::Value* namesake(TaskIndex task, std::string_view name);
  /// Call it when the task has finished. Returns whether a result that was read earlier has been replaced by
  /// a different one, which only a remake can do.
  bool forget(TaskIndex task);

  /// The path of the result, for a message.
  std::string shown_path(TaskIndex task);
  /// Likewise, but a result that is only in the history is written there first.
  std::string show(TaskIndex task);

  /// Has the next run redo this task.
  void blame_absent(TaskIndex writer) { bad_.emplace_back(tasks_[writer].id, Invalidation::no_result); }
  /// Has the next run redo this task, and the others of its step whose results are malformed.
  void blame_malformed(TaskIndex writer);
  std::vector<std::pair<std::string, Invalidation>> take_bad() { return std::exchange(bad_, {}); }

 private:
  Files& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  PathOf path_of_;
  std::unordered_map<TaskIndex, expr::Value> parsed_;
  std::vector<std::pair<std::string, Invalidation>> bad_;
  std::unordered_set<StepIndex> searched_steps_;
};

}  // namespace stint::graph
