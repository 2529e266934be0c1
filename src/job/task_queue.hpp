#pragma once

#include <deque>
#include <map>

#include "stint/sizing/occupancy.hpp"

namespace stint::job {

/// A worker's decisions: which of its tasks starts next, on which GPUs, and which it gives back or evicts.
class TaskQueue {
 public:
  /// Of a pooled task.
  struct Use {
    int member = 0;
    Mebibytes used;
    Duration age{0};
  };
  struct Eviction {
    int member = 0;
    protocol::Ended::Kind kind{};  ///< A task that fills the worker by itself is `out_of_memory`.
  };

  TaskQueue(const protocol::WorkerSettings& settings, std::vector<protocol::TaskSpec> born_with);

  /// Returns whether the order is to stop a task that has started.
  bool obey(protocol::Order order);
  /// Gives back every task that has not started, now or later.
  void close();

  /// Whether `start_next` has anything to do.
  bool has_room() const;
  /// Tasks start in the order given. One whose time limit passes `time_left` is given back.
  std::optional<protocol::TaskSpec> start_next(Duration time_left);
  void end(int member);
  /// Once it is closed, these wait until no task runs, so that the controller first hears what stopped it.
  std::vector<int> take_given_back();

  void set_gpus(std::vector<Gpu> gpus) { gpus_ = std::move(gpus); }
  void note_gpu_memory(int device, Mebibytes used);
  // `used` is by the whole job, which the site allows `limit`.
  void note_memory(Mebibytes used, Mebibytes limit);
  std::optional<Eviction> choose_eviction(const std::vector<Use>& uses, Mebibytes used, Mebibytes limit);

  std::size_t running_count() const { return running_.size(); }
  bool is_waiting() const { return !waiting_.empty(); }
  bool is_empty() const { return waiting_.empty() && running_.empty(); }
  bool is_closed() const { return is_closed_; }

 private:
  struct Running {
    protocol::Resources share;
    Sharing sharing;
  };

  /// The GPUs for the next task, if it can start.
  std::optional<std::vector<int>> find_room() const;

  std::optional<protocol::Resources> capacity_;
  std::vector<std::string> gpu_names_;
  std::vector<Gpu> gpus_;
  std::deque<protocol::TaskSpec> waiting_;
  std::map<int, Running> running_;
  sizing::Occupancy occupancy_;
  int pooled_count_ = 0;
  std::vector<int> given_back_;
  bool was_born_with_tasks_;
  bool is_closed_ = false;
};

}  // namespace stint::job
