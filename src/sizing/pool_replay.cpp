// A trace's tasks, run through one memory pool.

#include <algorithm>
#include <deque>
#include <map>

#include "stint/sizing/pool.hpp"
#include "stint/sizing/replay.hpp"

namespace stint::sizing {
namespace {

class PoolReplay {
 public:
  PoolReplay(const std::vector<TraceRow>& rows, const std::vector<Estimate>& estimates, Mebibytes capacity)
      : capacity_(capacity) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const ExpectedUse use =
          expected_use(estimates[i], std::min(Mebibytes::at_least(estimates[i].amount), capacity));
      waiting_.push_back({&rows[i], Mebibytes::at_least(rows[i].peak), {.use = use, .pool = capacity}});
    }
  }

  Cost run() {
    while (!waiting_.empty() || !running_.empty()) {
      while (!waiting_.empty() && (running_.empty() || pool_.admits(waiting_.front().claim.use, capacity_)))
        start_next();
      finish_next();
    }
    cost_.wasted = cost_.requested - cost_.used;
    return cost_;
  }

 private:
  struct Task {
    const TraceRow* row = nullptr;
    Mebibytes peak;
    PooledMemory claim;
    double began = 0;
  };
  using Running = std::multimap<double, Task>;  ///< By when they end.

  void start_next() {
    Task task = waiting_.front();
    waiting_.pop_front();
    task.began = now_;
    pool_.add(task.claim.use);
    used_ += task.peak.count();
    running_.emplace(now_ + task.row->seconds, task);
    pool_.measure(Mebibytes(used_));
    while (running_.size() > 1 && evict_one()) {
    }
  }

  bool evict_one() {
    if (used_ + headroom(Mebibytes(used_)).count() <= capacity_.count()) return false;
    std::vector<Evictable> tasks;
    for (const auto& entry : running_)
      tasks.push_back({entry.second.claim, entry.second.peak, now_ - entry.second.began});
    const auto chosen = choose_eviction(pool_, tasks, Mebibytes(used_), capacity_);
    if (!chosen) return false;
    Task task = remove(std::next(running_.begin(), static_cast<std::ptrdiff_t>(*chosen)));
    cost_.killed += task.claim.is_reserved ? 0 : 1;
    task.claim.use = ExpectedUse::exactly(reservation_after_eviction(task.claim, task.peak));
    task.claim.is_reserved = true;
    waiting_.push_front(task);
    return true;
  }

  void finish_next() {
    const double end = running_.begin()->first;
    cost_.requested += pool_.set_aside().bytes() * (end - now_);
    now_ = end;
    const Task task = remove(running_.begin());
    cost_.used += task.row->peak * task.row->seconds;
  }

  Task remove(Running::iterator entry) {
    const Task task = running_.extract(entry).mapped();
    pool_.remove(task.claim.use);
    used_ -= task.peak.count();
    pool_.measure(Mebibytes(used_));
    return task;
  }

  Mebibytes capacity_;
  Pool pool_;
  std::deque<Task> waiting_;
  Running running_;
  std::int64_t used_ = 0;
  double now_ = 0;
  Cost cost_;
};

}  // namespace

Cost replay_in_pool(const std::vector<TraceRow>& rows, const std::vector<Estimate>& estimates,
                    Mebibytes capacity) {
  return PoolReplay(rows, estimates, capacity).run();
}

}  // namespace stint::sizing
