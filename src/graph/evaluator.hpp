#pragma once

#include "paths.hpp"
#include "tasks.hpp"

namespace stint::graph {

class FileFunctions;
class Matcher;
class NeedsTable;
class ProjectPaths;
class Results;
class TempFiles;
class ValueCache;
struct Trace;

/// Works out the keys of a task, and holds what TaskScope needs to give names their values. Methods throw
/// ExprError, Pending, Skipped and BadResult, and leave in the trace what they came across.
class Evaluator {
 public:
  Evaluator(const workflow::Workflow& workflow, const ProjectPaths& project, Tasks& tasks, Trace& trace,
            NeedsTable& needs, ValueCache& cache, TempFiles& temps, Matcher& matcher, Results& results,
            FileFunctions& file_functions);

  bool holds_condition(TaskIndex task);
  /// Throws Unmet if the condition is false. The task is `nobody` for one of Workflow::requirements.
  void require(TaskIndex task, const workflow::Let& requirement);
  /// Has the task wait for the tasks that it names. Returns the sum of the versions that cause a rerun.
  Digest await_upstream(TaskIndex task);
  InputLists inputs_of(TaskIndex task);
  /// With its `result`, if it names one.
  std::vector<DeclaredPath> outputs_of(TaskIndex task);
  std::string result_path(TaskIndex task);
  /// A template's text, with `*` for each value that depends on a task or a file.
  std::string pattern_of(StepIndex step, const expr::Template& text);
  /// A finished task as later steps see it.
  expr::Value value_of(TaskIndex task);

  /// Whether a task waits for the value of `cluster`.
  bool needs_cluster() const { return !cluster_waiters_.empty(); }
  void set_cluster(expr::Value cluster);

 private:
  friend class TaskScope;

  /// Throws Pending until `set_cluster` has been called.
  expr::Value cluster();

  const workflow::Workflow& workflow_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  NeedsTable& needs_;
  ValueCache& cache_;
  TempFiles& temps_;
  Matcher& matcher_;
  Results& results_;
  FileFunctions& file_functions_;
  expr::Value cluster_;
  std::vector<TaskIndex> cluster_waiters_;
  /// The last one that each template in `inputs` gave.
  std::unordered_map<const expr::Template*, std::shared_ptr<InputList>> long_lists_;
};

}  // namespace stint::graph
