#include "forecast.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scope.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {

using workflow::Dependency;

Forecaster::Forecaster(Graph& graph, Engine& engine)
    : graph_(graph),
      engine_(engine),
      steps_(engine.workflow.steps.size()),
      gets_new_version_(engine.tasks.size()),
      is_never_skipped_(engine.tasks.size()) {
  for (const StepIndex index : engine.workflow.order) {
    const workflow::Step& step = engine.workflow.steps[index];
    StepOutlook& own = steps_[index];
    own.can_be_skipped = step.when.has_value();
    for (const Dependency& dependency : step.dependencies) {
      const StepOutlook& target = steps_[engine.workflow.references[dependency.reference].target];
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
             const Task& user = engine_.tasks[member];
             return (user.wanted && user.pending > 0 && user.doom == nobody) ||
                    may_be_remade_.contains(member);
           });
  };
  // Backwards, since a remake may need others before it.
  const std::vector<StepIndex>& order = engine_.workflow.order;
  for (auto step = order.rbegin(); step != order.rend(); ++step) {
    if (!engine_.temps.can_remake(*step)) continue;
    const std::vector<TaskIndex>& makers = engine_.tasks.of_step(*step);
    for (auto maker = makers.rbegin(); maker != makers.rend(); ++maker) {
      const Task& task = engine_.tasks[*maker];
      if (task.kind != Task::Kind::task || task.state != TaskState::done) continue;
      const std::vector<Match> users = users_of(engine_, *maker);
      const bool may_be_needed = std::any_of(users.begin(), users.end(), [&](const Match& match) {
        return may_ask(match.tasks) || std::any_of(match.open.begin(), match.open.end(), may_ask);
      });
      if (may_be_needed &&
          if_known(engine_, [&] { return engine_.temps.has_deleted(*maker); }).value_or(true))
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
  const workflow::Reference& reference = engine_.workflow.references[dependency.reference];
  if (reference.is_dynamic) return std::nullopt;
  return if_known(
      engine_, [&] { return TaskScope(engine_, dependency.is_global ? nobody : task).resolve(reference); });
}

bool Forecaster::may_need_skipped_value(TaskIndex task) {
  const std::vector<Dependency>& dependencies = engine_.step_of(task).dependencies;
  return std::any_of(dependencies.begin(), dependencies.end(), [&](const Dependency& dependency) {
    const StepOutlook& target = steps_[engine_.workflow.references[dependency.reference].target];
    if (!dependency.spreads_skips) return false;
    if (target.passes_on_skips) return true;
    if (!target.can_be_skipped) return false;
    const auto match = resolve(task, dependency);
    if (match && match->tasks != nullptr) return !outlook_of(*match->tasks).has_unskipped;
    return !match || !match->open.empty() || match->has_skipped_branch;
  });
}

TaskIndex Forecaster::upstream_that_will_run(TaskIndex task) {
  for (const Dependency& dependency : engine_.step_of(task).dependencies) {
    const auto match = dependency.causes_rerun ? resolve(task, dependency) : std::nullopt;
    if (!match || match->tasks == nullptr) continue;
    if (const TaskIndex cause = outlook_of(*match->tasks).will_run; cause != nobody) return cause;
  }
  return nobody;
}

bool Forecaster::fail_early(TaskIndex task) {
  const Task& self = engine_.tasks[task];
  if (self.state != TaskState::waiting || steps_[self.step].looks_ahead++ >= look_ahead_per_step(engine_))
    return false;
  const auto mistake = look_ahead(engine_, task);
  if (mistake) fail(engine_, task, {mistake->message, mistake->render()});
  return mistake.has_value();
}

bool Forecaster::fails_on(const std::function<void()>& look, TaskIndex task) {
  std::optional<Diagnostic> mistake;
  if_known(engine_, [&] {
    // Paths that depend on a file may be others by then.
    engine_.trace.looks_ahead = true;
    try {
      look();
    } catch (const expr::ExprError& error) {
      mistake = engine_.workflow.sources.diagnose(error.span, error.what(), error.hint());
    }
    return true;
  });
  engine_.trace = {};
  if (mistake) fail(engine_, task, {mistake->message, mistake->render()});
  return mistake.has_value();
}

std::pair<Forecast, std::string> Forecaster::forecast_accepted(TaskIndex task, bool is_done) {
  bool keeps_version = is_done;
  const auto look = [&] {
    const std::vector<DeclaredPath> outputs = outputs_of(engine_, task);
    require_outputs(engine_, outputs);
    keeps_version = keeps_version && are_as_recorded(engine_, outputs);
  };
  if (fails_on(look, task)) return {Forecast::will_fail, graph_.reason(task)};
  gets_new_version_[task] = !keeps_version;
  return {Forecast::accepted, "--accept was given"};
}

std::pair<Forecast, std::string> Forecaster::will_run(TaskIndex task, std::string why) {
  const Task& self = engine_.tasks[task];
  // One that is ready has been through this.
  const bool is_unchecked =
      !self.handed_out && self.state == TaskState::waiting && self.kind == Task::Kind::task;
  if (fail_early(task) ||
      (is_unchecked &&
       fails_on([&] { why += plan_replacement(engine_, task, outputs_of(engine_, task)).remark; }, task)))
    return {Forecast::will_fail, graph_.reason(task)};
  gets_new_version_[task] = !engine_.tasks[task].is_remake;
  is_never_skipped_[task] = true;
  return {Forecast::will_run, std::move(why)};
}

std::pair<Forecast, std::string> Forecaster::forecast(TaskIndex task) {
  const Task& self = engine_.tasks[task];
  if (self.handed_out && self.state == TaskState::waiting && !graph_.is_accepted(task)) {
    Guesser guesser;
    if (!fail_early(task)) graph_.size(task, 1, guesser);  // A request that cannot be worked out fails it.
  }
  if (self.state == TaskState::skipped) return {Forecast::skipped, graph_.reason(task)};
  if (self.state == TaskState::failed || self.doom != nobody)
    return {Forecast::will_fail, graph_.reason(task)};
  if (self.state == TaskState::done) {
    is_never_skipped_[task] = true;
    if (!may_be_remade_.contains(task)) return {Forecast::up_to_date, ""};
    return {Forecast::may_run, "a later task may need its deleted temp output"};
  }
  if (self.state != TaskState::waiting) return will_run(task, "it is in flight");
  if (!graph_.is_accepted(task) && (self.handed_out || engine_.reasons.contains(task)))
    return will_run(task, graph_.why_it_runs(task));
  return forecast_waiting(task);
}

std::pair<Forecast, std::string> Forecaster::forecast_waiting(TaskIndex task) {
  const Task& self = engine_.tasks[task];
  const workflow::Step& step = engine_.step_of(task);
  const auto condition = self.kind == Task::Kind::task
                             ? if_known(engine_, [&] { return holds_condition(engine_, task); })
                             : std::nullopt;
  if (condition == false) return {Forecast::skipped, "`when` is false"};
  if (self.handed_out || (condition && !may_need_skipped_value(task))) {
    is_never_skipped_[task] = true;
    if (step.run) {
      const auto completion = engine_.history.completion(self.id);
      if (graph_.is_accepted(task)) {
        return forecast_accepted(task, completion && completion->spoiled.empty());
      }
      if (!completion) return will_run(task, graph_.why_it_runs(task));
      if (engine_.is_forced(task)) return will_run(task, "--force was given");
      if (!completion->spoiled.empty()) return will_run(task, completion->spoiled);
    }
    if (const TaskIndex cause = upstream_that_will_run(task); cause != nobody) {
      return will_run(task, fmt::format("`{}` will {}", graph_.id(cause),
                                        graph_.is_accepted(cause) ? "be accepted as it now is" : "run"));
    }
  }
  if (self.blocker == nobody) return {Forecast::may_run, "not known until the cluster has been read"};
  return {Forecast::may_run, fmt::format("not known until `{}` has run", engine_.step_of(self.blocker).name)};
}

}  // namespace stint::graph
