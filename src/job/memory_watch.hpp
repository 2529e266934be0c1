#pragma once

#include <map>

#include "descendants.hpp"
#include "stint/job/cgroup.hpp"
#include "task_queue.hpp"

namespace stint::job {

/// While a worker has pooled tasks, this measures its memory, and stops the tasks that its queue evicts.
class MemoryWatch {
 public:
  /// `limit` is what the site allows the whole job on this node.
  explicit MemoryWatch(Mebibytes limit) : limit_(limit) {}

  /// Never, while it has no task.
  Instant next_look() const { return tasks_.empty() ? Instant::max() : next_look_; }
  void start(const protocol::TaskSpec& task, int slot);
  /// Returns the task that it has stopped, if any.
  std::optional<int> look(TaskQueue& queue);
  /// Says in the report what stopped the task, if it was the pool.
  void end(protocol::Ended& report);

 private:
  struct Task {
    int slot = 0;
    PooledMemory claim;
    Instant began;
    std::vector<int> processes;  ///< Its script's.
    std::int64_t bytes = 0;
    bool has_company = false;
    std::optional<protocol::Ended::Kind> fate;
  };

  /// Returns all that is in use, less what the tasks that have been stopped will give back.
  Mebibytes measure(bool must_walk);
  std::vector<TaskQueue::Use> uses() const;

  Mebibytes limit_;
  Descendants descendants_;
  std::optional<Cgroups> cgroups_;
  std::map<int, Task> tasks_;
  /// By process, the part of its resident set that is counted in others'.
  std::map<int, std::int64_t> shared_bytes_;
  Instant next_look_;
  Instant next_walk_;
};

}  // namespace stint::job
