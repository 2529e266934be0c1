#pragma once

#include <functional>
#include <unordered_map>

#include "errors.hpp"

namespace stint::graph {

class Problems;
class Results;
class RunReasons;
class TempFiles;
class ValueCache;
struct Trace;

inline constexpr std::string_view condition_is_false = "`when` is false";

/// Ends tasks, and turns what an evaluation throws into a task that waits, is skipped or has failed.
class Outcomes {
 public:
  Outcomes(const workflow::Workflow& workflow, Tasks& tasks, Trace& trace, Problems& problems,
           RunReasons& reasons, TempFiles& temps, Results& results, ValueCache& cache);

  /// Runs `evaluate` on a task's behalf. False if that leaves the task failed, skipped or waiting.
  bool guarded(TaskIndex task, const std::function<void()>& evaluate);
  void finish(TaskIndex task, Digest version);
  void skip(TaskIndex task);
  void skip_for_user(TaskIndex task);
  void fail(TaskIndex task, Failure failure);
  void cancel(TaskIndex task);
  /// Fails the tasks that wait for one another.
  void fail_deadlocked();
  /// `max_failures` is for bad luck and bad samples. If a step's expressions fail for every task, the mistake
  /// is the workflow's, and this stops tolerating those failures.
  void refuse_to_tolerate_mistakes(StepIndex step);

  /// Why a task is in its state. Empty if there is nothing to say.
  std::string explain(TaskIndex task) const;

 private:
  /// The values and result files behind the expression that failed.
  std::vector<std::string> notes_from(const expr::ExprError& error);
  void fail_with(TaskIndex task, Failure failure, Diagnostic diagnostic);
  void fail_on(TaskIndex task, const expr::ExprError& error);

  const workflow::Workflow& workflow_;
  Tasks& tasks_;
  Trace& trace_;
  Problems& problems_;
  RunReasons& reasons_;
  TempFiles& temps_;
  Results& results_;
  ValueCache& cache_;
  /// For a task that was skipped because another was, the id of that other. Empty if the user asked.
  std::unordered_map<TaskIndex, std::string> skipped_with_;
};

}  // namespace stint::graph
