#include "memory_watch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <tuple>

#include "memory_gauge.hpp"
#include "variables.hpp"

namespace stint::job {
namespace {

using protocol::Ended;

/// How fast a few tasks together can take memory.
constexpr double fastest_mib_per_second = 8000;
constexpr Duration shortest_pause{0.01};
constexpr Duration longest_pause{0.25};

/// If a leap is too fast for us, the kernel should kill a task that may be evicted, and no other.
void offer_to_kernel(int pid) {
  const Descriptor file(::open(fmt::format("/proc/{}/oom_score_adj", pid).c_str(), O_WRONLY | O_CLOEXEC));
  if (file) std::ignore = ::write(file.get(), "1000", 4);
}

}  // namespace

void MemoryWatch::start(const protocol::TaskSpec& task, int slot) {
  if (!cgroups_) cgroups_ = Cgroups::current();
  tasks_[task.member] = {.slot = slot, .claim = task.sharing.memory.value(), .began = steady_now()};
}

Mebibytes MemoryWatch::measure(bool must_walk) {
  const std::vector<ProcessStatus> processes = descendants_.list();
  const Instant began = steady_now();
  const bool sums_resident = site_sums_resident();
  const auto charged = sums_resident ? std::nullopt : cgroups_->batch_job_memory_bytes();
  // A cgroup's count is exact, and an eviction cannot wait for a walk through every page table.
  if (!sums_resident && (began >= next_walk_ || (must_walk && !charged))) {
    shared_bytes_.clear();
    for (const ProcessStatus& process : processes)
      shared_bytes_[process.pid] =
          std::max<std::int64_t>(0, process.resident_bytes - proportional_bytes(process));
    next_walk_ = began + std::max(Duration(1), rest_per_walk * (steady_now() - began));
  }

  std::map<int, Task*> owners;
  std::set<int> known;
  std::int64_t leaving = 0;
  for (auto& [member, task] : tasks_) {
    if (task.fate) leaving += task.bytes;
    if (!task.fate) task.bytes = 0;
    known.insert(task.processes.begin(), task.processes.end());
    task.processes.clear();
    owners[task.slot] = &task;
  }
  std::int64_t total = 0;
  for (const ProcessStatus& process : processes) {
    const auto shared = shared_bytes_.find(process.pid);
    const std::int64_t bytes = std::max<std::int64_t>(
        0, process.resident_bytes - (shared == shared_bytes_.end() ? 0 : shared->second));
    const auto parent = owners.find(process.parent);
    Task* task = parent == owners.end() ? nullptr : (owners[process.pid] = parent->second);
    if (task != nullptr && task->fate) continue;
    total += bytes;
    if (task == nullptr || process.name == "stint-witness") continue;
    task->bytes += bytes;
    task->processes.push_back(process.pid);
    if (!task->claim.is_reserved && !known.contains(process.pid)) offer_to_kernel(process.pid);
  }
  return Mebibytes::at_least(
      static_cast<double>(charged ? std::max<std::int64_t>(0, *charged - leaving) : total));
}

std::vector<TaskQueue::Use> MemoryWatch::uses() const {
  std::vector<TaskQueue::Use> all;
  for (const auto& [member, task] : tasks_) {
    if (!task.fate)
      all.push_back(
          {member, Mebibytes::at_least(static_cast<double>(task.bytes)), steady_now() - task.began});
  }
  return all;
}

std::optional<int> MemoryWatch::look(TaskQueue& queue) {
  const Instant began = steady_now();
  Mebibytes used = measure(false);
  auto eviction = queue.choose_eviction(uses(), used, limit_);
  if (eviction) {
    // A process that was forked since the last walk looks as large as its parent.
    used = measure(true);
    eviction = queue.choose_eviction(uses(), used, limit_);
  }
  queue.note_memory(used, limit_);
  for (auto& entry : tasks_) entry.second.has_company = queue.running_count() > 1;
  const Duration until_full(static_cast<double>(limit_.count() - used.count()) / fastest_mib_per_second);
  next_look_ = steady_now() +
               std::clamp(std::max(until_full, 3 * (steady_now() - began)), shortest_pause, longest_pause);
  if (!eviction) return std::nullopt;
  Task& task = tasks_.at(eviction->member);
  task.fate = eviction->kind;
  ::kill(task.slot, SIGINT);
  for (const int pid : task.processes) ::kill(pid, SIGKILL);
  next_look_ = {};
  return eviction->member;
}

void MemoryWatch::end(Ended& report) {
  const auto entry = tasks_.extract(report.member);
  if (!entry || report.kind == Ended::Kind::ok || report.kind == Ended::Kind::lost) return;
  const Task& task = entry.mapped();
  auto& peak = report.measurement.peak_bytes;
  if (task.fate) peak = std::max(peak.value_or(0), task.bytes);
  const bool passed_its_most =
      task.claim.most > Mebibytes() && static_cast<double>(peak.value_or(0)) > task.claim.most.bytes();
  const bool kernel_came_first =
      report.kind == Ended::Kind::out_of_memory && task.has_company && !passed_its_most;
  if (!task.fate && !kernel_came_first) return;
  report.kind = task.fate.value_or(Ended::Kind::evicted);
  report.cause = !task.fate ? "was killed by the kernel when its worker ran short of memory"
                 : report.kind == Ended::Kind::evicted ? "was evicted when its worker ran short of memory"
                                                       : "ran out of memory";
}

}  // namespace stint::job
