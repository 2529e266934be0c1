#pragma once

#include <deque>
#include <limits>
#include <unordered_map>

#include "stint/graph/graph.hpp"

namespace stint::graph {

inline constexpr TaskIndex nobody = std::numeric_limits<TaskIndex>::max();

/// A task, or a branch: a loop with some of its variables bound, which expands into more of either.
/// There can be millions, so data that few of them need is kept in maps elsewhere.
struct Task {
  enum class Kind : std::uint8_t {
    task,
    branch,
    helper,  ///< It is never shown. It binds a variable for `by`, or waits to delete `temp` outputs.
  };

  std::string id;
  expr::Value value;    ///< Of the last variable bound.
  Digest identity = 0;  ///< Of `value`, once it is needed.
  Digest version = 0;
  TaskIndex parent = nobody;
  std::uint32_t position = 0;  ///< In its loop's list.
  std::uint32_t pending = 0;   ///< How many things it waits for.
  TaskIndex blocker = nobody;  ///< One of them.
  TaskIndex failed_dependency =
      nobody;  ///< A failed or cancelled task that it waits for, however indirectly.
  std::uint16_t step = 0;
  std::uint8_t depth = 0;  ///< Variables bound.
  Kind kind = Kind::task;
  TaskState state = TaskState::waiting;
  bool wanted : 1 = false;
  /// Tasks that wait for it can go on: it is done, skipped or expanded, or its failure is tolerated.
  bool settled : 1 = false;
  bool changed : 1 = false;
  bool handed_out : 1 = false;  ///< It is ready, and the controller decides when it runs.
  bool blocked_by_many : 1 = false;
  bool has_claimed_outputs : 1 = false;
  bool lacks_space : 1 = false;  ///< It is ready, but `temp_space` holds it back.
  bool is_remake : 1 = false;
  bool resumes_after_edit : 1 = false;  ///< `--accept` has let it keep its checkpoints.
  bool has_run : 1 = false;             ///< Under this controller.
  /// Its result is known to have no field that is named like a loop variable, `let` or output.
  bool has_distinct_fields : 1 = false;

  bool is_open_loop() const { return kind == Kind::branch && state == TaskState::waiting; }
  bool counts_as_skipped() const {
    return settled && !is_remake && (state == TaskState::skipped || state == TaskState::failed);
  }
};

/// The tasks or branches of one step that agree on some key.
struct Group {
  std::vector<TaskIndex> members;
  std::vector<TaskIndex> waiters;
  std::uint32_t unsettled = 0;
  std::uint32_t skipped = 0;
  TaskIndex failed_dependency = nobody;
  TaskIndex last_run = nobody;  ///< A member that has run under this controller.
  bool wanted = false;
  Digest versions = 0;  ///< A sum over the finished members, so that order does not count.
  expr::Value list;     ///< The members as a value, once that is needed.
};

struct KeyPart {
  workflow::VariablePath path;
  /// The other side is a scalar, so a table is compared by its label.
  bool by_label = false;
  /// The other side is a number, so a cell such as `01` is compared as one.
  bool by_number = false;
  /// If set, this is compared instead. It needs no loop variable after that of `path`.
  const expr::Node* computed = nullptr;

  bool operator==(const KeyPart&) const = default;
};

/// What a key selects among one step's tasks.
struct Match {
  Group* tasks = nullptr;    ///< Null if there are none so far.
  std::vector<Group*> open;  ///< Branches that may yet add to them.
  bool has_skipped_branch = false;
  bool has_keyed_branch = false;  ///< A branch has the whole key, though it may have no tasks.

  bool is_settled() const { return open.empty() && (tasks == nullptr || tasks->unsettled == 0); }
};

/// The digest that a cell has as a number. For any other value, its own.
Digest numeric_digest(const expr::Value& value);

/// Whether a task may go from its state to this other one.
bool can_become(const Task& task, TaskState state);

/// Every task, its state, and who waits for whom.
class Tasks {
 public:
  /// Gives the digest of a KeyPart's `computed`, the same each time.
  using ComputeKey = std::function<Digest(TaskIndex, const expr::Node&)>;

