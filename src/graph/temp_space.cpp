#include "temp_space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "problems.hpp"

namespace stint::graph {

TempSpace::TempSpace(const workflow::Workflow& workflow, Tasks& tasks, Problems& problems,
                     PriorityOf priority_of)
    : workflow_(workflow),
      tasks_(tasks),
      problems_(problems),
      priority_of_(std::move(priority_of)),
      budget_(workflow.settings.temp_space),
      steps_(is_limited() ? workflow.steps.size() : 0) {
  if (!is_limited()) return;
  const auto named_by = [&](StepIndex step) {
    std::set<StepIndex> named;
    for (const workflow::Dependency& dependency : workflow.steps[step].dependencies)
      named.insert(workflow.references[dependency.reference].target);
    named.erase(step);
    return named;
  };
  for (const StepIndex step : workflow.order) {
    steps_[step].may_free_space = workflow.steps[step].has_temp;
    for (const StepIndex source : named_by(step)) {
      steps_[step].may_free_space |= steps_[source].may_free_space;
      if (!workflow.steps[source].has_temp || !workflow.steps[step].has_temp) continue;
      steps_[step].sources.push_back(source);
      steps_[source].readers.push_back(step);
    }
  }
  // A reader may also wait for a step that has nothing to do with `temp` outputs.
  for (auto step = workflow.order.rbegin(); step != workflow.order.rend(); ++step) {
    for (const StepIndex source : named_by(*step))
      steps_[source].may_free_space |= steps_[*step].may_free_space;
  }
}

void TempSpace::set_claim(TaskIndex task, Claim claim) {
  const Claim before = std::exchange(claims_[task], claim);
  total_.bytes += claim.bytes - before.bytes;
  total_.headroom += claim.headroom - before.headroom;
  if (claim.sum() == 0) claims_.erase(task);
}

void TempSpace::note_reading(TaskIndex task, const std::vector<TaskIndex>& makers) {
  if (is_limited() && tasks_.step_of(task).has_temp && !makers.empty()) makers_[task] = makers;
}

void TempSpace::note_adopted(TaskIndex task) {
  if (is_limited()) adopted_.push_back(task);
}

void TempSpace::note_stop(TaskIndex task) {
  if (!is_limited()) return;
  makers_.erase(task);
  if (active_.erase(task) > 0 && tasks_.step_of(task).has_temp) set_claim(task, {});
}

void TempSpace::note_outputs(TaskIndex task, std::int64_t made, std::int64_t on_disk) {
  std::optional<std::int64_t>& largest = steps_[tasks_[task].step].largest;
  largest = std::max(largest.value_or(0), made);
  const auto earlier = claims_.find(task);
  const std::int64_t headroom = on_disk == 0               ? 0
                                : earlier != claims_.end() ? earlier->second.headroom
                                                           : needs()[tasks_[task].step].claim.headroom;
  set_claim(task, {on_disk, headroom});
}

std::size_t TempSpace::task_count(StepIndex step) {
  const StepCounts& counts = tasks_.counts(step);
  return std::accumulate(counts.tasks.begin(), counts.tasks.end(), counts.open_loops);
}

std::vector<TempSpace::Need> TempSpace::needs() {
  std::vector<Need> all(steps_.size());
  for (const StepIndex step : workflow_.order) {
    // A size that is not known is taken to be that of what the step reads.
    std::int64_t guess = 0;
    for (const StepIndex source : steps_[step].sources) {
      guess = std::max(guess, all[source].claim.bytes);
      all[step].begins_branch &= task_count(source) < task_count(step);
    }
    all[step].claim.bytes = steps_[step].largest.value_or(guess);
  }

  for (auto step = workflow_.order.rbegin(); step != workflow_.order.rend(); ++step) {
    Need& need = all[*step];
    need.is_known = steps_[*step].largest.has_value();
    double next = 0;
    double later = 0;
    for (const StepIndex reader : steps_[*step].readers) {
      const StepCounts& counts = tasks_.counts(reader);
      if (task_count(reader) == counts.tasks[static_cast<std::size_t>(TaskState::skipped)]) continue;
      // A gather needs a part of its room from each task. A fan-out needs room for one task at a time.
      const double share =
          std::min(1.0, static_cast<double>(task_count(reader)) /
                            static_cast<double>(std::max<std::size_t>(1, task_count(*step))));
      next += share * static_cast<double>(all[reader].claim.bytes);
      later += share * static_cast<double>(all[reader].claim.sum());
      need.is_known &= all[reader].is_known || share < 1;
    }
    // In a chain, these outputs are gone before the step after next starts.
    const auto& readers = steps_[*step].readers;
    if (readers.size() == 1 && task_count(readers.front()) == task_count(*step))
      later -= static_cast<double>(need.claim.bytes);
    need.claim.headroom = static_cast<std::int64_t>(std::max(next, later));
  }
  return all;
}

std::int64_t TempSpace::headroom_for(TaskIndex task) const {
  const auto makers = makers_.find(task);
  if (makers == makers_.end()) return 0;
  std::int64_t sum = 0;
  for (const TaskIndex maker : makers->second) {
    if (const auto claim = claims_.find(maker); claim != claims_.end()) sum += claim->second.headroom;
  }
  return sum;
}

bool TempSpace::fits(TaskIndex task, const Need& need) const {
  if (!need.begins_branch) return total_.bytes + need.claim.bytes <= budget_;
  // The first branch goes alone, to find out the sizes.
  const StepSpace& step = steps_[tasks_[task].step];
  if (step.has_begun && !need.is_known && !(step.has_tried_a_branch && step.largest)) return false;
  return total_.sum() + need.claim.sum() - std::min(headroom_for(task), need.claim.sum()) <= budget_;
}

TaskIndex TempSpace::first_held(StepSpace& step) {
  for (; !step.held.empty(); step.held.erase(step.held.begin()), --held_count_) {
    const TaskIndex task = step.held.begin()->second;
    if (tasks_[task].state == TaskState::waiting) return task;
  }
  return nobody;
}

void TempSpace::start(TaskIndex task, const Claim& claim) {
  StepSpace& step = steps_[tasks_[task].step];
  if (step.may_free_space) active_.insert(task);
  if (!tasks_.step_of(task).has_temp) return;
  step.has_begun = true;
  std::int64_t wanted = claim.sum();
  const auto makers = makers_.extract(task);
  for (const TaskIndex maker : makers ? makers.mapped() : std::vector<TaskIndex>()) {
    const auto held = claims_.find(maker);
    if (held == claims_.end()) continue;
    const std::int64_t taken = std::min(wanted, held->second.headroom);
    wanted -= taken;
    set_claim(maker, {held->second.bytes, held->second.headroom - taken});
  }
  set_claim(task, claim);
}

TaskIndex TempSpace::let_go(StepIndex step, const Claim& claim) {
  const TaskIndex task = steps_[step].held.extract(steps_[step].held.begin()).value().second;
  --held_count_;
  tasks_[task].lacks_space = false;
  tasks_.mark_changed(task);
  start(task, claim);
  return task;
}

TaskIndex TempSpace::force_one(const std::vector<Need>& needs) {
  // The latest step is nearest to freeing something.
  const StepIndex step = *std::find_if(workflow_.order.rbegin(), workflow_.order.rend(),
                                       [&](StepIndex other) { return !steps_[other].held.empty(); });
  steps_[step].has_tried_a_branch = steps_[step].has_begun;
  if (total_.bytes + needs[step].claim.bytes > budget_ && !std::exchange(has_said_too_small_, true)) {
    problems_.notify(fmt::format(
        "going past `temp_space` ({}) one task at a time, since `{}` needs about {} and none of the {} in "
        "`temp` outputs can be deleted yet",
        format_size(static_cast<double>(budget_)), workflow_.steps[step].name,
        format_size(static_cast<double>(needs[step].claim.bytes)),
        format_size(static_cast<double>(total_.bytes))));
  }
  return let_go(step, needs[step].claim);
}

std::vector<TaskIndex> TempSpace::admit(const std::vector<TaskIndex>& ready, bool can_wait) {
  std::vector<TaskIndex> admitted;
  for (const TaskIndex task : ready) {
    if (!tasks_.step_of(task).has_temp) {
      start(admitted.emplace_back(task), {});
      continue;
    }
    tasks_[task].lacks_space = true;
    held_count_ += steps_[tasks_[task].step].held.emplace(-priority_of_(task), task).second ? 1 : 0;
  }
  if (!holds_tasks() && adopted_.empty()) return admitted;

  const std::vector<Need> all = needs();
  for (const TaskIndex task : std::exchange(adopted_, {})) {
    if (tasks_[task].state == TaskState::queued || tasks_[task].state == TaskState::running)
      start(task, all[tasks_[task].step].claim);
  }
  // Later steps first, and no new branch while one of them waits.
  bool is_short = false;
  for (auto step = workflow_.order.rbegin(); step != workflow_.order.rend(); ++step) {
    const Need& need = all[*step];
    for (TaskIndex task = first_held(steps_[*step]); task != nobody; task = first_held(steps_[*step])) {
      if (total_.sum() > 0 || !active_.empty()) {
        if (is_short && need.begins_branch) break;
        if (!fits(task, need)) {
          is_short |= need.is_known;
          break;
        }
      }
      admitted.push_back(let_go(*step, need.claim));
    }
  }
  if (holds_tasks() && active_.empty() && !can_wait) admitted.push_back(force_one(all));
  return admitted;
}

}  // namespace stint::graph
