#pragma once

#include <map>

#include "tasks.hpp"

namespace stint::graph {

class NeedsTable;
class ValueCache;

/// Matches backwards, from a task to the tasks that can reach its files. Where that cannot be told, it finds
/// too many, never too few.
class Users {
 public:
  Users(const workflow::Workflow& workflow, Tasks& tasks, NeedsTable& needs, ValueCache& cache);

  /// Every task, and every loop still to expand, that can reach this task's files.
  std::vector<Match> of(TaskIndex maker);
  /// The digest of a selector's value for a task or branch, as far as the loop values alone tell.
  Digest computed_key(TaskIndex task, const expr::Node& value);

 private:
  struct Naming {
    StepIndex step;
    const workflow::Dependency* dependency;
  };

  /// How to look the naming step's tasks up by one key of a reference, if that can be done.
  std::optional<KeyPart> own_side(const workflow::Step& user, const workflow::Reference& reference,
                                  std::size_t key);
  /// The values on the naming side that match this key of `maker`.
  std::vector<Digest> matching_values(TaskIndex maker, const workflow::VariablePath& key);
  void add_matches(TaskIndex maker, StepIndex user, const workflow::Reference& reference,
                   std::vector<Match>& matches);
  /// Adds all of each step that names `source`, and of those that it passes values on to.
  void add_later_steps(StepIndex source, std::vector<bool>& seen, std::vector<Match>& matches);

  const workflow::Workflow& workflow_;
  Tasks& tasks_;
  NeedsTable& needs_;
  ValueCache& cache_;
  std::vector<std::vector<Naming>> named_by_;  ///< For each step, the places that name it.
  std::map<std::pair<TaskIndex, const expr::Node*>, Digest> computed_keys_;
};

/// Whether a value is a task, or has one within it.
bool holds_task(const expr::Value& value);

}  // namespace stint::graph
