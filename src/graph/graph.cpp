#include "stint/graph/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "forecast.hpp"
#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"
#include "stint/graph/not_a_task.hpp"

namespace stint::graph {
namespace {

using expr::Value;

template <class Evaluate>
auto on_behalf_of(Engine& engine, TaskIndex task, Evaluate evaluate) {
  std::optional<decltype(evaluate())> result;
  guarded(engine, task, [&] { result = evaluate(); });
  return result;
}

std::string hint_for_selector(const Engine& engine, std::string_view selector, std::string otherwise) {
  std::string hint = hint_for_wildcard(selector);
  if (hint.empty())
    hint = hint_for_file(engine.workflow, engine.history, engine.options.layout, decode_label(selector));
  return hint.empty() ? std::move(otherwise) : hint;
}

/// `max_failures` is for bad luck and bad samples. If a step's expressions fail for every task, the mistake
/// is the workflow's.
void refuse_to_tolerate_mistakes(Engine& engine, StepIndex step) {
  StepCounts& counts = engine.tasks.counts(step);
  if (counts.tolerated == 0) return;
  const std::vector<TaskIndex>& members = engine.tasks.of_step(step);
  const bool never_ran = std::all_of(members.begin(), members.end(), [&](TaskIndex member) {
    const Task& task = engine.tasks[member];
    if (task.state == TaskState::failed) return engine.failures.at(member).is_in_expression;
    return !task.wanted || task.state == TaskState::skipped ||
           (task.kind == Task::Kind::branch && task.settled);
  });
  if (never_ran) counts.tolerated = 0;
}

}  // namespace

Engine::Engine(const workflow::Workflow& model, Files& disk, History& past, Options given)
    : workflow(model),
      files(disk),
      history(past),
      options(std::move(given)),
      tasks(model,
            [this](TaskIndex task, const expr::Node& value) { return computed_key(*this, task, value); }),
      needs(model),
      order(model),
      state_key(key_of(options.layout.root())),
      has_declared_inputs(
          std::any_of(model.steps.begin(), model.steps.end(),
                      [](const workflow::Step& step) { return !step.inputs.entries.empty(); })),
      made_files(model.folder, disk, past),
      sources(model.folder, disk, past,
              [this](const std::string& key, Stamp& stamp) { inputs.drop_outputs(key, stamp); }),
      surroundings(options, model.folder, disk),
      inputs(*this),
      temps(*this),
      staleness(*this),
      global_lets(model.lets.size()) {}

std::string Engine::command_for(std::string_view option, TaskIndex task) const {
  return fmt::format("`{} {} {}`", options.run_command, option, shell_quote(tasks[task].id));
}

Graph::Graph(const workflow::Workflow& workflow, Files& files, History& history, Options options)
    : engine_(std::make_unique<Engine>(workflow, files, history, std::move(options))) {
  for (auto* selectors : {&engine_->options.targets, &engine_->options.force, &engine_->options.accept}) {
    for (std::string& selector : *selectors) {
      selector = normal_selector(selector);
      engine_->selector_matched[selector] = false;
      if (const std::string_view name = step_of(selector); !workflow.find_step(name)) {
        throw Error(
            fmt::format("there is no step `{}`", printable(name.empty() ? std::string_view(selector) : name)),
            hint_for_selector(*engine_, selector, suggest(name, workflow.step_names(), "the steps are")));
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

void Graph::advance() { graph::advance(*engine_); }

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
                  hint_for_selector(*engine_, selector, suggest(selector, ids, "the step has")));
  }
  warn_of_waiting_loops(*engine_);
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
  warn_of_waiting_loops(*engine_);
}

std::vector<Diagnostic> Graph::mistakes_ahead() { return graph::mistakes_ahead(*engine_); }

void Graph::fail_deadlocked() {
  graph::fail_deadlocked(*engine_);
  for (StepIndex step = 0; step < workflow().steps.size(); ++step)
    refuse_to_tolerate_mistakes(*engine_, step);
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

Digest Graph::peek_values(TaskIndex task) {
  Hasher values;
  const auto add = [&](const expr::Template& text) {
    for (const expr::Node& hole : text.holes) {
      TaskScope scope(*engine_, task);
      values.add(
          if_known(*engine_, [&] { return expr::digest_of(expr::evaluate(hole, scope)); }).value_or(0));
    }
  };
  add(*engine_->step_of(task).run);
  for (const auto& variable : engine_->step_of(task).env) add(variable.second);
  return values.digest();
}

bool Graph::has_earlier_result(TaskIndex task) {
  if (const auto completion = engine_->history.completion(id(task));
      completion && completion->spoiled.empty())
    return true;
  const auto outputs =
      if_known(*engine_, [&] { return outputs_of(*engine_, task); }).value_or(std::vector<DeclaredPath>());
  return std::any_of(outputs.begin(), outputs.end(), [&](const DeclaredPath& output) {
    const auto made = engine_->history.made(engine_->key_of(output.path));
    return made && made->origin != MadeFile::Origin::unfinished &&
           engine_->files.exists(engine_->absolute(output.path));
  });
}

std::string Graph::last_sizing() const { return engine_->last_sizing; }

std::optional<bool> Graph::is_same_work(TaskIndex task, const Fingerprint& attempt) {
  return on_behalf_of(*engine_, task, [&] {
    return engine_->staleness.is_same_work(task, outline_of(*engine_, task), attempt);
  });
}

std::optional<bool> Graph::can_resume(TaskIndex task, const Fingerprint& attempt) {
  return on_behalf_of(*engine_, task, [&] {
    return engine_->staleness.why_start_afresh(task, outline_of(*engine_, task), attempt).empty();
  });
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
bool Graph::is_tolerated(TaskIndex task) const {
  return engine_->tasks[task].counts_as_skipped() && counts(step(task)).tolerated > 0;
}

void Graph::reexamine(TaskIndex task) {
  engine_->tasks[task].handed_out = false;
  engine_->tasks.enqueue(task);
}

bool Graph::is_forced(TaskIndex task) const { return engine_->is_forced(task); }

bool Graph::is_accepted(TaskIndex task) const { return engine_->is_accepted(task); }

const std::vector<std::string>& Graph::forced() const { return engine_->options.force; }

std::optional<Acceptance> Graph::accept(TaskIndex task) {
  return on_behalf_of(*engine_, task, [&] { return graph::accept(*engine_, task); });
}

void Graph::set_state(TaskIndex task, TaskState state) { engine_->tasks.set_state(task, state); }
void Graph::finish(TaskIndex task, Digest version) {
  engine_->tasks[task].has_run = true;
  if (const auto written = engine_->side_effects.extract(task)) {
    for (const std::string& key : written.mapped()) engine_->sources.suspect(key);
  }
  graph::finish(*engine_, task, version);
}
void Graph::fail(TaskIndex task, Failure failure) { graph::fail(*engine_, task, std::move(failure)); }
void Graph::cancel(TaskIndex task) { graph::cancel(*engine_, task); }

void Graph::adopt(const std::string& id, TaskState state) {
  Engine::Adopted& adopted = engine_->adopted[id];
  adopted.state = state;
  if (adopted.task != nobody) set_state(adopted.task, state);
}

void Graph::lock_outputs(const std::string& id, const std::vector<std::string>& keys) {
  engine_->outputs.lock(id, keys);
}

void Graph::release(const std::string& id) {
  engine_->tasks.wake(engine_->outputs.unlock(id));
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

void Graph::delete_spent_files() { engine_->temps.delete_spent(); }
void Graph::set_unfinished_aside(TaskIndex task) { graph::set_unfinished_aside(*engine_, task); }

void Graph::review_folders() {
  try {
    engine_->made_files.review_folders();
    engine_->sources.review_folders();
  } catch (const SystemError& error) {
    engine_->notices.emplace_back(error.what());
  }
}

std::vector<std::string> Graph::take_notices() {
  std::vector<std::string> notices = engine_->made_files.take_notices();
  notices.insert(notices.end(), engine_->notices.begin(), engine_->notices.end());
  engine_->notices.clear();
  return notices;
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
  if (self.blocker == nobody)
    return engine_->reasons.contains(task) && self.pending > 0 ? engine_->reasons.at(task) : "";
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
  if (!forecaster_) forecaster_ = std::make_unique<Forecaster>(*this, *engine_);
  return forecaster_->forecast(task);
}

}  // namespace stint::graph
