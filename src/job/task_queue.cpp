#include "task_queue.hpp"

#include <algorithm>

#include "stint/base/text.hpp"

namespace stint::job {

using protocol::Order;
using protocol::TaskSpec;

TaskQueue::TaskQueue(const protocol::WorkerSettings& settings, std::vector<TaskSpec> born_with)
    : capacity_(settings.capacity),
      gpus_(settings.gpus),
      gpu_holders_(gpus_.size()),
      waiting_(std::move_iterator(born_with.begin()), std::move_iterator(born_with.end())),
      was_born_with_tasks_(!waiting_.empty()) {}

bool TaskQueue::obey(Order order) {
  const int member = order.task.member;
  if (order.kind == Order::Kind::run) {
    waiting_.push_back(std::move(order.task));
    if (is_closed_) close();
    return false;
  }
  if (order.kind == Order::Kind::stay) return false;
  if (running_.contains(member)) return order.kind == Order::Kind::cancel;
  // It answers for a task that it has ended, or never got, too. The controller can tell which it was.
  std::erase_if(waiting_, [&](const TaskSpec& task) { return task.member == member; });
  given_back_.push_back(member);
  return false;
}

void TaskQueue::close() {
  is_closed_ = true;
  for (const TaskSpec& task : std::exchange(waiting_, {})) given_back_.push_back(task.member);
}

std::vector<int> TaskQueue::take_given_back() {
  return is_closed_ && !running_.empty() ? std::vector<int>() : std::exchange(given_back_, {});
}

bool TaskQueue::has_room() const {
  return is_waiting() &&
         (running_.empty() || (capacity_ && in_use_.plus(waiting_.front().share).fits_in(*capacity_)));
}

std::optional<TaskSpec> TaskQueue::start_next(Duration time_left) {
  while (has_room()) {
    TaskSpec task = std::move(waiting_.front());
    waiting_.pop_front();
    // An allocation is asked for with its first task in mind.
    if (task.time_limit > time_left && (task.member > 0 || !was_born_with_tasks_)) {
      given_back_.push_back(task.member);
      continue;
    }
    in_use_ = in_use_.plus(running_[task.member] = task.share);
    std::vector<std::string> devices;
    for (std::size_t i = 0; i < gpus_.size() && std::ssize(devices) < task.share.gpus; ++i) {
      if (gpu_holders_[i]) continue;
      gpu_holders_[i] = task.member;
      devices.push_back(gpus_[i]);
    }
    if (!devices.empty()) task.env.insert(task.env.begin(), {"CUDA_VISIBLE_DEVICES", join(devices, ",")});
    return task;
  }
  return std::nullopt;
}

void TaskQueue::end(int member) {
  in_use_ = in_use_.plus(running_.extract(member).mapped(), -1);
  std::ranges::replace(gpu_holders_, std::optional(member), std::nullopt);
}

}  // namespace stint::job
