#pragma once

#include "placement_parts.hpp"

namespace stint::controller {

/// The tasks of one step that are left.
struct StepLoad {
  protocol::Resources share;
  int at_once = 0;
  Duration time{0};  ///< Of all together.
};

/// What is left to do for one pool of workers, in the tasks that are ready and in those to come.
struct PoolForecast {
  protocol::Resources widest;                    ///< The most that could run at once.
  protocol::Resources largest;                   ///< Of any one task.
  std::vector<std::vector<StepLoad>> stretches;  ///< Sets of steps that can run side by side.
  Duration cpu_time{0};
  Duration longest_way{0};
  std::optional<std::chrono::minutes> longest_time;
  bool has_task_without_time = false;
  /// What `widest` comes to if the tasks that share GPUs turn out small. Workers get the CPUs for that.
  std::optional<int> fewest_gpus;
};

/// `sample` is a task of the pool. Tasks whose requests are not known yet are taken to be like it.
PoolForecast forecast_for(const PlacementParts& parts, const Sized& sample, Instant now);

/// What to ask for: `count` jobs with this request, each worker of which can hand out `capacity`.
struct WorkerOrder {
  Request request;
  protocol::Resources capacity;
  int count = 0;
};

/// The CPUs that are worth having: enough for the widest stretch, unless the work is too short to keep them
/// busy.
int cpus_worth_having(const PoolForecast& forecast);
/// Shapes jobs for `cpus` more CPUs. `fixed` has what the user has chosen, and `room` what the limits leave.
WorkerOrder shape_workers(const PoolForecast& forecast, int cpus, const Request& fixed,
                          const WorkerNodes& nodes, const protocol::Resources& room);

}  // namespace stint::controller
