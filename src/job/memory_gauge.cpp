#include "memory_gauge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pseudo_file.hpp"
#include "stint/base/host.hpp"

namespace stint::job {

std::int64_t proportional_bytes(const ProcessStatus& process) {
  const auto kib = pseudo_number(read_pseudo_file(fmt::format("/proc/{}/smaps_rollup", process.pid)), "Pss:");
  // The file is closed for a setuid program, and empty for a process that has ended since it was listed.
  return std::min(process.resident_bytes,
                  kib ? static_cast<std::int64_t>(*kib) * 1024
                      : status_of(process.pid).value_or(ProcessStatus()).resident_bytes);
}

void MemoryGauge::note(std::int64_t bytes) { peak_bytes_ = std::max(peak_bytes_, bytes); }

void MemoryGauge::sample(const std::vector<ProcessStatus>& processes) {
  std::int64_t resident = 0;
  std::int64_t largest = 0;
  for (const ProcessStatus& process : processes) {
    resident += process.resident_bytes;
    largest = std::max(largest, process.resident_bytes);
  }
  if (const auto charged = cgroups_.batch_job_memory_bytes()) {
    has_cgroup_ = true;
    note(*charged);
  }
  if (sums_resident_) return note(resident);
  if (has_cgroup_ || resident <= peak_bytes_) return;
  // Where one process has nearly all of it, little can be shared.
  if (resident - largest < largest / 50) return note(resident);

  const Instant began = steady_now();
  if (began < next_walk_) return;
  std::int64_t proportional = 0;
  for (const ProcessStatus& process : processes) proportional += proportional_bytes(process);
  note(proportional);
  next_walk_ = began + rest_per_walk * (steady_now() - began);
}

}  // namespace stint::job
