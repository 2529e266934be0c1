#include "task_queue.hpp"

#include <algorithm>

#include "stint/base/text.hpp"

namespace stint::job {

using protocol::Order;
using protocol::TaskSpec;

TaskQueue::TaskQueue(const protocol::WorkerSettings& settings, std::vector<TaskSpec> born_with)
    : capacity_(settings.capacity),
      gpu_names_(settings.gpus),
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

std::optional<std::vector<int>> TaskQueue::find_room() const {
  if (waiting_.empty() || (!capacity_ && !running_.empty())) return std::nullopt;
  if (!capacity_) return std::vector<int>();
  return occupancy_.find_room({*capacity_, gpus_}, waiting_.front().share, waiting_.front().sharing);
}

bool TaskQueue::has_room() const { return find_room().has_value(); }

std::optional<TaskSpec> TaskQueue::start_next(Duration time_left) {
  while (auto devices = find_room()) {
    TaskSpec task = std::move(waiting_.front());
    waiting_.pop_front();
    // An allocation is asked for with its first task in mind.
    if (task.time_limit > time_left && (task.member > 0 || !was_born_with_tasks_)) {
      given_back_.push_back(task.member);
      continue;
    }
    std::vector<std::string> names;
    for (const int device : *devices) {
      if (device < std::ssize(gpu_names_)) names.push_back(gpu_names_[static_cast<std::size_t>(device)]);
    }
    if (!names.empty()) task.env.insert(task.env.begin(), {"CUDA_VISIBLE_DEVICES", join(names, ",")});
    if (task.sharing.gpu) task.sharing.gpu->devices = std::move(*devices);
    running_[task.member] = {task.share, task.sharing};
    occupancy_.add(task.share, task.sharing);
    pooled_count_ += task.sharing.memory ? 1 : 0;
    return task;
  }
  return std::nullopt;
}

void TaskQueue::end(int member) {
  const Running task = std::move(running_.extract(member).mapped());
  occupancy_.remove(task.share, task.sharing);
  // With no pooled task nothing is measured, and each task keeps to its share.
  if (task.sharing.memory && --pooled_count_ == 0) occupancy_.memory().measure(Mebibytes());
}

void TaskQueue::note_memory(Mebibytes used, Mebibytes limit) {
  // What the job has beyond its capacity is for the worker's own processes.
  occupancy_.memory().measure(Mebibytes(used.count() - (limit.count() - capacity_.value().mem.count())));
}

void TaskQueue::note_gpu_memory(int device, Mebibytes used) {
  const auto is_on_it = [&](const auto& entry) {
    const auto& gpu = entry.second.sharing.gpu;
    return gpu && std::ranges::count(gpu->devices, device) > 0;
  };
  sizing::Pool& pool = occupancy_.gpu_memory(device);
  // A pool remembers the most that its tasks took. What others take counts only while they have it.
  if (std::ranges::none_of(running_, is_on_it)) pool = sizing::Pool(sizing::Pool::gpu_caution);
  pool.measure(used);
}

std::optional<TaskQueue::Eviction> TaskQueue::choose_eviction(const std::vector<Use>& uses, Mebibytes used,
                                                              Mebibytes limit) {
  using Kind = protocol::Ended::Kind;
  std::vector<sizing::Evictable> tasks;
  for (const Use& use : uses) {
    const Running& task = running_.at(use.member);
    tasks.push_back({task.sharing.memory.value(), use.used, use.age.count() * task.share.cpus});
  }
  if (running_.size() == 1) {
    // It would gain nothing from another try here, so it may go to the very limit.
    const bool is_too_large = !tasks.empty() && used > limit && tasks[0].used > tasks[0].claim.use.request;
    return is_too_large ? std::optional(Eviction{uses[0].member, Kind::out_of_memory}) : std::nullopt;
  }
  const auto chosen = sizing::choose_eviction(occupancy_.memory(), tasks, used, limit);
  return chosen ? std::optional(Eviction{uses[*chosen].member, Kind::evicted}) : std::nullopt;
}

}  // namespace stint::job
