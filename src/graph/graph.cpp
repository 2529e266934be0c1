#include "stint/graph/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

using expr::Value;

template <class Evaluate>
auto on_behalf_of(Engine& engine, TaskIndex task, Evaluate evaluate) {
  std::optional<decltype(evaluate())> result;
  guarded(engine, task, [&] { result = evaluate(); });
  return result;
}

/// As on_behalf_of, but the task stays as it is whatever happens.
template <class Evaluate>
auto if_known(Engine& engine, Evaluate evaluate) -> std::optional<decltype(evaluate())> {
  engine.trace = {};
  try {
    return evaluate();
  } catch (const Error&) {
  } catch (const BadResult&) {
  } catch (const expr::Pending&) {
  } catch (const expr::Skipped&) {
  }
  return std::nullopt;
}

/// A task that causes this one to rerun, and is forecast to run.
TaskIndex upstream_that_will_run(Engine& engine, TaskIndex task) {
  for (const workflow::Dependency& dependency : engine.step_of(task).dependencies) {
    const workflow::Reference& reference = engine.workflow.references[dependency.reference];
    if (!dependency.causes_rerun || reference.is_dynamic) continue;
    const auto match = if_known(
        engine, [&] { return TaskScope(engine, dependency.is_global ? nobody : task).resolve(reference); });
    if (!match || match->tasks == nullptr) continue;
    const std::vector<TaskIndex>& members = match->tasks->members;
    const auto found = std::find_if(members.begin(), members.end(),
                                    [&](TaskIndex member) { return engine.tasks[member].will_run; });
    if (found != members.end()) return *found;
  }
  return nobody;
}

}  // namespace

Engine::Engine(const workflow::Workflow& model, Files& disk, History& past, Options given)
    : workflow(model),
      files(disk),
      history(past),
      options(std::move(given)),
      tasks(model),
      global_lets(model.lets.size()),
      state_key(path_key(model.folder, options.layout.root())),
      has_temp(std::any_of(model.steps.begin(), model.steps.end(),
                           [](const workflow::Step& step) { return step.has_temp; })) {}

Graph::Graph(const workflow::Workflow& workflow, Files& files, History& history, Options options)
    : engine_(std::make_unique<Engine>(workflow, files, history, std::move(options))) {
  for (auto* selectors : {&engine_->options.targets, &engine_->options.force, &engine_->options.accept}) {
    for (std::string& selector : *selectors) {
      selector = normal_selector(selector);
      engine_->selector_matched[selector] = false;
      if (const std::string_view name = step_of(selector); !workflow.find_step(name)) {
        throw Error(fmt::format("there is no step `{}`", printable(name)),
                    suggest(name, workflow.step_names(), "the steps are"));
      }
    }
  }
  Options& chosen = engine_->options;
  if (!chosen.targets.empty()) {
    for (const auto* also : {&chosen.force, &chosen.accept})
      chosen.targets.insert(chosen.targets.end(), also->begin(), also->end());
  }
  plant_roots(*engine_);
  check_constants(*engine_);
}

Graph::~Graph() = default;

void Graph::advance() {
  while (const auto task = engine_->tasks.next()) examine(*engine_, *task);
}

void Graph::refuse_mistakes() const {
  workflow::Findings findings(engine_->workflow.sources);
  for (const Diagnostic& clash : engine_->clashes) findings.add(clash);
  findings.stop_on_errors();
  for (const std::string& selector : unmatched_selectors()) {
    std::vector<std::string> ids;
    const std::vector<TaskIndex>& tasks = engine_->tasks.of_step(*workflow().find_step(step_of(selector)));
    const bool may_appear = std::any_of(tasks.begin(), tasks.end(), [&](TaskIndex task) {
      if (engine_->tasks[task].kind == Task::Kind::task) ids.push_back(id(task));
      return engine_->tasks[task].kind == Task::Kind::branch && !engine_->tasks[task].settled &&
             selects(id(task), selector);
    });
    if (!may_appear)
      throw Error(fmt::format("there is no task `{}`", printable(selector)),
                  suggest(selector, ids, "the step has"));
  }
}

std::vector<std::string> Graph::unmatched_selectors() const {
  std::vector<std::string> unmatched;
  for (const auto& [selector, matched] : engine_->selector_matched) {
    if (!matched) unmatched.push_back(selector);
  }
  return unmatched;
}

const std::vector<Diagnostic>& Graph::warnings() const { return engine_->warnings; }

void Graph::check_every_task() {
  advance();
  fail_deadlocked();
  graph::check_every_task(*engine_);
}

void Graph::fail_deadlocked() {
  Tasks& tasks = engine_->tasks;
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
    for (auto member = start; member != walk.end(); ++member) ids.push_back(id(*member));
    guarded(*engine_, task, [&] {
      throw expr::ExprError(
          engine_->step_of(task).name_span,
          fmt::format("these tasks form a cycle: {} -> {}", printable(join(ids, " -> ")), id(task)),
          "a selector must lead to earlier tasks, as in `step[i = i - 1]`");
    });
  }
}

