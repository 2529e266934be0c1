// What becomes of a task once it has nothing left to wait for.
#include <fmt/core.h>

#include <algorithm>

#include "paths.hpp"
#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/unordered.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

constexpr std::size_t most_diagnostics = 20;

void skip(Engine& engine, TaskIndex task) {
  engine.tasks.set_state(task, TaskState::skipped);
  engine.tasks.settle(task);
  engine.temps.release(task);
}

/// One NaN among many results is no reason to list the first few, which are sound.
const std::vector<TaskIndex>& results_behind(const expr::ExprError& error, const Trace& trace) {
  if (dynamic_cast<const expr::Unordered*>(&error) == nullptr) return trace.results_read;
  const bool has_noted_all = trace.results_read.size() < most_results_noted;
  return trace.results_unordered.empty() && has_noted_all ? trace.results_read : trace.results_unordered;
}

/// The values and result files behind the expression that failed.
std::vector<std::string> notes_from(Engine& engine, const expr::ExprError& error) {
  constexpr std::size_t most_values = 6;
  const Trace trace = engine.trace;
  std::vector<std::string> notes;
  const auto add = [&](std::string note) {
    if (std::find(notes.begin(), notes.end(), note) == notes.end()) notes.push_back(std::move(note));
  };
  for (const auto& [node, value] : trace.values) {
    if (notes.size() == most_values || value.is(expr::Value::Kind::missing)) continue;
    add(fmt::format("`{}` is {}", printable(engine.workflow.sources.text(node->span)),
                    expr::describe(value)));
  }
  for (const TaskIndex writer : results_behind(error, trace)) {
    add(fmt::format("the result of `{}` is in {}", engine.tasks[writer].id, show_result(engine, writer)));
  }
  return notes;
}

void fail_with(Engine& engine, TaskIndex task, std::string cause, Diagnostic diagnostic) {
  fail(engine, task, {std::move(cause), diagnostic.render()});
  if (engine.diagnostics.size() == most_diagnostics) return;
  diagnostic.notes.push_back(fmt::format("in task `{}`", engine.tasks[task].id));
  engine.diagnostics.push_back(std::move(diagnostic));
}

void fail_with(Engine& engine, TaskIndex task, const expr::ExprError& error) {
  if (error.is_missing) {
    for (const TaskIndex writer : engine.trace.results_absent) {
      engine.bad_results.emplace_back(engine.tasks[writer].id, "it wrote no result");
    }
  }
  Diagnostic diagnostic = engine.workflow.sources.diagnose(error.span, error.what(), error.hint());
  diagnostic.notes = notes_from(engine, error);
  fail_with(engine, task, error.what(), std::move(diagnostic));
  engine.failures[task].is_in_expression = !is_about_files(engine.step_of(task), error.span);
}

void decide(Engine& engine, TaskIndex task) {
  Task& self = engine.tasks[task];
  if (!self.is_remake) {
    if (!holds_condition(engine, task)) {
      // Turning off a step in the middle of a chain must not let its end overtake its start.
      TaskScope(engine, task).await_after();
      return skip(engine, task);
    }
    claim_outputs(engine, task);
    const Digest upstream = await_upstream(engine, task);
    if (self.pending > 0) return;
    if (!engine.step_of(task).run) return finish(engine, task, upstream);
  }
  engine.to_judge.push_back(task);
}

/// The makers of these paths that could run again while the task reads them.
void add_remakable(Engine& engine, const std::vector<UsedPath>& paths, FileUses& uses) {
  for (const UsedPath& path : paths) {
    if (path.maker && engine.temps.can_remake(engine.tasks[path.maker.task].step))
      (path.maker.is_temp ? uses.temp_makers : uses.other_makers).push_back(path.maker.task);
  }
}

