#pragma once

#include <set>
#include <unordered_map>

#include "outliner.hpp"
#include "stint/graph/siblings.hpp"

namespace stint::graph {

class Evaluator;
class OutputChecker;
class Problems;
class ProjectPaths;
class RunReasons;
class Selection;
class Staleness;
struct Trace;

/// Lets runs with different names share an output where their fingerprints agree, and keeps them from writing
/// over each other's where they do not.
class SharedOutputs {
 public:
  /// Outputs of other runs that this one may take, by their keys.
  using Takeovers = std::vector<std::pair<std::string, Siblings::Owner>>;

  SharedOutputs(const Options& options, Files& files, History& history, const ProjectPaths& project,
                Tasks& tasks, Trace& trace, Selection& selection, Problems& problems, RunReasons& reasons,
                OutputChecker& output_checker, Evaluator& evaluator, Staleness& staleness);

  /// If another run has done the same work, makes its success this task's too. Throws Pending while one is at
  /// work on the outputs, and ExprError if they hold other work.
  Takeovers follow_owners(TaskIndex task, const Outline& outline);
  /// For a task that is to be remade: its version, if its `temp` outputs are back already.
  std::optional<Digest> remade_elsewhere(TaskIndex task, const Outline& outline, const Takeovers& owners);
  /// For a task that has to run. Throws Pending if another run is in the way after all.
  void take_over(TaskIndex task, const Takeovers& owners);
  /// Call it before each attempt. False if another run was first.
  bool claim(TaskIndex task);

  /// For a task that is not ready yet. Nothing unless another run owns one of its outputs.
  std::optional<RunReason> why_it_may_not_run(TaskIndex task);

  /// For a task that is done. Empty unless it has another run's success.
  std::string remark_on(TaskIndex task) const;

  bool has_waiting() const { return !waiting_.empty(); }
  void wake_if_due();

 private:
  /// The owner's success, if that made this output and still stands.
  std::optional<Completion> success_of(const Siblings::Owner& owner, TaskIndex task, const std::string& key);
  bool agrees(TaskIndex task, const Outline& outline, History& past, const Fingerprint& theirs);
  void copy_success(TaskIndex task, const Outline& outline, History& past, const Completion& success);
  bool may_take(TaskIndex task, const std::string& key, const Siblings::Owner& owner);
  [[noreturn]] void wait(TaskIndex task, const std::string& key, const Siblings::Owner& owner);
  [[noreturn]] void refuse(TaskIndex task, const DeclaredPath& output, const Siblings::Owner& owner);

  Siblings* siblings_;
  Files& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  Selection& selection_;
  Problems& problems_;
  RunReasons& reasons_;
  OutputChecker& output_checker_;
  Evaluator& evaluator_;
  Staleness& staleness_;
  std::vector<TaskIndex> waiting_;
  std::set<std::string> awaited_runs_;
  std::unordered_map<TaskIndex, std::string> made_by_;  ///< The names of runs.
};

}  // namespace stint::graph