std::vector<TaskIndex> Graph::take_ready() { return std::exchange(engine_->ready, {}); }

std::optional<Ask> Graph::size(TaskIndex task, int attempt, Learner& learner) {
  return on_behalf_of(*engine_, task, [&] { return size_task(*engine_, task, attempt, learner); });
}

std::optional<Ask> Graph::peek(TaskIndex task, Learner& learner) {
  return if_known(*engine_, [&] { return size_task(*engine_, task, 1, learner); });
}

std::optional<Work> Graph::peek_work(TaskIndex task, const Request& granted) {
  if (!engine_->step_of(task).run || engine_->tasks[task].kind != Task::Kind::task) return std::nullopt;
  return if_known(*engine_, [&] { return prepare_work(*engine_, task, granted, 1); });
}

std::string Graph::last_sizing() const { return engine_->last_sizing; }

std::optional<Fingerprint> Graph::fingerprint(TaskIndex task) {
  return on_behalf_of(*engine_, task, [&] { return fingerprint_of(*engine_, task); });
}

std::optional<Work> Graph::prepare(TaskIndex task, const Request& granted, int attempt) {
  return on_behalf_of(*engine_, task, [&] { return prepare_work(*engine_, task, granted, attempt); });
}

std::optional<std::int64_t> Graph::max_parallel(TaskIndex task) {
  return on_behalf_of(*engine_, task, [&] { return max_parallel_of(*engine_, step(task)); });
}

std::optional<std::int64_t> Graph::peek_max_parallel(StepIndex step) {
  if (!workflow().steps[step].max_parallel) return std::nullopt;
  return if_known(*engine_, [&] { return max_parallel_of(*engine_, step); });
}

bool Graph::is_idle() const { return !engine_->tasks.has_queued() && engine_->ready.empty(); }
bool Graph::is_ready(TaskIndex task) const { return engine_->tasks[task].handed_out; }
bool Graph::is_tolerated(TaskIndex task) const { return engine_->tasks[task].counts_as_skipped(); }

void Graph::reexamine(TaskIndex task) {
  engine_->tasks[task].handed_out = false;
  engine_->tasks.enqueue(task);
}

bool Graph::is_accepted(TaskIndex task) const {
  return selects_any(engine_->options.accept, id(task)) && !engine_->tasks[task].is_remake;
}

std::optional<std::pair<Fingerprint, protocol::Ended>> Graph::as_it_stands(TaskIndex task) {
  Engine& engine = *engine_;
  return on_behalf_of(engine, task, [&] {
    protocol::Ended record;
    for (const DeclaredPath& output : outputs_of(engine, task)) {
      if (const auto stamp = engine.files.stamp(engine.absolute(output.path))) {
        // Accepting the user's file does not make it stint's to delete.
        const auto made = engine.history.made(path_key(workflow().folder, output.path));
        if (made && !made->deleted) record.outputs.push_back({output.path, *stamp});
      } else if (!output.is_temp) {
        throw expr::ExprError(
            output.span,
            fmt::format("`--accept` needs the output `{}`, which does not exist", printable(output.path)));
      }
    }
    record.result =
        engine.step_of(task).result
            ? engine.files.read(engine.absolute(result_path(engine, task)), protocol::largest_result)
            : engine.history.result(id(task));
    return std::pair(fingerprint_of(engine, task), std::move(record));
  });
}

void Graph::set_state(TaskIndex task, TaskState state) { engine_->tasks.set_state(task, state); }
void Graph::finish(TaskIndex task, Digest version) {
  engine_->tasks[task].has_run = true;
  graph::finish(*engine_, task, version);
}
void Graph::fail(TaskIndex task, Failure failure) { graph::fail(*engine_, task, std::move(failure)); }
void Graph::cancel(TaskIndex task) { graph::cancel(*engine_, task); }

void Graph::adopt(const std::string& id, TaskState state) {
  Engine::Adopted& adopted = engine_->adopted[id];
  adopted.state = state;
  if (adopted.task != nobody) set_state(adopted.task, state);
}

void Graph::release(const std::string& id) {
  const auto adopted = engine_->adopted.extract(id);
  if (!adopted || adopted.mapped().task == nobody) return;
  set_state(adopted.mapped().task, TaskState::waiting);
  engine_->tasks.enqueue(adopted.mapped().task);
}

bool Graph::needs_cluster() const { return engine_->needs_cluster; }

void Graph::set_cluster(Value cluster) {
  engine_->cluster = std::move(cluster);
  engine_->needs_cluster = false;
  engine_->tasks.wake(std::move(engine_->cluster_waiters));
}

std::vector<TaskIndex> Graph::take_changed() { return engine_->tasks.take_changed(); }

