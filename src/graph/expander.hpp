#pragma once

#include "tasks.hpp"

namespace stint::graph {

class Evaluator;
class Selection;

/// Turns loops into tasks.
class Expander {
 public:
  Expander(const workflow::Workflow& workflow, Tasks& tasks, Selection& selection, Evaluator& evaluator);

  /// Adds one task or branch for each step. Its index is that of the step.
  void add_roots();
  /// Adds a task or branch for each item of the branch's next loop.
  void expand(TaskIndex branch);

 private:
  void add_to_graph(Task task);

  const workflow::Workflow& workflow_;
  Tasks& tasks_;
  Selection& selection_;
  Evaluator& evaluator_;
};

[[noreturn]] void refuse_too_many_tasks(const expr::Loop& loop);

}  // namespace stint::graph
