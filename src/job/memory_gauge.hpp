#pragma once

#include <cstdint>
#include <vector>

#include "stint/base/units.hpp"
#include "stint/job/cgroup.hpp"
#include "stint/job/process.hpp"

namespace stint::job {

/// Each shared page is divided among the processes that have it.
std::int64_t proportional_bytes(const ProcessStatus& process);
/// The kernel walks a process's page tables to find its share, which takes long for a large one.
inline constexpr int rest_per_walk = 20;

/// Finds one script's peak memory, counted in the way that the site counts when it kills.
class MemoryGauge {
 public:
  /// With `sums_resident`, the site counts a shared page once for each process that has it.
  MemoryGauge(Cgroups cgroups, bool sums_resident)
      : cgroups_(std::move(cgroups)), sums_resident_(sums_resident) {}

  /// `processes` are the script's, and the job's own.
  void sample(const std::vector<ProcessStatus>& processes);
  /// Raises the peak to an amount that was measured elsewhere.
  void note(std::int64_t bytes);

  std::int64_t peak_bytes() const { return peak_bytes_; }
  /// Whether the peak includes the steps that srun started on this node.
  bool covers_steps() const { return has_cgroup_ && !sums_resident_; }

 private:
  Cgroups cgroups_;
  bool sums_resident_;
  bool has_cgroup_ = false;
  std::int64_t peak_bytes_ = 0;
  Instant next_walk_ = Instant::min();
};

}  // namespace stint::job
