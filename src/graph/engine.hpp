#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "input_finder.hpp"
#include "needs.hpp"
#include "output_checker.hpp"
#include "source_stamps.hpp"
#include "staleness.hpp"
#include "step_order.hpp"
#include "stint/expr/evaluate.hpp"
#include "stint/graph/ids.hpp"
#include "surroundings.hpp"
#include "tasks.hpp"
#include "temp_files.hpp"
#include "trace.hpp"

namespace stint::graph {

/// A task's result file cannot be parsed.
struct BadResult {
  TaskIndex writer;
  Diagnostic diagnostic;
};

/// A mistake that no run can get past, if the workflow alone has caused it.
struct Clash : expr::ExprError {
  using ExprError::ExprError;
};

class TaskScope;

struct SharedParts {
  std::unordered_map<Digest, KnownValue> values;  ///< By the part, and the loop values that it needs.
  std::size_t items = 0;
};

/// What a step's loop values have shown so far of a field that a selector names.
struct FieldSurvey {
  std::size_t members_seen = 0;
  bool is_found = false;
  std::optional<expr::Value> lacker;  ///< The first value that is without it.
  std::size_t part_lacked = 0;        ///< Of the field's path.
};

/// The state behind Graph, which the files of this folder share.
struct Engine {
  Engine(const workflow::Workflow& model, Files& disk, History& past, Options given);

  const workflow::Workflow& workflow;
  Files& files;
  History& history;
  Options options;
  Tasks tasks;
  Trace trace;
  NeedsTable needs;
  StepOrder order;
  std::string state_key;
  bool has_declared_inputs = false;

  OutputIndex outputs;
  OutputChecker made_files;
  SourceStamps sources;
  Surroundings surroundings;
  InputFinder inputs;
  TempFiles temps;
  Staleness staleness;

  /// Tasks whose files are looked at once all others have moved on, and so have claimed their outputs.
  std::deque<TaskIndex> to_judge;
  std::vector<TaskIndex> ready;
  std::unordered_map<TaskIndex, std::string> reasons;  ///< Why it runs, or why it was skipped.
  std::unordered_map<TaskIndex, Failure> failures;
  std::vector<Diagnostic> diagnostics;  ///< Of the first few failures.
  std::vector<Diagnostic> clashes;
  std::vector<Diagnostic> warnings;
  std::vector<std::string> notices;
  /// Paths that running tasks may write, other than their outputs.
  std::unordered_map<TaskIndex, std::vector<std::string>> side_effects;

  std::map<std::string, bool> selector_matched;
  std::map<std::pair<StepIndex, workflow::VariablePath>, FieldSurvey> field_surveys;

  struct Adopted {
    TaskState state;
    TaskIndex task = nobody;
  };
  std::unordered_map<std::string, Adopted> adopted;

  std::vector<std::optional<KnownValue>> global_lets;
  std::map<std::pair<TaskIndex, std::uint32_t>, KnownValue> recurrent_lets;
  SharedParts shared_parts;
  /// For a part of a comprehension, an expression that gives its value for every item.
  std::unordered_map<const expr::Node*, expr::Node> for_every_item;
  std::unordered_map<TaskIndex, expr::Value> results;
  std::vector<std::pair<std::string, std::string>> bad_results;
  std::unordered_set<StepIndex> searched_for_bad_results;
  std::unordered_map<std::string, std::pair<FileStamp, expr::Value>> files_read;
  std::string last_sizing;

  expr::Value cluster;
  bool needs_cluster = false;
  std::vector<TaskIndex> cluster_waiters;

  std::map<std::pair<TaskIndex, const expr::Node*>, Digest> computed_keys;

