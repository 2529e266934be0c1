#pragma once

#include <map>

#include "outliner.hpp"
#include "stint/graph/run_reason.hpp"

namespace stint::graph {

class InputFinder;
class Makers;
class OutputChecker;
class OutputIndex;
class ProjectPaths;
class PurgedFiles;
class RecentFiles;
class Schema1Inputs;
class Selection;
class SourceStamps;
class Surroundings;
struct Trace;

/// Decides whether a task is done: whether this script made these outputs from these inputs.
/// Its methods throw Pending for a task that must first wait for the maker of a path.
class Staleness {
 public:
  Staleness(const workflow::Workflow& workflow, const Options& options, RecentFiles& files, History& history,
            const ProjectPaths& project, Tasks& tasks, Trace& trace, Selection& selection,
            OutputIndex& output_index, OutputChecker& output_checker, Makers& makers, SourceStamps& sources,
            Surroundings& surroundings, InputFinder& inputs, Schema1Inputs& schema_1, PurgedFiles& purged);

  /// Why a finished task must run again. Nothing if it need not, and then its record is brought up to date.
  /// Throws ExprError if it can neither count as done nor safely run.
  std::optional<RunReason> why_stale(TaskIndex task, const Outline& now, Completion completion);
  /// Whether that attempt had the script and the inputs that the task has now.
  bool is_same_work(TaskIndex task, const Outline& now, const Fingerprint& attempt);
  /// Why a task cannot go on from the checkpoints of an attempt. Nothing if it can. Throws ExprError where
  /// only the user can tell, as after an edit of its program.
  std::optional<RunReason> why_start_afresh(TaskIndex task, const Outline& now, const Fingerprint& attempt);
  /// For `--accept`: lets it go on from them despite an edit. False if there has been none.
  bool accept_edit(TaskIndex task, const Outline& now, const Fingerprint& attempt);
  /// The fingerprint that the task would have, had it just run. It reads the inputs here.
  Fingerprint as_it_stands(TaskIndex task, const Outline& now);

 private:
  struct Verdict {
    std::optional<RunReason> reason;
    bool is_certain = true;  ///< The workflow declares that the task depends on what changed.
    /// Why the task can neither count as done nor safely run. A reason to run overrides it.
    std::optional<expr::ExprError> stop;
    std::vector<std::string> purged;  ///< The keys of outputs that it stays done without.
  };

  void compare_work(TaskIndex task, const Outline& now, const Fingerprint& before, Verdict& verdict);
  void compare_inputs(TaskIndex task, const std::vector<Input>& inputs, Verdict& verdict);
  /// What no task makes is the same for every task of a step, so such a list is gone through once.
  Verdict compare_list(TaskIndex task, const Input& list);
  void compare_input(TaskIndex task, const Input& input, Verdict& verdict);
  void compare_source(TaskIndex task, const Input& input, Verdict& verdict);
  bool is_as_made(TaskIndex task, const Input& input);
  /// Whether this task was the last to write there.
  bool is_maker(TaskIndex task, const std::string& key);
  /// Returns the marks to save, or 0 if the outputs must be looked into again next time.
  Digest compare_outputs(TaskIndex task, const Outline& now, const Completion& before, Verdict& verdict);
  RunReason change_upstream(TaskIndex task) const;
  /// Gives a record from schema 1 its inputs.
  Fingerprint fill_in(TaskIndex task, const Outline& now);

  const workflow::Workflow& workflow_;
  const Options& options_;
  RecentFiles& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  Selection& selection_;
  OutputIndex& output_index_;
  OutputChecker& output_checker_;
  Makers& makers_;
  SourceStamps& sources_;
  Surroundings& surroundings_;
  InputFinder& inputs_;
  Schema1Inputs& schema_1_;
  PurgedFiles& purged_;
  std::map<std::pair<StepIndex, Digest>, Verdict> lists_;
  std::size_t lists_generation_ = 0;  ///< Of the files, when `lists_` were compared.
};

}  // namespace stint::graph
