#pragma once

#include "stint/store/store.hpp"

namespace stint::store {

struct TaskRecord {
  std::string id;
  TaskState state = TaskState::waiting;
  std::string reason;
  std::string detail;
  std::vector<controller::Attempt> attempts;  ///< Of every run, oldest first. Their `job_id`s are filled in.
};

struct StepRecord {
  std::string name;
  graph::StepCounts counts;
  std::string pending_reason;
  std::optional<Duration> typical_time;
};

/// Memory over time, in byte-seconds, for the attempts of the latest run that asked for some and were
/// measured.
struct MemoryUse {
  std::string step;
  double requested = 0;
  double used = 0;
  double seconds = 0;
  std::int64_t largest_peak = 0;
};

/// Of one step's successful attempts in the latest run that had GPUs or several CPUs.
struct ProcessorUse {
  std::string step;
  Mebibytes gpu_peak;
  std::optional<double> gpu_busy;
  std::size_t tasks_with_idle_gpu = 0;
  // These three are of the attempts with several CPUs.
  double cpu_seconds_held = 0;
  double cpu_seconds_used = 0;
  double mean_seconds = 0;
};

/// A worker of the latest run that users can see.
struct WorkerRecord : controller::Worker {
  std::string name;
  std::string pending_reason;
  double submitted_at = 0;
  std::size_t tasks_held = 0;
  double cpu_seconds_used = 0;  ///< Those that its tasks asked for, while they ran.

  /// `queued`, `running`, `idle` or `ended`.
  std::string_view state() const;
  /// From its start to its end, or to `now`. Idle time counts.
  double cpu_seconds_held(double now) const;
};

/// What was held, whether or not tasks used it.
struct Cost {
  double cpu_seconds = 0;
  double gpu_seconds = 0;
};

/// What the commands that only look ask of a store.
class Archive {
 public:
  explicit Archive(Store& store) : database_(store.database()) {}

  /// In the workflow's order.
  std::vector<StepRecord> steps();
  /// Visits listed tasks by step, in the order found. An empty selector means all.
  void for_each_task(std::string_view selector, std::optional<TaskState> state,
                     const std::function<void(const TaskRecord&)>& visit);
  std::vector<std::string> task_ids(std::string_view selector, std::size_t limit);
  /// How many tasks have finished, and are no part of the workflow as last run.
  std::size_t finished_but_unlisted();
  /// The tasks that a Slurm job, or an array's element, has run.
  std::vector<std::string> tasks_of_job(std::string_view job_id);
  /// Those of the latest run, or of all. sbatch, squeue and sacct are always there.
  protocol::CallCounts calls(bool of_all_runs = false);
  /// Of all runs. What is in flight counts until `now`.
  Cost cost(double now);
  /// When the latest run last started or ended a task, or else began.
  double last_activity();
  /// Nothing unless the task is listed.
  std::optional<TaskState> state_of(std::string_view task);
  std::vector<MemoryUse> memory_use();
  /// The step that ran longest comes first.
  std::vector<ProcessorUse> processor_use();
  std::vector<WorkerRecord> workers(double now);
  /// The seconds that the latest run's jobs for single tasks spent in the queue, and running.
  std::pair<double, double> queued_and_running();
  /// The submissions whose logs some attempt refers to.
  std::vector<protocol::Token> tokens();

 private:
  Database& database_;
};

}  // namespace stint::store
