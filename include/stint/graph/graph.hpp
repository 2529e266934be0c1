#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stint/base/host.hpp"
#include "stint/base/outcome.hpp"
#include "stint/base/request.hpp"
#include "stint/graph/as_run.hpp"
#include "stint/graph/installer.hpp"
#include "stint/graph/ports.hpp"
#include "stint/protocol/job.hpp"
#include "stint/protocol/layout.hpp"
#include "stint/workflow/workflow.hpp"

namespace stint::graph {

using workflow::StepIndex;
using TaskIndex = std::uint32_t;

inline constexpr std::size_t most_tasks = 5'000'000;

inline constexpr std::string_view skipped_by_user = "`stint cancel --skip` ended it";

class Siblings;

struct Options {
  protocol::Layout layout{"/nonexistent"};
  // Each of these holds selectors.
  std::vector<std::string> targets;  ///< Empty means every task.
  std::vector<std::string> force;
  std::vector<std::string> accept;
  // These two let `check` see that a task can never fit a limit.
  workflow::Limits changed_limits;
  workflow::Limits machine;  ///< A local task's request is cut down to these.
  /// For `check`, which has no history to tell stint's files from the user's.
  bool ignore_existing_outputs = false;
  /// For hints: `stint run`, with the flags that lead to this workflow.
  std::string run_command = "stint run";
  /// Where the project was when it first ran, if that was elsewhere.
  std::string first_folder;
  /// The variables that tasks inherit.
  std::function<std::optional<std::string>(const std::string&)> environment = [](const std::string& name) {
    return environment_variable(name.c_str());
  };
  /// This call continues an earlier one. It may come from cron, and so lack the user's variables.
  bool is_continued = false;
  /// Why the scheduler must not be given this entry of `sbatch_args`, if it must not.
  std::function<std::optional<std::string>(std::string_view)> refuse_argument;
  /// Pulls images and builds environments. Without one, no task waits for them.
  std::shared_ptr<Installer> installer;
  /// The workflow's other runs. It may be null.
  std::shared_ptr<Siblings> siblings;
};

/// Answers `learn(guess, features...)`.
class Learner {
 public:
  virtual ~Learner() = default;
  /// The calls that follow are for this key.
  virtual void begin_key(std::string_view /*key*/) {}
  /// `guess` and the answer are both sizes or both durations.
  virtual expr::Value learn(const expr::Value& guess, std::span<const double> features) = 0;
};

/// Always answers with the guess.
class Guesser final : public Learner {
 public:
  expr::Value learn(const expr::Value& guess, std::span<const double>) override {
    was_asked = true;
    return guess;
  }

  bool was_asked = false;
};

/// Amounts, by the name of a limit.
using LimitUsage = std::vector<std::pair<std::string, std::int64_t>>;

/// What one attempt of a task needs, as the workflow says it.
struct ResourceNeeds : workflow::Resources {
  LimitUsage uses;
};

/// What a job takes of the run's limits on CPUs, memory and GPUs, after the pools in `uses`.
LimitUsage usage_of(const Request& request, LimitUsage uses);
/// Why a task that draws this much can never run.
std::string describe_excess(std::string_view limit, std::int64_t drawn, std::int64_t most);

/// One attempt, ready for a manifest.
struct Work {
  protocol::TaskSpec spec;
  Fingerprint fingerprint;
  bool is_remake = false;  ///< Only its deleted `temp` outputs are wanted, so its version stays.
  std::vector<std::string> output_keys;
  std::vector<std::string> visited_folders;  ///< Other tasks' outputs, which it may add to.
  AsRun as_run;
};

/// What `--accept` records in place of a success.
struct Acceptance {
  Fingerprint fingerprint;
  std::optional<std::string> result;
  /// If the outputs are as they were, the version that the task keeps, so that their users stay done.
  std::optional<Digest> version;
};

/// Why a task failed.
struct Failure {
  std::string cause;              ///< One line.
  std::string detail;             ///< What to show below it, if anything.
  bool is_in_expression = false;  ///< One of its expressions could not be evaluated.
};

using StateCounts = std::array<std::size_t, 7>;  ///< By TaskState.

struct StepCounts {
  StateCounts tasks{};
  std::size_t open_loops = 0;  ///< Loops whose lists are not known yet.
  std::size_t tolerated = 0;   ///< Failures within `max_failures`.
};

struct Parts;

/// Expands loops as their values arrive, matches tasks, and knows which are ready or stale. This is what a
/// run needs. Preview has what only `check`, `plan` and `explain` need.
class Graph {
 public:
  /// Throws DiagnosticError for mistakes in expressions that need no task to be evaluated.
  Graph(const workflow::Workflow& workflow, Files& files, History& history, Options options);
  ~Graph();

  /// Examines every task that can move on.
  void advance();
  bool is_idle() const;
  /// Throws for what the first `advance` found wrong with the workflow or the command line itself.
  void refuse_mistakes();
  /// What is probably a mistake, such as a loop over a pattern that no file matches.
  const std::vector<Diagnostic>& warnings() const;
  /// Fails the tasks that wait for one another.
  void fail_deadlocked();
  /// Selectors of the options that no task has matched.
  std::vector<std::string> unmatched_selectors() const;

