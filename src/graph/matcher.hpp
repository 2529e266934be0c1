#pragma once

#include "tasks.hpp"

namespace stint::graph {

class KeyFields;
struct Trace;

/// Finds the tasks that the name of a step, or a selector, stands for. `task` is the task or branch that
/// names them, or `nobody` in [let]. `values` holds a value for each of a selector's keys.
class Matcher {
 public:
  Matcher(const workflow::Workflow& workflow, Tasks& tasks, Trace& trace, KeyFields& key_fields);

  /// They need not have settled.
  Match match(TaskIndex task, const workflow::Reference& reference, std::span<const expr::Value> values);
  /// Whether the reference stands for one task, and not for a list.
  bool means_one_task(TaskIndex task, const workflow::Reference& reference) const;
  /// The value of a reference that matches no task: a missing value that says why, or an empty list.
  expr::Value value_of_no_match(TaskIndex task, const workflow::Reference& reference,
                                std::span<const expr::Value> values);
  /// Throws if the named step has a task for this task's own value, under another variable's name.
  void refuse_unmatched_loops(TaskIndex task, const workflow::Reference& reference);

 private:
  std::size_t depth_of(TaskIndex task) const { return task == nobody ? 0 : tasks_[task].depth; }
  /// What one key of a reference is matched against: the selector's value, or the task's own.
  const expr::Value& key_value(TaskIndex task, const workflow::Reference& reference,
                               std::span<const expr::Value> values, std::size_t key) const;
  expr::Value no_such_task(TaskIndex task, const workflow::Reference& reference,
                           std::span<const expr::Value> values);
  /// A missing value, if no task of the step has one of the selector's literal values.
  std::optional<expr::Value> unknown_literal(TaskIndex task, const workflow::Reference& selector,
                                             std::span<const expr::Value> values);

  const workflow::Workflow& workflow_;
  Tasks& tasks_;
  Trace& trace_;
  KeyFields& key_fields_;
};

}  // namespace stint::graph
