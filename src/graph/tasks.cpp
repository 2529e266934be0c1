#include "tasks.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "stint/expr/evaluate.hpp"

namespace stint::graph {

bool can_become(const Task& task, TaskState state) {
  if (task.kind == Task::Kind::helper) return false;
  switch (task.state) {
    case TaskState::waiting:
      return task.kind == Task::Kind::task || (state != TaskState::queued && state != TaskState::running);
    case TaskState::queued:
    case TaskState::running: return true;
    case TaskState::done: return state == TaskState::waiting && task.is_remake;
    case TaskState::failed:
    case TaskState::cancelled: return state == TaskState::skipped && !task.settled;
    case TaskState::skipped: break;
  }
  return false;
}

TaskIndex Tasks::binder(TaskIndex index, std::uint32_t variable) const {
  while (all_[index].depth > variable + 1) index = all_[index].parent;
  return index;
}

bool Tasks::in_loop_order(TaskIndex a, TaskIndex b) const {
  while (all_[a].parent != all_[b].parent) {
    a = all_[a].parent;
    b = all_[b].parent;
  }
  return all_[a].position < all_[b].position;
}

Digest Tasks::identity(TaskIndex index) {
  Task& task = all_[index];
  if (task.identity == 0) task.identity = expr::digest_of(task.value);
  return task.identity;
}

TaskIndex Tasks::add(Task task) {
  const auto index = static_cast<TaskIndex>(all_.size());
  const Task& added = all_.emplace_back(std::move(task));
  ++kind_counts_[static_cast<std::size_t>(added.kind)];
  if (added.kind == Task::Kind::helper) return index;
  StepTasks& step = steps_[added.step];
  step.members.push_back(index);
  for (const auto& by : step.indexes) insert(*by, index);
  return index;
}

void Tasks::want(TaskIndex index) {
  Task& task = all_[index];
  if (task.wanted) return;
  task.wanted = true;
  count(task, +1);
  mark_changed(index);
  enqueue(index);
}

std::optional<TaskIndex> Tasks::next() {
  if (queue_.empty()) return std::nullopt;
  const TaskIndex index = queue_.front();
  queue_.pop_front();
  return index;
}

void Tasks::count(const Task& task, int change) {
  if (!task.wanted || task.kind == Task::Kind::helper) return;
  if (task.kind == Task::Kind::branch && task.state == TaskState::done) return;
  StepCounts& counts = steps_[task.step].counts;
  (task.is_open_loop() ? counts.open_loops : counts.tasks[static_cast<std::size_t>(task.state)]) +=
      static_cast<std::size_t>(change);
}

void Tasks::set_state(TaskIndex index, TaskState state) {
  Task& task = all_[index];
  if (task.state == state) return;
  assert(can_become(task, state));
  count(task, -1);
  task.state = state;
  count(task, +1);
  mark_changed(index);
}

void Tasks::mark_changed(TaskIndex index) {
  Task& task = all_[index];
  if (task.changed || task.kind == Task::Kind::helper) return;
  task.changed = true;
  changed_.push_back(index);
}

std::vector<TaskIndex> Tasks::take_changed() {
  for (const TaskIndex index : changed_) all_[index].changed = false;
  return std::exchange(changed_, {});
}

void Tasks::wake(std::vector<TaskIndex> waiters) {
  for (const TaskIndex waiter : waiters) {
    assert(all_[waiter].pending > 0);
    if (--all_[waiter].pending == 0) enqueue(waiter);
  }
}

void Tasks::settle(TaskIndex index) {
  Task& task = all_[index];
  assert(task.state == TaskState::done || task.state == TaskState::skipped ||
         task.state == TaskState::failed);
  if (auto waiters = task_waiters_.extract(index)) wake(std::move(waiters.mapped()));
  if (task.settled) return;
  task.settled = true;
  StepTasks& step = steps_[task.step];
  for (const auto& by : step.indexes) {
    Group& group = group_of(*by, index);
    count_settled(group, index);
    if (--group.unsettled == 0) wake(std::move(group.waiters));
  }
}

void Tasks::propagate_failure(TaskIndex from) {
  const TaskIndex cause = all_[from].failed_dependency == nobody ? from : all_[from].failed_dependency;
  all_[from].failed_dependency = cause;
  std::vector<TaskIndex> blocked{from};
  const auto reach = [&](const std::vector<TaskIndex>& waiters) {
    for (const TaskIndex waiter : waiters) {
      if (all_[waiter].failed_dependency != nobody || all_[waiter].kind == Task::Kind::helper) continue;
      all_[waiter].failed_dependency = cause;
      mark_changed(waiter);
      blocked.push_back(waiter);
    }
  };
  while (!blocked.empty()) {
    const TaskIndex index = blocked.back();
    blocked.pop_back();
    if (const auto waiters = task_waiters_.find(index); waiters != task_waiters_.end())
      reach(waiters->second);
    if (all_[index].settled) continue;
    for (const auto& by : steps_[all_[index].step].indexes) {
      Group& group = group_of(*by, index);
      if (group.failed_dependency != nobody) continue;
      group.failed_dependency = cause;
      reach(group.waiters);
    }
  }
}

void Tasks::propagate_failures_anew() {
  for (StepTasks& step : steps_) {
    for (const auto& by : step.indexes) {
      for (auto& entry : by->groups) entry.second.failed_dependency = nobody;
    }
  }
  std::vector<TaskIndex> failed;
  for (TaskIndex index = 0; index < all_.size(); ++index) {
    Task& task = all_[index];
    const TaskIndex cause = std::exchange(task.failed_dependency, nobody);
    if (cause == index && task.state != TaskState::skipped) failed.push_back(index);
    if (cause != index && cause != nobody) mark_changed(index);
  }
  for (const TaskIndex index : failed) all_[index].failed_dependency = index;
  for (const TaskIndex index : failed) propagate_failure(index);
}

void Tasks::note_blocker(TaskIndex waiter, TaskIndex blocker, bool is_one_of_many,
                         TaskIndex failed_dependency) {
  Task& task = all_[waiter];
  task.blocked_by_many = is_one_of_many;
  task.blocker = blocker;
  ++task.pending;
  mark_changed(waiter);
  if (failed_dependency == nobody || task.failed_dependency != nobody || task.kind == Task::Kind::helper)
    return;
  task.failed_dependency = failed_dependency;
  propagate_failure(waiter);
}

void Tasks::wait_for(TaskIndex waiter, Group& group) {
  if (group.unsettled == 0) return;
  group.waiters.push_back(waiter);
  note_blocker(waiter, group.members.front(),
               group.members.size() > 1 || all_[group.members.front()].kind == Task::Kind::branch,
               group.failed_dependency);
  if (group.wanted || all_[waiter].kind == Task::Kind::helper) return;
  group.wanted = true;
  for (const TaskIndex member : group.members) want(member);
}

void Tasks::wait_for(TaskIndex waiter, const Match& match) {
  if (waiter == nobody) return;
  for (Group* branches : match.open) wait_for(waiter, *branches);
  if (match.tasks != nullptr) wait_for(waiter, *match.tasks);
}

void Tasks::await(TaskIndex waiter, const Match& match) {
  if (match.is_settled()) return;
  wait_for(waiter, match);
  throw expr::Pending{};
}

std::vector<TaskIndex> Tasks::unsettled_blockers() const {
  const auto is_unsettled = [&](TaskIndex index) { return index != nobody && !all_[index].settled; };
  std::vector<TaskIndex> blockers;
  blockers.reserve(all_.size());
  for (const Task& task : all_)
    blockers.push_back(task.pending > 0 && is_unsettled(task.blocker) ? task.blocker : nobody);
  for (const StepTasks& step : steps_) {
    for (const auto& by : step.indexes) {
      for (const auto& [key, group] : by->groups) {
        if (group.unsettled == 0 || group.waiters.empty()) continue;
        const TaskIndex first = *std::find_if(group.members.begin(), group.members.end(), is_unsettled);
        for (const TaskIndex waiter : group.waiters) {
          if (blockers[waiter] == nobody) blockers[waiter] = first;
        }
      }
    }
  }
  return blockers;
}

void Tasks::wait_for_task(TaskIndex waiter, TaskIndex awaited) {
  if (waiter == nobody) return;
  task_waiters_[awaited].push_back(waiter);
  note_blocker(waiter, awaited, false, all_[awaited].failed_dependency);
}

}  // namespace stint::graph