  const workflow::Step& step_of(TaskIndex task) const { return workflow.steps[tasks[task].step]; }
  bool is_forced(TaskIndex task) const { return selects_any(options.force, tasks[task].id); }
  bool is_accepted(TaskIndex task) const {
    return selects_any(options.accept, tasks[task].id) && !tasks[task].is_remake &&
           !tasks[task].resumes_after_edit;
  }
  /// For hints: the command that gives this task an option such as `--force`, in backticks.
  std::string command_for(std::string_view option, TaskIndex task) const;
  std::string absolute(std::string_view path) const { return join_path(workflow.folder, path); }
  std::string key_of(std::string_view path) const { return path_key(workflow.folder, path); }
};

/// Evaluates on no task's behalf, so nothing waits or fails. Nothing if that cannot be done.
template <class Evaluate>
auto if_known(Engine& engine, Evaluate evaluate) -> std::optional<decltype(evaluate())> {
  engine.trace = {};
  try {
    return evaluate();
  } catch (const Error&) {
  } catch (const BadResult&) {
  } catch (const expr::Pending&) {
  } catch (const expr::Skipped&) {
  }
  return std::nullopt;
}

// examine.cpp
/// Examines every task that can move on.
void advance(Engine& engine);
/// Runs `evaluate` on a task's behalf. False if that leaves the task failed, skipped or waiting.
bool guarded(Engine& engine, TaskIndex task, const std::function<void()>& evaluate);
void finish(Engine& engine, TaskIndex task, Digest version);
void fail(Engine& engine, TaskIndex task, Failure failure);
void cancel(Engine& engine, TaskIndex task);
void fail_deadlocked(Engine& engine);
bool holds_condition(Engine& engine, TaskIndex task);
/// Waits for the tasks that this one names, and gives the sum of the versions that cause a rerun.
Digest await_upstream(Engine& engine, TaskIndex task);

// expand.cpp
void plant_roots(Engine& engine);
void expand(Engine& engine, TaskIndex branch);
[[noreturn]] void refuse_too_many_tasks(const expr::Loop& loop);

// key_fields.cpp
/// Throws if a key names a field that none of the target's loop values has, and Pending while loops that are
/// still to expand may bring it.
void require_key_fields(Engine& engine, const workflow::Reference& selector);
/// Likewise, but only for what looks like a misspelling, since the selector may never be evaluated.
void refuse_misspelt_key_fields(Engine& engine, const workflow::Reference& selector);

// outputs.cpp
std::vector<DeclaredPath> inputs_of(Engine& engine, TaskIndex task);
/// With its `result`, if it names one.
std::vector<DeclaredPath> outputs_of(Engine& engine, TaskIndex task);
/// Throws Clash if an output is, or holds, something that is not this task's to replace.
void claim_outputs(Engine& engine, TaskIndex task);
OutputOwner owner_of(const Engine& engine, std::string_view path);
/// The key and the record of what an earlier run made at this key, or around it.
std::optional<std::pair<std::string, MadeFile>> made_around(Engine& engine, std::string_view key);
[[noreturn]] void refuse_unawaited_input(const Engine& engine, TaskIndex reader, TaskIndex maker,
                                         std::string_view path, Span span);
void refuse_inputs_among_outputs(Engine& engine, TaskIndex task, const std::vector<DeclaredPath>& inputs);
/// Throws for an input that does not exist, or that the task must not use as it is.
void check_inputs(Engine& engine, TaskIndex task, const std::vector<UsedPath>& paths);

// replacing.cpp
struct Replacement {
  std::vector<protocol::OutputSpec> outputs;
  std::string remark;  ///< Words to add to why the task runs, if that sets a file aside for good.
};
/// What the job may do with the files at a task's output paths. Throws if one stops the task, and Pending
/// while an earlier controller's job may be writing there.
Replacement plan_replacement(Engine& engine, TaskIndex task, const std::vector<DeclaredPath>& outputs);
/// Moves away what a killed attempt left, now that no other will follow.
void set_unfinished_aside(Engine& engine, TaskIndex task);
/// Throws unless the outputs that `--accept` needs are there.
void require_outputs(Engine& engine, const std::vector<DeclaredPath>& outputs);
/// Whether accepting a task's outputs leaves the tasks that used them done.
bool are_as_recorded(Engine& engine, const std::vector<DeclaredPath>& outputs);
Acceptance accept(Engine& engine, TaskIndex task);

// resources.cpp
Ask size_task(Engine& engine, TaskIndex task, int attempt, Learner& learner);
/// Evaluates one amount, checks it, and puts it in `ask`.
void evaluate_amount(Engine& engine, TaskIndex task, std::size_t position, int attempt, Learner& learner,
                     Ask& ask);
/// One entry of `sbatch_args`. Throws if the scheduler must not be given it.
std::string sbatch_argument(Engine& engine, const expr::Template& text, TaskScope& scope);
std::int64_t max_parallel_of(Engine& engine, StepIndex step);

// results.cpp
expr::Value task_value(Engine& engine, TaskIndex task);
std::string result_path(Engine& engine, TaskIndex task);
/// The path to show in a message. A result that is only in the history is written there first.
std::string show_result(Engine& engine, TaskIndex task);
/// Has the next run redo the tasks of this step whose results are malformed.
void blame_malformed_results(Engine& engine, TaskIndex writer);

// users.cpp
/// Every task, and loop still to expand, that can come by this task's files.
std::vector<Match> users_of(Engine& engine, TaskIndex maker);
/// The digest of a selector's value for a task or branch, as far as the loop values alone tell.
Digest computed_key(Engine& engine, TaskIndex task, const expr::Node& value);

// work.cpp
Work prepare_work(Engine& engine, TaskIndex task, const Request& granted, int attempt);

// check.cpp
void check_constants(Engine& engine);
void check_every_task(Engine& engine);
/// Tries the loops that wait for `after` on the files that are there already.
void warn_of_waiting_loops(Engine& engine);
/// How many tasks of each step to look ahead for, so that it costs little however large the workflow.
std::size_t look_ahead_per_step(const Engine& engine);
/// A mistake that will fail this task if it has to run, whatever the tasks before it do.
std::optional<Diagnostic> look_ahead(Engine& engine, TaskIndex task);
/// Warnings of those, for tasks that wait and have never run.
std::vector<Diagnostic> mistakes_ahead(Engine& engine);

}  // namespace stint::graph
