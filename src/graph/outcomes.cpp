#include "outcomes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "errors.hpp"
#include "paths.hpp"
#include "problems.hpp"
#include "results.hpp"
#include "run_reasons.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/unordered.hpp"
#include "temp_files.hpp"
#include "trace.hpp"
#include "value_cache.hpp"

namespace stint::graph {
namespace {

/// The results to name in the message. If a NaN caused the error, those are the results that hold one.
const std::vector<TaskIndex>& results_behind(const expr::ExprError& error, const Trace& trace) {
  if (dynamic_cast<const expr::Unordered*>(&error) == nullptr) return trace.results_read;
  const bool has_noted_all = trace.results_read.size() < most_results_noted;
  return trace.results_unordered.empty() && has_noted_all ? trace.results_read : trace.results_unordered;
}

std::string describe_skip(std::string_view needed) {
  return fmt::format("it needs `{}`, which was skipped", needed);
}

}  // namespace

Outcomes::Outcomes(const workflow::Workflow& workflow, Tasks& tasks, Trace& trace, Problems& problems,
                   RunReasons& reasons, TempFiles& temps, Results& results, ValueCache& cache)
    : workflow_(workflow),
      tasks_(tasks),
      trace_(trace),
      problems_(problems),
      reasons_(reasons),
      temps_(temps),
      results_(results),
      cache_(cache) {}

std::vector<std::string> Outcomes::notes_from(const expr::ExprError& error) {
  if (const auto* failure = dynamic_cast<const ToolFailure*>(&error)) return failure->notes;
  constexpr std::size_t most_values = 6;
  const Trace trace = trace_;
  std::vector<std::string> notes;
  const auto add = [&](std::string note) {
    if (std::find(notes.begin(), notes.end(), note) == notes.end()) notes.push_back(std::move(note));
  };
  for (const auto& [node, value] : trace.values) {
    if (notes.size() == most_values || value.is(expr::Value::Kind::missing)) continue;
    add(fmt::format("`{}` is {}", printable(workflow_.sources.text(node->span)), expr::describe(value)));
  }
  for (const TaskIndex writer : results_behind(error, trace)) {
    add(fmt::format("the result of `{}` is in {}", tasks_[writer].id, results_.show(writer)));
  }
  return notes;
}

void Outcomes::fail_with(TaskIndex task, Failure failure, Diagnostic diagnostic) {
  failure.detail = diagnostic.render();
  fail(task, std::move(failure));
  diagnostic.notes.push_back(fmt::format("in task `{}`", tasks_[task].id));
  problems_.add_error(std::move(diagnostic));
}

void Outcomes::fail_on(TaskIndex task, const expr::ExprError& error) {
  if (error.is_missing) {
    for (const TaskIndex writer : trace_.results_absent) results_.blame_absent(writer);
  }
  Diagnostic diagnostic = workflow_.sources.diagnose(error.span, error.what(), error.hint());
  for (std::string& note : notes_from(error)) diagnostic.notes.push_back(std::move(note));
  const bool is_mistake =
      dynamic_cast<const Unmet*>(&error) == nullptr && !is_about_files(tasks_.step_of(task), error.span);
  fail_with(task, {.cause = error.what(), .is_in_expression = is_mistake}, std::move(diagnostic));
}

bool Outcomes::guarded(TaskIndex task, const std::function<void()>& evaluate) {
  Trace& trace = trace_;
  trace.begin_expression();
  trace.uses = {};
  trace.new_files.reset();
  trace.waiter = task;
  trace.used_upstream = false;
  try {
    evaluate();
    return true;
  } catch (const expr::Pending&) {
    tasks_[task].handed_out = false;
    temps_.stop_reading(task);  // It may be waiting for a remake of what it was about to read.
  } catch (const expr::Skipped& skipped) {
    // Other tasks have gone on from one that is being remade, so it is too late to skip it.
    if (tasks_[task].is_remake) {
      fail(task, {"its temp output cannot be remade: " + describe_skip(skipped.task)});
    } else {
      skipped_with_[task] = skipped.task;
      skip(task);
    }
  } catch (const Clash& clash) {
    if (!trace.used_upstream)
      problems_.add_clash(workflow_.sources.diagnose(clash.span, clash.what(), clash.hint()));
    trace.begin_expression();
    fail_on(task, clash);
  } catch (const expr::ExprError& error) {
    fail_on(task, error);
  } catch (const FileTrouble& error) {
    fail_on(task, expr::ExprError(tasks_.step_of(task).name_span, error.what()));
  } catch (const StampError& error) {
    fail_on(task, expr::ExprError(tasks_.step_of(task).name_span, error.what()));
  } catch (const BadResult& bad) {
    results_.show(bad.writer);
    results_.blame_malformed(bad.writer);
    fail_with(
        task,
        {fmt::format("the result of `{}` is malformed: {}", tasks_[bad.writer].id, bad.diagnostic.message)},
        bad.diagnostic);
  } catch (const DiagnosticError& error) {
    const Diagnostic& diagnostic = error.diagnostics().front();
    if (!trace.used_upstream && problems_.clashes().empty()) problems_.add_clash(diagnostic);
    fail_with(task, {fmt::format("`{}` is malformed: {}", diagnostic.file, diagnostic.message)}, diagnostic);
  }
  return false;
}

void Outcomes::finish(TaskIndex task, Digest version) {
  Task& self = tasks_[task];
  self.version = version;
  reasons_.erase(task);
  if (results_.forget(task)) cache_.clear();
  tasks_.set_state(task, TaskState::done);
  tasks_.settle(task);
  temps_.release(task);
}

void Outcomes::skip(TaskIndex task) {
  tasks_.set_state(task, TaskState::skipped);
  tasks_.settle(task);
  temps_.release(task);
}

void Outcomes::skip_for_user(TaskIndex task) {
  problems_.remove_failure(task);
  skipped_with_[task].clear();
  skip(task);
}

void Outcomes::fail(TaskIndex task, Failure failure) {
  Task& self = tasks_[task];
  problems_.add_failure(task, std::move(failure));
  temps_.stop_reading(task);
  tasks_.set_state(task, TaskState::failed);
  std::size_t& tolerated = tasks_.counts(self.step).tolerated;
  const bool is_whole_step = self.kind == Task::Kind::branch && self.depth == 0;
  if (self.settled || is_whole_step ||
      tolerated >= static_cast<std::size_t>(tasks_.step_of(task).max_failures)) {
    self.failed_dependency = nobody;
    return tasks_.propagate_failure(task);
  }
  ++tolerated;
  tasks_.settle(task);
  temps_.release(task);
}

void Outcomes::cancel(TaskIndex task) {
  temps_.stop_reading(task);
  tasks_.set_state(task, TaskState::cancelled);
  tasks_[task].failed_dependency = nobody;
  tasks_.propagate_failure(task);
}

void Outcomes::fail_deadlocked() {
  Tasks& tasks = tasks_;
  const std::vector<TaskIndex> blockers = tasks.unsettled_blockers();
  std::vector<bool> visited(blockers.size());
  for (TaskIndex first = 0; first < blockers.size(); ++first) {
    // Follow what each waits for. Coming back to a task of this walk closes a circle.
    std::vector<TaskIndex> walk;
    TaskIndex task = first;
    while (task != nobody && !visited[task] && tasks[task].kind != Task::Kind::helper &&
           tasks[task].failed_dependency == nobody) {
      visited[task] = true;
      walk.push_back(task);
      task = blockers[task];
    }
    const auto start = std::find(walk.begin(), walk.end(), task);
    if (start == walk.end()) continue;
    std::vector<std::string> ids;
    for (auto member = start; member != walk.end(); ++member) ids.push_back(tasks[*member].id);
    guarded(task, [&] {
      throw expr::ExprError(
          tasks_.step_of(task).name_span,
          fmt::format("these tasks form a cycle: {} -> {}", printable(join(ids, " -> ")), tasks[task].id),
          "a selector must lead to earlier tasks, as in `step[i = i - 1]`");
    });
  }
}

void Outcomes::refuse_to_tolerate_mistakes(StepIndex step) {
  StepCounts& counts = tasks_.counts(step);
  if (counts.tolerated == 0) return;
  const std::vector<TaskIndex>& members = tasks_.of_step(step);
  const bool never_ran = std::all_of(members.begin(), members.end(), [&](TaskIndex member) {
    const Task& task = tasks_[member];
    if (task.state == TaskState::failed) return problems_.failure(member)->is_in_expression;
    return !task.wanted || task.state == TaskState::skipped ||
           (task.kind == Task::Kind::branch && task.settled);
  });
  if (never_ran) counts.tolerated = 0;
}

std::string Outcomes::explain(TaskIndex task) const {
  const Task& self = tasks_[task];
  if (const Failure* failed = problems_.failure(task)) return failed->cause;
  if (self.state == TaskState::skipped) {
    const auto needed = skipped_with_.find(task);
    if (needed == skipped_with_.end()) return std::string(condition_is_false);
    return needed->second.empty() ? std::string(skipped_by_user) : describe_skip(needed->second);
  }
  if (self.state != TaskState::waiting) return {};
  if (self.failed_dependency != nobody) {
    const Task& dependency = tasks_[self.failed_dependency];
    return fmt::format("`{}` {}", dependency.id,
                       dependency.state == TaskState::cancelled ? "was cancelled" : "failed");
  }
  if (self.lacks_space) return "waits for room in `temp_space`";
  if (self.handed_out) return "ready to be submitted";
  if (self.blocker == nobody)
    return reasons_.has(task) && self.pending > 0 ? describe(reasons_.of(task)) : "";
  return self.blocked_by_many ? fmt::format("waits for tasks of `{}`", tasks_.step_of(self.blocker).name)
                              : fmt::format("waits for `{}`", tasks_[self.blocker].id);
}

}  // namespace stint::graph