/// Finds a task done, or hands it to the controller.
void judge(Engine& engine, TaskIndex task) {
  Task& self = engine.tasks[task];
  const bool may_resume = engine.step_of(task).resume > 0 && !engine.is_forced(task);
  const auto unfinished = may_resume ? engine.history.unfinished_work(self.id) : std::nullopt;
  if (unfinished && engine.is_accepted(task))
    self.resumes_after_edit = engine.staleness.accept_edit(task, outline_of(engine, task), *unfinished);
  if (engine.is_accepted(task)) {
    require_outputs(engine, outputs_of(engine, task));
    engine.reasons[task] = "--accept was given";
  } else {
    const Outline outline = outline_of(engine, task);
    FileUses uses = std::move(engine.trace.uses);
    auto completion = self.is_remake ? std::nullopt : engine.history.completion(self.id);
    const bool has_reason = completion || self.is_remake;
    if (completion) {
      const bool is_forced = !completion->is_from_this_run && engine.is_forced(task);
      const Digest version = completion->version;
      const bool has_result = completion->has_result;
      std::string why =
          is_forced ? "--force was given" : engine.staleness.why_stale(task, outline, std::move(*completion));
      if (why.empty()) {
        self.has_distinct_fields = !has_result;
        return finish(engine, task, version);
      }
      engine.reasons[task] = std::move(why);
    } else if (!has_reason) {
      engine.reasons.erase(task);
    }
    refuse_inputs_among_outputs(engine, task, outline.inputs);
    const std::vector<UsedPath> paths = engine.inputs.await_paths(task, outline);
    add_remakable(engine, paths, uses);
    engine.temps.hold(task, std::move(uses));
    check_inputs(engine, task, paths);
    std::string remark = plan_replacement(engine, task, outline.outputs).remark;
    if (unfinished && !self.resumes_after_edit) {
      if (const std::string why = engine.staleness.why_start_afresh(task, outline, *unfinished); !why.empty())
        remark = "; this sets aside its checkpoints, since " + why;
    }
    if (!remark.empty())
      engine.reasons[task] = (has_reason ? engine.reasons[task] : "it has not run before") + remark;
  }
  self.handed_out = true;
  engine.tasks.mark_changed(task);
  engine.ready.push_back(task);
}

bool can_move_on(const Task& task) {
  return task.state == TaskState::waiting && !task.handed_out && task.pending == 0;
}

void examine(Engine& engine, TaskIndex task) {
  Task& self = engine.tasks[task];
  if (self.kind == Task::Kind::helper) return engine.temps.sweep(task);
  if (!can_move_on(self)) return;
  self.blocker = nobody;
  if (const auto adopted = engine.adopted.find(self.id);
      adopted != engine.adopted.end() && self.kind == Task::Kind::task) {
    adopted->second.task = task;
    // Others may name its paths.
    if_known(engine, [&] {
      claim_outputs(engine, task);
      return true;
    });
    return engine.tasks.set_state(task, adopted->second.state);
  }
  guarded(engine, task,
          [&] { self.kind == Task::Kind::branch ? expand(engine, task) : decide(engine, task); });
}

}  // namespace

bool holds_condition(Engine& engine, TaskIndex task) {
  const workflow::Step& step = engine.step_of(task);
  TaskScope scope(engine, task);
  return !step.when || expr::evaluate_truth(*step.when, scope);
}

Digest await_upstream(Engine& engine, TaskIndex task) {
  Digest versions = 0;
  engine.trace.rerun_upstream = nobody;
  for (const workflow::Dependency& dependency : engine.step_of(task).dependencies) {
    const workflow::Reference& reference = engine.workflow.references[dependency.reference];
    if (!dependency.in_task || reference.is_dynamic) continue;
    Match match;
    try {
      match = TaskScope(engine, dependency.is_global ? nobody : task).resolve(reference);
    } catch (const expr::ExprError&) {
      if (dependency.in_after) throw;  // Otherwise it may stand in a branch that is not taken.
    } catch (const expr::Skipped&) {
    }
    if (!match.is_settled() && engine.trace.waiter != nobody)
      engine.tasks.wait_for(engine.trace.waiter, match);
    if (match.tasks == nullptr || !match.is_settled() || !dependency.causes_rerun) continue;
    versions += match.tasks->versions;
    if (match.tasks->last_run != nobody) engine.trace.rerun_upstream = match.tasks->last_run;
    // There is no telling which of its outputs the script uses.
    if (dependency.in_after && engine.temps.can_remake(reference.target)) {
      engine.trace.uses.add({.temp_makers = match.tasks->members});
    }
  }
  return versions;
}

