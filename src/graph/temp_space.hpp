#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "tasks.hpp"

namespace stint::graph {

class Problems;

/// Holds back ready tasks, so that the `temp` outputs on disk stay within `temp_space`.
///
/// A task that begins a branch claims room for its own outputs, and headroom for those that the branch makes
/// before they can go. The tasks that follow take over that headroom. So a branch that has begun can end.
class TempSpace {
 public:
  using PriorityOf = std::function<double(TaskIndex)>;

  TempSpace(const workflow::Workflow& workflow, Tasks& tasks, Problems& problems, PriorityOf priority_of);

  bool is_limited() const { return budget_ > 0; }
  bool holds_tasks() const { return held_count_ > 0; }

  /// Takes ready tasks, and returns those that may go, of these and of earlier ones.
  /// With `can_wait`, room may come free though no task is in flight.
  std::vector<TaskIndex> admit(const std::vector<TaskIndex>& ready, bool can_wait);

  /// The tasks whose `temp` outputs it is about to read.
  void note_reading(TaskIndex task, const std::vector<TaskIndex>& makers);
  /// An earlier controller has started it.
  void note_adopted(TaskIndex task);
  /// It is no longer ready or in flight.
  void note_stop(TaskIndex task);
  /// For a finished task: the size of its `temp` outputs, and how much of that has not been deleted.
  void note_outputs(TaskIndex task, std::int64_t made, std::int64_t on_disk);

 private:
  struct Claim {
    std::int64_t bytes = 0;
    std::int64_t headroom = 0;

    std::int64_t sum() const { return bytes + headroom; }
  };
  struct StepSpace {
    std::vector<StepIndex> sources;  ///< The steps with `temp` outputs that it names.
    std::vector<StepIndex> readers;  ///< The steps with `temp` outputs that name it.
    bool may_free_space = false;     ///< A deletion may wait for its tasks.
    std::optional<std::int64_t> largest;
    std::set<std::pair<double, TaskIndex>> held;  ///< By their negated priority.
    bool has_begun = false;
    bool has_tried_a_branch = false;  ///< One has gone as far as it could.
  };
  /// What a step's next task needs, as far as is known.
  struct Need {
    Claim claim;
    bool is_known = false;  ///< So are the sizes of the whole branch.
    bool begins_branch = true;
  };

  std::size_t task_count(StepIndex step);
  std::vector<Need> needs();
  /// The headroom of the tasks that it reads from.
  std::int64_t headroom_for(TaskIndex task) const;
  bool fits(TaskIndex task, const Need& need) const;
  /// The first held task of the step that is still to run, or `nobody`.
  TaskIndex first_held(StepSpace& step);
  void set_claim(TaskIndex task, Claim claim);
  void start(TaskIndex task, const Claim& claim);
  TaskIndex let_go(StepIndex step, const Claim& claim);
  /// Lets one task go, though it may not fit.
  TaskIndex force_one(const std::vector<Need>& needs);

  const workflow::Workflow& workflow_;
  Tasks& tasks_;
  Problems& problems_;
  PriorityOf priority_of_;
  std::int64_t budget_;
  std::vector<StepSpace> steps_;
  std::unordered_map<TaskIndex, Claim> claims_;
  Claim total_;
  std::unordered_map<TaskIndex, std::vector<TaskIndex>> makers_;
  std::unordered_set<TaskIndex> active_;  ///< Those let go, of the steps that may free space.
  std::vector<TaskIndex> adopted_;
  std::size_t held_count_ = 0;
  bool has_said_too_small_ = false;
};

}  // namespace stint::graph
