#pragma once

#include "tasks.hpp"

namespace stint::graph {

class Makers;
class OutputChecker;
class OutputIndex;
class ProjectPaths;
class StepOrder;
struct Trace;

/// Keeps `glob` from matching what a fresh run would not find at that point: the outputs of tasks that have
/// left the workflow, were skipped, or come later.
class GlobFilter {
 public:
  GlobFilter(const workflow::Workflow& workflow, History& history, const ProjectPaths& project, Tasks& tasks,
             Trace& trace, StepOrder& order, OutputIndex& output_index, OutputChecker& output_checker,
             Makers& makers);

  /// Throws ExprError for an output of a task that comes neither before nor after `user`, and Pending until
  /// the makers of the other matches are done.
  void drop_unawaited(TaskIndex user, std::vector<std::string>& matches, Span span);

 private:
  const workflow::Workflow& workflow_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  StepOrder& order_;
  OutputIndex& output_index_;
  OutputChecker& output_checker_;
  Makers& makers_;
};

}  // namespace stint::graph
