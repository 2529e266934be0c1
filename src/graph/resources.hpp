#pragma once

#include "tasks.hpp"

namespace stint::graph {

class Evaluator;
struct Trace;

class TaskScope;

/// Works out the resource keys of a step for one task.
class ResourceKeys {
 public:
  ResourceKeys(const workflow::Workflow& workflow, const Options& options, Tasks& tasks, Trace& trace,
               Evaluator& evaluator);

  ResourceNeeds size(TaskIndex task, int attempt, Learner& learner);
  /// The expressions of the last `size`, with their values filled in.
  const std::string& last_sizing() const { return last_sizing_; }
  /// Evaluates one amount, checks it, and puts it in `ask`. Returns its line of `last_sizing`.
  std::string evaluate_amount(TaskIndex task, std::size_t position, int attempt, Learner& learner,
                              ResourceNeeds& ask);
  /// One entry of `sbatch_args`. Throws if the scheduler must not be given it.
  std::string sbatch_argument(const expr::Template& text, TaskScope& scope);
  /// The step must have a `priority`.
  double priority(TaskIndex task);
  /// The step must have a `max_parallel`.
  std::int64_t max_parallel(StepIndex step);

 private:
  /// The amount that an expression asks for, in bytes, seconds or units.
  double amount_of(TaskIndex task, const expr::Node& node, TaskScope& scope, std::string_view key,
                   expr::Value::Kind kind, bool may_be_zero);
  /// `mem = 9000 * 7000 * 4B + 512M = 752M`, from the values in the trace.
  std::string filled_in(const expr::Node& node, std::string_view key, const std::string& result) const;

  const workflow::Workflow& workflow_;
  const Options& options_;
  Tasks& tasks_;
  Trace& trace_;
  Evaluator& evaluator_;
  std::string last_sizing_;
};

}  // namespace stint::graph
