#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "descendants.hpp"
#include "memory_gauge.hpp"
#include "stint/base/units.hpp"
#include "stint/job/process.hpp"

namespace stint::job {

/// One script and all that it starts. The job is a subreaper and runs one script at a time, so
/// these are exactly the job's descendants.
class ProcessTree {
 public:
  /// Where it `shares_node`, the job's cgroup counts its neighbours too.
  ProcessTree(const Command& command, int output, Descendants& descendants, bool shares_node);
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;

  /// Collects the processes that have ended.
  void reap();
  int script() const { return script_; }
  /// The script's status as `wait` gives it, once it has been reaped.
  std::optional<int> script_status() const { return script_status_; }
  /// As of the last `reap`.
  bool is_empty() const { return is_empty_; }

  /// Lists the processes, and counts their memory towards the peak.
  std::vector<ProcessStatus> sample();
  /// A cheaper sample, which may miss a new process.
  void glance() { count(descendants_.glance()); }
  void signal_all(int number);
  /// Sends SIGTERM, such that each program hears it once.
  void terminate(bool slurm_ends_steps);
  /// Passes a warning on to each process that handles it. Any other would die of it.
  /// Returns whether there was any.
  bool warn(int number);

  bool saw_srun() const { return saw_srun_; }
  Duration cpu() const { return cpu_; }
  /// Nothing if part of the work ran outside the tree.
  std::optional<std::int64_t> peak_bytes() const;

 private:
  void count(const std::vector<ProcessStatus>& tree);

  int script_;
  std::optional<int> script_status_;
  bool is_empty_ = false;
  bool saw_srun_ = false;
  Duration cpu_{0};
  MemoryGauge memory_;
  Descendants& descendants_;
};

/// A child's recorded peak starts at its parent's. This keeps the job's past out of the next script's.
void forget_own_peak();

}  // namespace stint::job