std::vector<std::string> Graph::take_spent_files() {
  std::vector<std::string> keys;
  for (const TaskIndex maker : std::exchange(engine_->spent, {})) {
    if (engine_->holds_on.contains(maker) || state(maker) != TaskState::done) continue;
    const auto outputs = if_known(*engine_, [&] { return outputs_of(*engine_, maker); });
    for (const DeclaredPath& output : outputs.value_or(std::vector<DeclaredPath>())) {
      if (output.is_temp) keys.push_back(path_key(workflow().folder, output.path));
    }
    engine_->tasks[maker].is_remake = false;  // So that it can be remade again.
  }
  return keys;
}

std::vector<std::pair<std::string, std::string>> Graph::take_bad_results() {
  return std::exchange(engine_->bad_results, {});
}

const workflow::Workflow& Graph::workflow() const { return engine_->workflow; }
const std::string& Graph::id(TaskIndex task) const { return engine_->tasks[task].id; }
StepIndex Graph::step(TaskIndex task) const { return engine_->tasks[task].step; }
TaskState Graph::state(TaskIndex task) const { return engine_->tasks[task].state; }
const StepCounts& Graph::counts(StepIndex step) const { return engine_->tasks.counts(step); }

const Failure* Graph::failure(TaskIndex task) const {
  const auto found = engine_->failures.find(task);
  return found == engine_->failures.end() ? nullptr : &found->second;
}

std::string Graph::why_it_runs(TaskIndex task) const {
  const auto found = engine_->reasons.find(task);
  return found == engine_->reasons.end() ? "it has not run before" : found->second;
}

std::string Graph::reason(TaskIndex task) const {
  const Task& self = engine_->tasks[task];
  if (const Failure* failed = failure(task)) return failed->cause;
  if (self.state == TaskState::skipped)
    return engine_->reasons.contains(task) ? engine_->reasons.at(task) : "`when` is false";
  if (self.state != TaskState::waiting) return {};
  if (self.doom != nobody) {
    return fmt::format("`{}` {}", id(self.doom),
                       state(self.doom) == TaskState::cancelled ? "was cancelled" : "failed");
  }
  if (self.handed_out) return "ready to be submitted";
  if (self.blocker == nobody) return {};
  return self.blocked_by_many ? fmt::format("waits for tasks of `{}`", engine_->step_of(self.blocker).name)
                              : fmt::format("waits for `{}`", id(self.blocker));
}

bool Graph::is_open_loop(TaskIndex task) const {
  return engine_->tasks[task].kind == Task::Kind::branch && state(task) == TaskState::waiting;
}

bool Graph::is_listed(TaskIndex task) const {
  const Task& self = engine_->tasks[task];
  return self.wanted && (self.kind == Task::Kind::task ||
                         (state(task) != TaskState::waiting && state(task) != TaskState::done));
}

std::vector<TaskIndex> Graph::members(StepIndex step) const {
  std::vector<TaskIndex> listed;
  for (const TaskIndex task : engine_->tasks.of_step(step)) {
    if (is_listed(task) || (is_open_loop(task) && engine_->tasks[task].wanted)) listed.push_back(task);
  }
  return listed;
}

std::pair<Forecast, std::string> Graph::forecast(TaskIndex task) {
  Engine& engine = *engine_;
  Task& self = engine.tasks[task];
  if (self.handed_out && self.state == TaskState::waiting && !is_accepted(task)) {
    Guesser guesser;
    size(task, 1, guesser);  // A request that cannot be worked out fails it.
  }
  if (self.state == TaskState::done) return {Forecast::up_to_date, ""};
  if (self.state == TaskState::skipped) return {Forecast::skipped, reason(task)};
  if (self.state == TaskState::failed || self.doom != nobody) return {Forecast::will_fail, reason(task)};
  const auto will_run = [&](std::string why) {
    self.will_run = !self.is_remake;
    return std::pair(Forecast::will_run, std::move(why));
  };
  if (self.state != TaskState::waiting) return will_run("it is in flight");
  if (self.handed_out || engine.reasons.contains(task)) return will_run(why_it_runs(task));

  const workflow::Step& step = engine.step_of(task);
  const bool is_certain = self.kind == Task::Kind::task && if_known(engine, [&] {
                            TaskScope scope(engine, task);
                            return !step.when || expr::evaluate_truth(*step.when, scope);
                          });
  if (is_certain) {
    const auto completion = engine.history.completion(self.id);
    if (step.run && !completion) return will_run(why_it_runs(task));
    if (step.run && !completion->spoiled.empty()) return will_run(completion->spoiled);
    if (selects_any(engine.options.force, self.id)) return will_run("--force was given");
    if (const TaskIndex cause = upstream_that_will_run(engine, task); cause != nobody)
      return will_run(fmt::format("`{}` will run", id(cause)));
  }
  return {Forecast::may_run, self.blocker == nobody ? "not known until the cluster has been read"
                                                    : fmt::format("not known until `{}` has run",
                                                                  engine.step_of(self.blocker).name)};
}

}  // namespace stint::graph
