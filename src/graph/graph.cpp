#include "stint/graph/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "parts.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"
#include "stint/graph/not_a_task.hpp"

namespace stint::graph {
namespace {

/// Nothing if evaluating leaves the task failed, skipped or waiting.
template <class Evaluate>
auto on_behalf_of(Outcomes& outcomes, TaskIndex task, Evaluate evaluate) {
  std::optional<decltype(evaluate())> result;
  outcomes.guarded(task, [&] { result = evaluate(); });
  return result;
}

std::string hint_for_selector(Parts& parts, std::string_view selector, std::string otherwise) {
  std::string hint = hint_for_wildcard(selector);
  if (hint.empty())
    hint = hint_for_file(parts.workflow, parts.history, parts.project.layout(), decode_label(selector));
  return hint.empty() ? std::move(otherwise) : hint;
}

}  // namespace

Graph::Graph(const workflow::Workflow& workflow, Files& files, History& history, Options options)
    : parts_(std::make_unique<Parts>(workflow, files, history, std::move(options))) {
  for (const std::string& selector : unmatched_selectors()) {
    const std::string_view name = step_of(selector);
    const auto is_selected = [&](const workflow::Step& step) { return selects(selector, step.name); };
    if (workflow.find_step(name) || std::ranges::any_of(workflow.steps, is_selected)) continue;
    throw Error(
        fmt::format("there is no step `{}`", printable(name.empty() ? std::string_view(selector) : name)),
        hint_for_selector(*parts_, selector, suggest(name, workflow.step_names(), "the steps are")));
  }
  // In a copy, since this graph must not look at files until it knows which of them its tasks make.
  if (!workflow.requirements.empty())
    std::make_unique<Parts>(workflow, files, history, parts_->options)->checker.check_requirements();
  parts_->checker.check_constants();
}

Graph::~Graph() = default;

void Graph::advance() {
  parts_->refresh();
  parts_->shared.wake_if_due();
  parts_->software.collect();
  parts_->examiner.advance();
}

bool Graph::is_idle() const {
  return parts_->examiner.is_idle() && !is_installing() && !parts_->space.holds_tasks() &&
         !parts_->shared.has_waiting();
}
bool Graph::is_installing() const { return parts_->software.is_awaited(); }

void Graph::refuse_mistakes() {
  workflow::Findings findings(workflow().sources);
  for (const Diagnostic& clash : parts_->problems.clashes()) findings.add(clash);
  findings.stop_on_errors();
  if (const auto selector = parts_->selection.first_unmatchable()) {
    std::vector<std::string> ids;
    for (const TaskIndex task : parts_->tasks.of_step(*workflow().find_step(step_of(*selector)))) {
      if (parts_->tasks[task].kind == Task::Kind::task) ids.push_back(id(task));
    }
    throw Error(fmt::format("there is no task `{}`", printable(*selector)),
                hint_for_selector(*parts_, *selector, suggest(*selector, ids, "the step has")));
  }
  warn_of_waiting_loops();
}

void Graph::warn_of_waiting_loops() {
  // The loops are expanded in a copy, since this graph must expand them from the files as they will be later.
  std::unique_ptr<Parts> copy;
  for (StepIndex step = 0; step < workflow().steps.size(); ++step) {
    if (workflow().steps[step].after.empty() || counts(step).open_loops == 0) continue;
    if (!copy) copy = std::make_unique<Parts>(workflow(), parts_->files, parts_->history, parts_->options);
    auto mistake = copy->checker.expand_early(step, parts_->output_index);
    if (!mistake) continue;
    mistake->notes.push_back(
        fmt::format("`{}` will fail on this, unless a step in its `after` changes what it reads",
                    workflow().steps[step].name));
    parts_->problems.warn(std::move(*mistake));
  }
}

const std::vector<Diagnostic>& Graph::warnings() const { return parts_->problems.warnings(); }
std::vector<std::string> Graph::unmatched_selectors() const { return parts_->selection.unmatched(); }

void Graph::fail_deadlocked() {
  parts_->outcomes.fail_deadlocked();
  for (StepIndex step = 0; step < workflow().steps.size(); ++step)
    parts_->outcomes.refuse_to_tolerate_mistakes(step);
}

std::vector<TaskIndex> Graph::take_ready() {
  std::vector<TaskIndex> ready = parts_->examiner.take_ready();
  if (!parts_->space.is_limited()) return ready;
  return parts_->space.admit(ready, parts_->temps.is_deletion_due() || is_installing());
}

std::optional<ResourceNeeds> Graph::size(TaskIndex task, int attempt, Learner& learner) {
  return on_behalf_of(parts_->outcomes, task, [&] {
    ResourceNeeds ask;
    parts_->sizes.for_request(task, [&] { ask = parts_->resources.size(task, attempt, learner); });
    return ask;
  });
}

std::optional<ResourceNeeds> Graph::peek(TaskIndex task, Learner& learner) {
  return if_known(parts_->trace, [&] { return parts_->resources.size(task, 1, learner); });
}

std::string Graph::last_sizing() const { return parts_->resources.last_sizing(); }

std::optional<bool> Graph::is_same_work(TaskIndex task, const Fingerprint& attempt) {
  return on_behalf_of(parts_->outcomes, task, [&] {
    return parts_->staleness.is_same_work(task, parts_->outliner.of(task), attempt);
  });
}

std::optional<bool> Graph::can_resume(TaskIndex task, const Fingerprint& attempt) {
  return on_behalf_of(parts_->outcomes, task, [&] {
    return !parts_->staleness.why_start_afresh(task, parts_->outliner.of(task), attempt);
  });
}

std::optional<Work> Graph::prepare(TaskIndex task, const Request& granted, int attempt) {
  if (attempt > 1) parts_->refresh();  // The last attempt may have changed files.
  if (!parts_->sizes.confirm_request(task)) {
    reexamine(task);
    return std::nullopt;
  }
  std::optional<Work> work;
  parts_->outcomes.guarded(task, [&] {
    if (!parts_->shared.claim(task)) return reexamine(task);
    work = parts_->work.prepare(task, granted, attempt);
  });
  return work;
}

bool Graph::may_be_in_cache(TaskIndex task) {
  if (workflow().settings.cache_dir.empty()) return false;
  const Request request = parts_->work.stated_request(task, 1).value_or(Request());
  return if_known(
             parts_->trace,
             [&] {
               return parts_->cache_planner.has_recipe(*parts_->work.prepare(task, request, 1).spec.cache);
             })
      .value_or(false);
}

std::optional<Work> Graph::prepare_lookup(TaskIndex task) {
  return prepare(task, parts_->work.stated_request(task, 1).value_or(Request()), 1);
}

std::optional<double> Graph::priority(TaskIndex task) {
  return on_behalf_of(parts_->outcomes, task, [&] { return parts_->resources.priority(task); });
}

std::optional<std::int64_t> Graph::max_parallel(TaskIndex task) {
  return on_behalf_of(parts_->outcomes, task, [&] { return parts_->resources.max_parallel(step(task)); });
}

std::optional<std::int64_t> Graph::peek_max_parallel(StepIndex step) {
  if (!workflow().steps[step].max_parallel) return std::nullopt;
  return if_known(parts_->trace, [&] { return parts_->resources.max_parallel(step); });
}

bool Graph::is_accepted(TaskIndex task) const { return parts_->selection.is_accepted(task); }
bool Graph::is_forced(TaskIndex task) const { return parts_->selection.is_forced(task); }
std::vector<std::string> Graph::forced() const { return parts_->selection.forced(); }

std::optional<Acceptance> Graph::accept(TaskIndex task) {
  return on_behalf_of(parts_->outcomes, task, [&] { return parts_->acceptor.accept(task); });
}

void Graph::set_state(TaskIndex task, TaskState state) { parts_->tasks.set_state(task, state); }

void Graph::finish(TaskIndex task, Digest version) {
  parts_->refresh();
  parts_->tasks[task].has_run = true;
  parts_->work.note_success(task);
  try {
    parts_->sources.note_success(task);
  } catch (const SystemError&) {
    // The review at the end of the run tries again, and reports it.
  }
  parts_->outcomes.finish(task, version);
}

void Graph::fail(TaskIndex task, Failure failure) {
  parts_->refresh();
  parts_->outcomes.fail(task, std::move(failure));
}

void Graph::reexamine(TaskIndex task) { parts_->examiner.reexamine(task); }
void Graph::cancel(TaskIndex task) { parts_->outcomes.cancel(task); }

void Graph::skip_from_now_on(const std::vector<std::string>& selectors) {
  parts_->selection.skip(selectors);
  for (TaskIndex task = 0; task < parts_->tasks.size(); ++task) {
    const Task& self = parts_->tasks[task];
    if (self.wanted && self.state != TaskState::queued && self.state != TaskState::running)
      skip_if_asked(task);
  }
  parts_->tasks.propagate_failures_anew();
}

bool Graph::skip_if_asked(TaskIndex task) {
  if (!parts_->selection.is_skipped(task)) return false;
  parts_->outcomes.skip_for_user(task);
  return true;
}

void Graph::adopt(const std::string& id, TaskState state) { parts_->examiner.adopt(id, state); }

void Graph::lock_outputs(const std::string& id, const std::vector<std::string>& keys) {
  parts_->output_index.lock(id, keys);
}

void Graph::release(const std::string& id) {
  parts_->tasks.wake(parts_->output_index.unlock(id));
  parts_->examiner.release(id);
}

bool Graph::needs_cluster() const { return parts_->evaluator.needs_cluster(); }
void Graph::set_cluster(expr::Value cluster) { parts_->evaluator.set_cluster(std::move(cluster)); }

std::vector<TaskIndex> Graph::take_changed() { return parts_->tasks.take_changed(); }

void Graph::delete_spent_files() {
  parts_->refresh();
  parts_->temps.delete_spent();
}

bool Graph::waits_for_deletion() const {
  return parts_->space.holds_tasks() && parts_->temps.is_deletion_due();
}

void Graph::set_unfinished_aside(TaskIndex task) { parts_->replacer.set_unfinished_aside(task); }

void Graph::review_folders() {
  parts_->refresh();
  try {
    parts_->output_checker.review_folders();
    parts_->sources.review_folders();
  } catch (const SystemError& error) {
    parts_->problems.notify(error.what());
  }
}

std::vector<std::pair<std::string, Invalidation>> Graph::take_bad_results() {
  return parts_->results.take_bad();
}

std::vector<std::string> Graph::take_notices() {
  std::vector<std::string> notices = parts_->output_checker.take_notices();
  for (std::string& notice : parts_->problems.take_notices()) notices.push_back(std::move(notice));
  return notices;
}

const workflow::Workflow& Graph::workflow() const { return parts_->workflow; }
const std::string& Graph::id(TaskIndex task) const { return parts_->tasks[task].id; }
StepIndex Graph::step(TaskIndex task) const { return parts_->tasks[task].step; }
TaskState Graph::state(TaskIndex task) const { return parts_->tasks[task].state; }
std::string Graph::reason(TaskIndex task) const {
  if (std::string remark = state(task) == TaskState::done ? parts_->shared.remark_on(task) : "";
      !remark.empty())
    return remark;
  std::string wait = parts_->software.describe_wait(task);
  return wait.empty() ? parts_->outcomes.explain(task) : wait;
}

std::string Graph::why_it_runs(TaskIndex task) const { return describe(parts_->reasons.of(task)); }
const Failure* Graph::failure(TaskIndex task) const { return parts_->problems.failure(task); }
const StepCounts& Graph::counts(StepIndex step) const { return parts_->tasks.counts(step); }

std::vector<TaskIndex> Graph::members(StepIndex step) const {
  std::vector<TaskIndex> listed;
  for (const TaskIndex task : parts_->tasks.of_step(step)) {
    if (is_listed(task) || (parts_->tasks[task].is_open_loop() && parts_->tasks[task].wanted))
      listed.push_back(task);
  }
  return listed;
}

bool Graph::is_ready(TaskIndex task) const { return parts_->tasks[task].handed_out; }

bool Graph::is_tolerated(TaskIndex task) const {
  return parts_->tasks[task].counts_as_skipped() && counts(step(task)).tolerated > 0;
}

bool Graph::is_listed(TaskIndex task) const {
  const Task& self = parts_->tasks[task];
  return self.wanted && (self.kind == Task::Kind::task ||
                         (self.state != TaskState::waiting && self.state != TaskState::done));
}

}  // namespace stint::graph