  Tasks(const workflow::Workflow& workflow, ComputeKey compute_key)
      : workflow_(workflow), compute_key_(std::move(compute_key)), steps_(workflow.steps.size()) {}

  Task& operator[](TaskIndex index) { return all_[index]; }
  const Task& operator[](TaskIndex index) const { return all_[index]; }
  std::size_t size() const { return all_.size(); }
  const workflow::Step& step_of(TaskIndex index) const { return workflow_.steps[all_[index].step]; }
  std::size_t count_of(Task::Kind kind) const { return kind_counts_[static_cast<std::size_t>(kind)]; }
  /// The branch of `index`, or itself, that binds this loop variable.
  TaskIndex binder(TaskIndex index, std::uint32_t variable) const;
  bool in_loop_order(TaskIndex a, TaskIndex b) const;
  Digest identity(TaskIndex index);
  /// The value of a loop variable, or of a field of one. Null if it has no such field.
  const expr::Value* value_at(TaskIndex index, const workflow::VariablePath& path) const;
  /// The last part of its id.
  std::string label(TaskIndex index) const;
  Digest label_digest(TaskIndex index) const { return digest_of(label(index)); }

  TaskIndex add(Task task);
  /// Marks it as needed by this run, and queues it the first time.
  void want(TaskIndex index);
  void enqueue(TaskIndex index) { queue_.push_back(index); }
  std::optional<TaskIndex> next();
  bool has_queued() const { return !queue_.empty(); }

  /// The one place where a state changes. It asserts that the change is a legal one.
  void set_state(TaskIndex index, TaskState state);
  void mark_changed(TaskIndex index);
  std::vector<TaskIndex> take_changed();
  /// Wakes the tasks that wait for it.
  void settle(TaskIndex index);
  /// Sets `failed_dependency` in every task that waits for this one, however indirectly.
  void propagate_failure(TaskIndex from);
  /// Does so from scratch, since some failed tasks have been skipped.
  void propagate_failures_anew();

  /// Costs the same however many tasks the step has. The first use of some `parts` indexes them.
  Match match(StepIndex step, const std::vector<KeyPart>& parts, std::span<const Digest> values);
  /// Does nothing if the match has settled, or if `waiter` is `nobody`.
  void wait_for(TaskIndex waiter, const Match& match);
  /// As `wait_for`, and then throws Pending unless the match has settled.
  void await(TaskIndex waiter, const Match& match);
  /// Waits until that task next settles. A task that is being remade settles a second time.
  void wait_for_task(TaskIndex waiter, TaskIndex awaited);
  /// Gives each one thing less to wait for, and queues those that have nothing left.
  void wake(std::vector<TaskIndex> waiters);
  /// For each task, one task that it is waiting for now, or `nobody`.
  std::vector<TaskIndex> unsettled_blockers() const;

  StepCounts& counts(StepIndex step) { return steps_[step].counts; }
  const std::vector<TaskIndex>& of_step(StepIndex step) const { return steps_[step].members; }

 private:
  struct Index {
    std::vector<KeyPart> parts;
    std::unordered_map<Digest, Group> groups;
  };
  struct StepTasks {
    std::vector<TaskIndex> members;
    std::vector<std::unique_ptr<Index>> indexes;
    StepCounts counts;
  };

  Digest key_value(TaskIndex index, const KeyPart& part);
  Group& group_of(Index& by, TaskIndex index);
  void insert(Index& by, TaskIndex index);
  void count_settled(Group& group, TaskIndex index);
  void wait_for(TaskIndex waiter, Group& group);
  void note_blocker(TaskIndex waiter, TaskIndex blocker, bool is_one_of_many, TaskIndex failed_dependency);

  /// Adds `change` to the counts that this task is in.
  void count(const Task& task, int change);

  const workflow::Workflow& workflow_;
  ComputeKey compute_key_;
  std::deque<Task> all_;
  std::array<std::size_t, 3> kind_counts_{};
  std::vector<StepTasks> steps_;
  std::deque<TaskIndex> queue_;
  std::vector<TaskIndex> changed_;
  std::unordered_map<TaskIndex, std::vector<TaskIndex>> task_waiters_;
};

}  // namespace stint::graph
