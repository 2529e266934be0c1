#pragma once

#include <set>

#include "tasks.hpp"

namespace stint::graph {

/// Selectors, in the form that ids have. A lookup costs about the same however many there are.
class SelectorSet {
 public:
  void add(const std::vector<std::string>& typed);
  /// Removes each selector that is this id, or a prefix of whole parts of it.
  void remove_selecting(std::string_view id);

  bool empty() const { return selectors_.empty(); }
  bool selects(std::string_view id) const;
  /// Whether a selector names something below this id.
  bool reaches_into(std::string_view id) const;
  std::vector<std::string> list() const { return {selectors_.begin(), selectors_.end()}; }

 private:
  std::set<std::string, std::less<>> selectors_;
};

/// The tasks that the command line names: its targets, `--force` and `--accept`.
class Selection {
 public:
  Selection(const Options& options, History& history, const Tasks& tasks);

  /// Call it for each new task or branch.
  void note(TaskIndex task) { unmatched_.remove_selecting(tasks_[task].id); }
  /// The selectors that no task has matched so far, sorted.
  std::vector<std::string> unmatched() const { return unmatched_.list(); }
  /// One of those that no open loop can match either. Nothing if there is none.
  std::optional<std::string> first_unmatchable() const;

  /// Whether it was asked for, or is a branch that may expand into a task that was.
  bool is_target(TaskIndex task) const;
  bool is_forced(TaskIndex task) const { return forced_.selects(tasks_[task].id); }
  bool is_accepted(TaskIndex task) const;
  /// Whether the command line names it as a task to run.
  bool is_asked_for(TaskIndex task) const { return asked_for_.selects(tasks_[task].id); }
  /// For `stint cancel --skip`. `--force` and `--accept` outrank one from before this run.
  void skip(const std::vector<std::string>& selectors) { skipped_now_.add(selectors); }
  bool is_skipped(TaskIndex task) const;
  std::vector<std::string> forced() const { return forced_.list(); }

  /// For hints: the command that gives this task an option such as `--force`, in backticks.
  std::string command_for(std::string_view option, TaskIndex task) const;

 private:
  const Tasks& tasks_;
  std::string run_command_;
  SelectorSet targets_;  ///< Empty means every task.
  SelectorSet forced_;
  SelectorSet accepted_;
  SelectorSet asked_for_;
  SelectorSet skipped_before_;
  SelectorSet skipped_now_;
  SelectorSet unmatched_;
};

}  // namespace stint::graph
