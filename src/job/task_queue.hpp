#pragma once

#include <deque>
#include <map>

#include "stint/protocol/job.hpp"

namespace stint::job {

/// A worker's decisions: which of its tasks starts next, on which GPUs, and which it gives back.
class TaskQueue {
 public:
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

  bool is_waiting() const { return !waiting_.empty(); }
  bool is_empty() const { return waiting_.empty() && running_.empty(); }
  bool is_closed() const { return is_closed_; }

 private:
  std::optional<protocol::Resources> capacity_;
  std::vector<std::string> gpus_;
  std::vector<std::optional<int>> gpu_holders_;
  std::deque<protocol::TaskSpec> waiting_;
  std::map<int, protocol::Resources> running_;
  protocol::Resources in_use_;
  std::vector<int> given_back_;
  bool was_born_with_tasks_;
  bool is_closed_ = false;
};

}  // namespace stint::job
