#pragma once

#include "tasks.hpp"

namespace stint::graph {

class Evaluator;
class Expander;
class KeyFields;
class OutputClaims;
class Problems;
class ResourceKeys;
class Selection;
class Software;
class WorkBuilder;
struct Trace;

class OutputIndex;

/// Finds mistakes in expressions before anything runs.
class Checker {
 public:
  Checker(const workflow::Workflow& workflow, const Options& options, History& history, Tasks& tasks,
          Trace& trace, Selection& selection, Problems& problems, KeyFields& key_fields, Evaluator& evaluator,
          Expander& expander, OutputClaims& claims, ResourceKeys& resources, WorkBuilder& work,
          Software& software);

  /// Throws DiagnosticError for mistakes in expressions that need no task to be evaluated.
  void check_constants();
  /// Throws DiagnosticError unless each of Workflow::requirements holds.
  void check_requirements();
  /// Evaluates all that can be for every task, and throws DiagnosticError for whatever fails.
  void check_every_task();
  /// A mistake that will fail this task if it has to run, whatever the tasks before it do.
  std::optional<Diagnostic> look_ahead(TaskIndex task);
  /// How many tasks of each step to look ahead for, so that it costs little however large the workflow.
  std::size_t look_ahead_per_step() const;
  /// Warnings of such mistakes, for tasks that wait and have never run.
  std::vector<Diagnostic> mistakes_ahead();
  /// Expands a step that waits for `after` from the files as they are now, and returns the first mistake that
  /// this shows. It leaves the tasks unfit to run. `outputs` are those of the real graph, and count as not
  /// known yet.
  std::optional<Diagnostic> expand_early(StepIndex step, const OutputIndex& outputs);

 private:
  /// False if the step is known to have no tasks.
  bool probe_loops(workflow::Findings& findings, TaskIndex root);
  /// Expands the first branch of each of a step's loops, and tries the first tasks that this gives.
  void probe_first_tasks(workflow::Findings& findings, StepIndex step);

  const workflow::Workflow& workflow_;
  const Options& options_;
  History& history_;
  Tasks& tasks_;
  Trace& trace_;
  Selection& selection_;
  Problems& problems_;
  KeyFields& key_fields_;
  Evaluator& evaluator_;
  Expander& expander_;
  OutputClaims& claims_;
  ResourceKeys& resources_;
  WorkBuilder& work_;
  Software& software_;
};

}  // namespace stint::graph
