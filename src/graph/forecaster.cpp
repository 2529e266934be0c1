#include "forecaster.hpp"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "acceptor.hpp"
#include "checker.hpp"
#include "evaluator.hpp"
#include "outcomes.hpp"
#include "replacer.hpp"
#include "resources.hpp"
#include "run_reasons.hpp"
#include "scope.hpp"
#include "selection.hpp"
#include "shared_outputs.hpp"
#include "stint/base/text.hpp"
#include "temp_files.hpp"
#include "trace.hpp"
#include "users.hpp"

namespace stint::graph {
namespace {

using workflow::Dependency;
using Why = RunReason::Kind;

}  // namespace

Forecaster::Forecaster(const workflow::Workflow& workflow, History& history, Tasks& tasks, Trace& trace,
                       Selection& selection, RunReasons& reasons, Users& users, const PurgedFiles& purged,
                       TempFiles& temps, Evaluator& evaluator, SharedOutputs& shared, Replacer& replacer,
                       Acceptor& acceptor, ResourceKeys& resources, Outcomes& outcomes, Checker& checker)
    : workflow_(workflow),
      history_(history),
      tasks_(tasks),
      trace_(trace),
      selection_(selection),
      reasons_(reasons),
      users_(users),
      purged_(purged),
      temps_(temps),
      evaluator_(evaluator),
      shared_(shared),
      replacer_(replacer),
      acceptor_(acceptor),
      resources_(resources),
      outcomes_(outcomes),
      checker_(checker),
      steps_(workflow.steps.size()),
      gets_new_version_(tasks.size()),
      is_never_skipped_(tasks.size()) {
  for (const StepIndex index : workflow_.order) {
    const workflow::Step& step = workflow_.steps[index];
    StepOutlook& own = steps_[index];
    own.can_be_skipped = step.when.has_value();
    for (const Dependency& dependency : step.dependencies) {
      const StepOutlook& target = steps_[workflow_.references[dependency.reference].target];
      const bool can_skip = dependency.spreads_skips && (target.can_be_skipped || target.passes_on_skips);
      own.can_be_skipped |= can_skip;
      own.passes_on_skips |= can_skip && dependency.is_passed_on;
    }
  }
  find_possible_remakes();
}

void Forecaster::find_possible_remakes() {
  std::unordered_map<const Group*, bool> known;
  const auto may_ask = [&](const Group* users) {
    if (users == nullptr) return false;
    const auto [found, is_new] = known.try_emplace(users);
    if (!is_new) return found->second;
    return found->second = std::any_of(users->members.begin(), users->members.end(), [&](TaskIndex member) {
             const Task& user = tasks_[member];
             return (user.wanted && user.pending > 0 && user.failed_dependency == nobody) ||
                    may_be_remade_.contains(member);
           });
  };
  // Backwards, since a remake may need others before it.
  const std::vector<StepIndex>& order = workflow_.order;
  for (auto step = order.rbegin(); step != order.rend(); ++step) {
    if (!temps_.can_remake(*step)) continue;
    const std::vector<TaskIndex>& makers = tasks_.of_step(*step);
    for (auto maker = makers.rbegin(); maker != makers.rend(); ++maker) {
      const Task& task = tasks_[*maker];
      if (task.kind != Task::Kind::task || task.state != TaskState::done) continue;
      const std::vector<Match> users = users_.of(*maker);
      const bool may_be_needed = std::any_of(users.begin(), users.end(), [&](const Match& match) {
        return may_ask(match.tasks) || std::any_of(match.open.begin(), match.open.end(), may_ask);
      });
      if (may_be_needed && (purged_.has_task(*maker) ||
                            if_known(trace_, [&] { return temps_.has_deleted(*maker); }).value_or(true)))
        may_be_remade_.insert(*maker);
    }
  }
}

Forecaster::GroupOutlook Forecaster::outlook_of(const Group& group) {
  if (const auto found = groups_.find(&group); found != groups_.end()) return found->second;
  GroupOutlook outlook;
  for (const TaskIndex member : group.members) {
    if (outlook.will_run == nobody && gets_new_version_[member]) outlook.will_run = member;
    outlook.has_unskipped |= is_never_skipped_[member];
  }
  if (group.members.size() > 1) groups_[&group] = outlook;
  return outlook;
}

std::optional<Match> Forecaster::resolve(TaskIndex task, const Dependency& dependency) {
  const workflow::Reference& reference = workflow_.references[dependency.reference];
  if (reference.is_dynamic) return std::nullopt;
  return if_known(
      trace_, [&] { return TaskScope(evaluator_, dependency.is_global ? nobody : task).resolve(reference); });
}

bool Forecaster::may_need_skipped_value(TaskIndex task) {
  const std::vector<Dependency>& dependencies = tasks_.step_of(task).dependencies;
  return std::any_of(dependencies.begin(), dependencies.end(), [&](const Dependency& dependency) {
    const StepOutlook& target = steps_[workflow_.references[dependency.reference].target];
    if (!dependency.spreads_skips) return false;
    if (target.passes_on_skips) return true;
    if (!target.can_be_skipped) return false;
    const auto match = resolve(task, dependency);
    if (match && match->tasks != nullptr) return !outlook_of(*match->tasks).has_unskipped;
    return !match || !match->open.empty() || match->has_skipped_branch;
  });
}

TaskIndex Forecaster::upstream_that_will_run(TaskIndex task) {
  for (const Dependency& dependency : tasks_.step_of(task).dependencies) {
    const auto match = dependency.causes_rerun ? resolve(task, dependency) : std::nullopt;
    if (!match || match->tasks == nullptr) continue;
    if (const TaskIndex cause = outlook_of(*match->tasks).will_run; cause != nobody) return cause;
  }
  return nobody;
}

bool Forecaster::fail_early(TaskIndex task) {
  const Task& self = tasks_[task];
  if (self.state != TaskState::waiting || steps_[self.step].looks_ahead++ >= checker_.look_ahead_per_step())
    return false;
  const auto mistake = checker_.look_ahead(task);
  if (mistake) outcomes_.fail(task, {mistake->message, mistake->render()});
  return mistake.has_value();
}

bool Forecaster::fails_on(const std::function<void()>& look, TaskIndex task) {
  std::optional<Diagnostic> mistake;
  if_known(trace_, [&] {
    // Paths that depend on a file may be others by then.
    trace_.looks_ahead = true;
    try {
      look();
    } catch (const expr::ExprError& error) {
      mistake = workflow_.sources.diagnose(error.span, error.what(), error.hint());
    }
    return true;
  });
  trace_ = {};
  if (mistake) outcomes_.fail(task, {mistake->message, mistake->render()});
  return mistake.has_value();
}

Prediction Forecaster::forecast_accepted(TaskIndex task, bool is_done) {
  bool keeps_version = is_done;
  const auto look = [&] {
    const std::vector<DeclaredPath> outputs = evaluator_.outputs_of(task);
    acceptor_.require_outputs(outputs);
    keeps_version = keeps_version && acceptor_.are_as_recorded(outputs);
  };
  if (fails_on(look, task)) return held_back(Forecast::will_fail, task);
  gets_new_version_[task] = !keeps_version;
  return {Forecast::accepted, RunReason{Why::accepted}};
}

Prediction Forecaster::will_run(TaskIndex task, RunReason why) {
  const Task& self = tasks_[task];
  // The outputs of a task that is ready have been checked already.
  const bool is_unchecked =
      !self.handed_out && self.state == TaskState::waiting && self.kind == Task::Kind::task;
  if (auto shared = is_unchecked ? shared_.why_it_may_not_run(task) : std::nullopt) {
    is_never_skipped_[task] = true;
    return {Forecast::may_run, std::move(*shared)};
  }
  const auto plan_outputs = [&] {
    if (auto aside = replacer_.plan(task, evaluator_.outputs_of(task)).sets_aside)
      why.sets_aside = std::move(aside);
  };
  if (fail_early(task) || (is_unchecked && fails_on(plan_outputs, task)))
    return held_back(Forecast::will_fail, task);
  // A `cache` task may give the same bytes again.
  gets_new_version_[task] =
      !self.is_remake && !(tasks_.step_of(task).cache && history_.packed_completion(self.id));
  is_never_skipped_[task] = true;
  return {Forecast::will_run, std::move(why)};
}

Prediction Forecaster::forecast(TaskIndex task) {
  const Task& self = tasks_[task];
  if (self.handed_out && self.state == TaskState::waiting && !selection_.is_accepted(task)) {
    Guesser guesser;
    // A request that cannot be worked out fails the task.
    if (!fail_early(task)) outcomes_.guarded(task, [&] { resources_.size(task, 1, guesser); });
  }
  if (self.state == TaskState::skipped) return held_back(Forecast::skipped, task);
  if (self.state == TaskState::failed || self.failed_dependency != nobody)
    return held_back(Forecast::will_fail, task);
  if (self.state == TaskState::done) {
    is_never_skipped_[task] = true;
    if (!may_be_remade_.contains(task)) return {Forecast::up_to_date};
    return {Forecast::may_run, RunReason{purged_.has_task(task) ? Why::purged_output_may_be_needed
                                                                : Why::temp_output_may_be_needed}};
  }
  if (self.state != TaskState::waiting) return will_run(task, {Why::in_flight});
  if (!selection_.is_accepted(task) && (self.handed_out || reasons_.has(task)))
    return will_run(task, reasons_.of(task));
  return forecast_waiting(task);
}

Prediction Forecaster::forecast_waiting(TaskIndex task) {
  const Task& self = tasks_[task];
  const workflow::Step& step = tasks_.step_of(task);
  const auto condition = self.kind == Task::Kind::task
                             ? if_known(trace_, [&] { return evaluator_.holds_condition(task); })
                             : std::nullopt;
  if (condition == false) return {.forecast = Forecast::skipped, .obstacle = std::string(condition_is_false)};
  if (self.handed_out || (condition && !may_need_skipped_value(task))) {
    is_never_skipped_[task] = true;
    if (step.run) {
      const auto completion = history_.packed_completion(self.id);
      if (selection_.is_accepted(task)) {
        return forecast_accepted(task, completion && completion->invalidated == Invalidation::none);
      }
      if (!completion) return will_run(task, reasons_.of(task));
      if (selection_.is_forced(task)) return will_run(task, {Why::forced});
      if (completion->invalidated != Invalidation::none)
        return will_run(task, reason_of(completion->invalidated));
    }
    if (const TaskIndex cause = upstream_that_will_run(task); cause != nobody) {
      return will_run(
          task, {selection_.is_accepted(cause) ? Why::upstream_will_be_accepted : Why::upstream_will_run,
                 {tasks_[cause].id}});
    }
  }
  if (self.blocker == nobody) return {Forecast::may_run, RunReason{Why::cluster_not_known}};
  return {Forecast::may_run, RunReason{Why::upstream_not_known, {tasks_.step_of(self.blocker).name}}};
}

Prediction Forecaster::held_back(Forecast forecast, TaskIndex task) const {
  return {.forecast = forecast, .obstacle = outcomes_.explain(task)};
}

}  // namespace stint::graph
