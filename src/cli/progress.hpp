#pragma once

#include "stint/store/archive.hpp"
#include "terminal.hpp"

// How far a run has got, as `run` and `status` both show it.
namespace stint::cli {

graph::StepCounts total_of(const std::vector<store::StepRecord>& steps);
std::size_t count_in(const graph::StepCounts& counts, TaskState state);
/// Those that are waiting, queued or running.
std::size_t unfinished_in(const graph::StepCounts& counts);
/// `120 done, 10 running, 70 queued`.
std::string describe(const graph::StepCounts& counts);
/// A line for each step, with a bar. With more steps than `most_rows`, the busy ones are shown.
std::string draw_steps(const std::vector<store::StepRecord>& steps, std::size_t most_rows);
/// By the run times so far, and as many tasks at once as now. Nothing while some step has no run time.
std::optional<Duration> time_left(const std::vector<store::StepRecord>& steps);
/// "`mem` is 1024M".
std::string describe_limit(const LimitId& limit, std::int64_t amount);
/// `3 sbatch, 1 squeue, 0 sacct`.
std::string describe(const protocol::CallCounts& calls);

}  // namespace stint::cli