bool guarded(Engine& engine, TaskIndex task, const std::function<void()>& evaluate) {
  Trace& trace = engine.trace;
  trace.begin_expression();
  trace.uses = {};
  trace.new_files.reset();
  trace.waiter = task;
  trace.used_upstream = false;
  try {
    evaluate();
    return true;
  } catch (const expr::Pending&) {
    engine.tasks[task].handed_out = false;
    engine.temps.stop_reading(task);  // It may be waiting for a remake of what it was about to read.
  } catch (const expr::Skipped& skipped) {
    std::string why = fmt::format("it needs `{}`, which was skipped", skipped.task);
    // Other tasks have gone on from one that is being remade, so it is too late to skip it.
    if (engine.tasks[task].is_remake) {
      fail(engine, task, {"its temp output cannot be remade: " + why});
    } else {
      engine.reasons[task] = std::move(why);
      skip(engine, task);
    }
  } catch (const Clash& clash) {
    if (!trace.used_upstream && engine.clashes.size() < most_diagnostics) {
      engine.clashes.push_back(engine.workflow.sources.diagnose(clash.span, clash.what(), clash.hint()));
    }
    trace.begin_expression();
    fail_with(engine, task, clash);
  } catch (const expr::ExprError& error) {
    fail_with(engine, task, error);
  } catch (const FileTrouble& error) {
    fail_with(engine, task, expr::ExprError(engine.step_of(task).name_span, error.what()));
  } catch (const StampError& error) {
    fail_with(engine, task, expr::ExprError(engine.step_of(task).name_span, error.what()));
  } catch (const BadResult& bad) {
    show_result(engine, bad.writer);
    blame_malformed_results(engine, bad.writer);
    fail_with(engine, task,
              fmt::format("the result of `{}` is malformed: {}", engine.tasks[bad.writer].id,
                          bad.diagnostic.message),
              bad.diagnostic);
  } catch (const DiagnosticError& error) {
    const Diagnostic& diagnostic = error.diagnostics().front();
    if (!trace.used_upstream && engine.clashes.empty()) engine.clashes.push_back(diagnostic);
    fail_with(engine, task, fmt::format("`{}` is malformed: {}", diagnostic.file, diagnostic.message),
              diagnostic);
  }
  return false;
}

void advance(Engine& engine) {
  engine.sources.forget_files();
  while (true) {
    while (const auto task = engine.tasks.next()) examine(engine, *task);
    if (engine.to_judge.empty()) return;
    const TaskIndex task = engine.to_judge.front();
    engine.to_judge.pop_front();
    if (can_move_on(engine.tasks[task])) guarded(engine, task, [&] { judge(engine, task); });
  }
}

void finish(Engine& engine, TaskIndex task, Digest version) {
  Task& self = engine.tasks[task];
  self.version = version;
  engine.reasons.erase(task);
  engine.results.erase(task);
  engine.tasks.set_state(task, TaskState::done);
  engine.tasks.settle(task);
  engine.temps.release(task);
}

void fail(Engine& engine, TaskIndex task, Failure failure) {
  Task& self = engine.tasks[task];
  engine.failures[task] = std::move(failure);
  engine.temps.stop_reading(task);
  engine.tasks.set_state(task, TaskState::failed);
  std::size_t& tolerated = engine.tasks.counts(self.step).tolerated;
  const bool is_whole_step = self.kind == Task::Kind::branch && self.depth == 0;
  if (self.settled || is_whole_step ||
      tolerated >= static_cast<std::size_t>(engine.step_of(task).max_failures)) {
    self.doom = nobody;
    return engine.tasks.spread_doom(task);
  }
  ++tolerated;
  engine.tasks.settle(task);
  engine.temps.release(task);
}

void cancel(Engine& engine, TaskIndex task) {
  engine.temps.stop_reading(task);
  engine.tasks.set_state(task, TaskState::cancelled);
  engine.tasks[task].doom = nobody;
  engine.tasks.spread_doom(task);
}

void fail_deadlocked(Engine& engine) {
  Tasks& tasks = engine.tasks;
  std::vector<bool> visited(tasks.size());
  for (TaskIndex first = 0; first < tasks.size(); ++first) {
    // Follow what each waits for. Coming back to a task of this walk closes a circle.
    std::vector<TaskIndex> walk;
    TaskIndex task = first;
    while (task != nobody && !visited[task] && tasks[task].kind != Task::Kind::helper &&
           tasks[task].doom == nobody) {
      visited[task] = true;
      walk.push_back(task);
      task = tasks.unsettled_blocker(task);
    }
    const auto start = std::find(walk.begin(), walk.end(), task);
    if (start == walk.end()) continue;
    std::vector<std::string> ids;
    for (auto member = start; member != walk.end(); ++member) ids.push_back(tasks[*member].id);
    guarded(engine, task, [&] {
      throw expr::ExprError(
          engine.step_of(task).name_span,
          fmt::format("these tasks form a cycle: {} -> {}", printable(join(ids, " -> ")), tasks[task].id),
          "a selector must lead to earlier tasks, as in `step[i = i - 1]`");
    });
  }
}

}  // namespace stint::graph
