#include "examiner.hpp"

#include "evaluator.hpp"
#include "expander.hpp"
#include "outcomes.hpp"
#include "output_claims.hpp"
#include "prefetcher.hpp"
#include "run_decider.hpp"
#include "scope.hpp"
#include "selection.hpp"
#include "temp_files.hpp"
#include "temp_space.hpp"

namespace stint::graph {
namespace {

bool can_move_on(const Task& task) {
  return task.state == TaskState::waiting && !task.handed_out && task.pending == 0;
}

}  // namespace

Examiner::Examiner(Tasks& tasks, const Selection& selection, TempSpace& space, TempFiles& temps,
                   Evaluator& evaluator, Expander& expander, OutputClaims& claims, Outcomes& outcomes,
                   RunDecider& decider, Prefetcher& prefetcher)
    : tasks_(tasks),
      selection_(selection),
      space_(space),
      temps_(temps),
      evaluator_(evaluator),
      expander_(expander),
      claims_(claims),
      outcomes_(outcomes),
      decider_(decider),
      prefetcher_(prefetcher) {}

void Examiner::advance() {
  while (true) {
    while (const auto task = tasks_.next()) examine(*task);
    if (to_decide_.empty()) return;
    prefetcher_.look_ahead(to_decide_);
    const TaskIndex task = to_decide_.front();
    to_decide_.pop_front();
    if (can_move_on(tasks_[task])) outcomes_.guarded(task, [&] { decide_to_run(task); });
  }
}

void Examiner::examine(TaskIndex task) {
  Task& self = tasks_[task];
  if (self.kind == Task::Kind::helper) return temps_.sweep(task);
  if (!can_move_on(self)) return;
  self.blocker = nobody;
  if (const auto adopted = adopted_.find(self.id);
      adopted != adopted_.end() && self.kind == Task::Kind::task) {
    adopted->second.task = task;
    // Other tasks may name its outputs.
    claims_.claim_if_known(task);
    space_.note_adopted(task);
    return tasks_.set_state(task, adopted->second.state);
  }
  if (selection_.is_skipped(task)) return outcomes_.skip_for_user(task);
  outcomes_.guarded(
      task, [&] { self.kind == Task::Kind::branch ? expander_.expand(task) : await_dependencies(task); });
}

void Examiner::await_dependencies(TaskIndex task) {
  Task& self = tasks_[task];
  if (!self.is_remake) {
    if (!evaluator_.holds_condition(task)) {
      // A skipped task still waits for `after`, so that the steps on either side of it stay in order.
      TaskScope(evaluator_, task).await_after();
      return outcomes_.skip(task);
    }
    std::vector<std::string> outputs = claims_.claim(task);
    const Digest upstream = evaluator_.await_upstream(task);
    if (self.pending > 0) return;
    for (const workflow::Let& requirement : tasks_.step_of(task).requirements)
      evaluator_.require(task, requirement);
    if (!tasks_.step_of(task).run) return outcomes_.finish(task, upstream);
    prefetcher_.note_outputs(to_decide_.size(), std::move(outputs));
  }
  to_decide_.push_back(task);
}

void Examiner::decide_to_run(TaskIndex task) {
  if (const auto version = decider_.decide(task)) return outcomes_.finish(task, *version);
  tasks_[task].handed_out = true;
  tasks_.mark_changed(task);
  ready_.push_back(task);
}

void Examiner::reexamine(TaskIndex task) {
  tasks_[task].handed_out = false;
  tasks_.enqueue(task);
}

void Examiner::adopt(const std::string& id, TaskState state) {
  Adopted& adopted = adopted_[id];
  adopted.state = state;
  if (adopted.task != nobody) tasks_.set_state(adopted.task, state);
}

void Examiner::release(const std::string& id) {
  const auto adopted = adopted_.extract(id);
  if (!adopted || adopted.mapped().task == nobody) return;
  tasks_.set_state(adopted.mapped().task, TaskState::waiting);
  tasks_.enqueue(adopted.mapped().task);
}

}  // namespace stint::graph