  /// Tasks that must run and now can. The caller decides when each runs, and ends it with `finish`, `fail` or
  /// `cancel`. If a method that evaluates returns nothing, the graph has taken the task back: it has failed,
  /// is skipped, or waits again.
  std::vector<TaskIndex> take_ready();
  std::optional<ResourceNeeds> size(TaskIndex task, int attempt, Learner& learner);
  /// As `size` for a first attempt, but it changes nothing, and gives nothing unless every value is known.
  std::optional<ResourceNeeds> peek(TaskIndex task, Learner& learner);
  /// The expressions of the last `size`, with their values filled in.
  std::string last_sizing() const;
  /// Whether that attempt had the script and the inputs that the task has now.
  std::optional<bool> is_same_work(TaskIndex task, const Fingerprint& attempt);
  /// Whether the task can go on from the checkpoints of that attempt.
  std::optional<bool> can_resume(TaskIndex task, const Fingerprint& attempt);
  std::optional<Work> prepare(TaskIndex task, const Request& granted, int attempt);
  /// Whether the store may have the task's entry, or soon get it. It reads no input.
  bool may_be_in_cache(TaskIndex task);
  /// As `prepare`, for an attempt that only looks there.
  std::optional<Work> prepare_lookup(TaskIndex task);
  /// The step must have a `priority`.
  std::optional<double> priority(TaskIndex task);
  /// The step's `max_parallel`. It must have one.
  std::optional<std::int64_t> max_parallel(TaskIndex task);
  std::optional<std::int64_t> peek_max_parallel(StepIndex step);
  bool is_accepted(TaskIndex task) const;
  bool is_forced(TaskIndex task) const;
  std::vector<std::string> forced() const;
  /// Records its outputs as they are.
  std::optional<Acceptance> accept(TaskIndex task);

  void set_state(TaskIndex task, TaskState state);
  /// Its completion and result must be in the history already.
  void finish(TaskIndex task, Digest version);
  void fail(TaskIndex task, Failure failure);
  /// Takes a ready task back, since the history has changed.
  void reexamine(TaskIndex task);
  /// Cancels a task in any state but a final one.
  void cancel(TaskIndex task);
  /// Skips these tasks unless they are done or in flight, even if they have failed.
  void skip_from_now_on(const std::vector<std::string>& selectors);
  /// Skips a task that is back from an attempt, if that was asked for meanwhile.
  bool skip_if_asked(TaskIndex task);

  /// An attempt from an earlier controller is in flight, so the task is left alone until `release`.
  void adopt(const std::string& id, TaskState state);
  /// No other task may write these paths until `release`.
  void lock_outputs(const std::string& id, const std::vector<std::string>& keys);
  void release(const std::string& id);

  /// Whether a task waits for the installer. `advance` hears when that is done.
  bool is_installing() const;
  bool needs_cluster() const;
  /// What `cluster` stands for.
  void set_cluster(expr::Value cluster);

  /// Tasks whose state or reason has changed since the last call.
  std::vector<TaskIndex> take_changed();
  /// Deletes the `temp` outputs that no task needs any more. Their users' success must be committed.
  void delete_spent_files();
  /// Whether that would make room for tasks that `temp_space` holds back.
  bool waits_for_deletion() const;
  /// Moves away what a killed attempt of a failed or cancelled task left.
  void set_unfinished_aside(TaskIndex task);
  /// Looks once more at the folders that tasks have used. Call it before the controller exits.
  void review_folders();
  /// Finished tasks whose result could not be read, with why.
  std::vector<std::pair<std::string, Invalidation>> take_bad_results();
  /// Messages for the user.
  std::vector<std::string> take_notices();

  const workflow::Workflow& workflow() const;
  const std::string& id(TaskIndex task) const;
  StepIndex step(TaskIndex task) const;
  TaskState state(TaskIndex task) const;
  /// Why it is in its state. Empty if there is nothing to say.
  std::string reason(TaskIndex task) const;
  /// Why a task that was ready has to run.
  std::string why_it_runs(TaskIndex task) const;
  const Failure* failure(TaskIndex task) const;
  const StepCounts& counts(StepIndex step) const;
  /// The step's tasks in the order found, and the loops that failed, were skipped, or are not known yet.
  std::vector<TaskIndex> members(StepIndex step) const;
  bool is_ready(TaskIndex task) const;
  /// It failed, but within `max_failures`.
  bool is_tolerated(TaskIndex task) const;
  /// Whether `status` shows it: a task, or a loop that failed or was skipped.
  bool is_listed(TaskIndex task) const;

 private:
  friend class Preview;

  /// Tries the loops that wait for `after` on the files that are there already.
  void warn_of_waiting_loops();

  std::unique_ptr<Parts> parts_;
};

}  // namespace stint::graph
