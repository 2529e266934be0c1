#include "stint/controller/controller.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "arrivals.hpp"
#include "dispatcher.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::controller {
namespace {

using graph::TaskIndex;
using Change = Tracker::Change;

constexpr Duration commit_interval{0.5};
constexpr int launch_failures_to_stop = 3;

workflow::Limits limits_of(const workflow::Workflow& workflow, const Options& options) {
  workflow::Limits limits = workflow.settings.limits;
  limits[Budget::machine_cpus] = options.machine_cpus;
  limits[Budget::machine_mem] = options.machine_mem.count();
  return limits;
}

std::string describe(const protocol::CancelRequest& request) {
  return request.selectors.empty() ? "the run" : printable(join(request.selectors, ", "));
}

}  // namespace

class Controller::Parts {
 public:
  Parts(graph::Graph& tasks, Ports given, Observer& listener, Options chosen, Instant now)
      : graph(tasks),
        workflow(tasks.workflow()),
        ports(std::move(given)),
        observer(listener),
        options(std::move(chosen)),
        tracker(ports, {workflow.folder, workflow.settings.file_wait, !options.continues_run}),
        findings(ports.journal.findings()),
        budget(tracker, limits_of(workflow, options), findings.tolerated_jobs),
        sizer(graph, ports, budget, observer, options),
        dispatcher(graph, ports, tracker, budget, sizer, options),
        arrivals(workflow, ports),
        launch_failures(workflow.steps.size()),
        committed_at(now) {
    if (const auto most = workflow.settings.site.max_jobs; most && !options.all_local) budget.cap_jobs(*most);
    for (const auto& [name, amount] : ports.journal.changed_limits()) budget.set(name, amount);
    for (UnseenOutputs& outputs : ports.journal.unseen()) {
      graph.adopt(outputs.task, TaskState::running);
      arrivals.adopt(std::move(outputs), now);
    }
    if (const auto earlier = ports.journal.cancellation()) {
      observer.notice(
          fmt::format("{} was cancelled, and stays so until a plain `stint run`", describe(*earlier)));
      remember(*earlier);
    }
    tracker.adopt(now);
    if (options.is_brief) await_overdue_poll(now);
    tracker.listen(now, true);
    hear(now);
    look_for_outputs(now);
    graph.advance();
    graph.refuse_mistakes();
    for (const std::string& selector : graph.forced()) ports.journal.force(selector);
    point_out_outdated_jobs();
    for (graph::StepIndex step = 0; step < workflow.steps.size(); ++step) {
      const std::string name = limit_of_step(workflow.steps[step].name);
      if (const auto most = graph.peek_max_parallel(step); most && !budget.limit(name))
        budget.set(name, *most);
    }
    for (const std::string& name : budget.exceeded()) rebalance(name);
    for (const TaskIndex task : graph.take_ready()) admit(task, true);
    note_changed_tasks();
  }

  bool turn(Instant now, bool read_inbox) {
    tracker.listen(now, read_inbox);
    if (awaits_poll_until && now >= *awaits_poll_until) awaits_poll_until.reset();
    bool eventful = false;
    for (bool again = true; again; eventful |= again) {
      again = hear(now);
      again |= look_for_outputs(now);
      if (graph.needs_cluster()) sizer.knows_cluster(now);
      graph.advance();
      pass_on_notices();
      for (const TaskIndex task : graph.take_ready()) {
        admit(task, true);
        again = true;
      }
      note_changed_tasks();
      if (again) continue;
      if (is_stopping) {
        while (!tracker.lingerers().empty()) tracker.dismiss(tracker.lingerers().back());
      } else {
        again = dispatcher.reuse_jobs(now);
        again = again || dispatcher.dispatch(now);
      }
    }
    if (is_finished()) {
      graph.fail_deadlocked();
      commit(now);
    } else if (must_commit || now - committed_at >= commit_interval) {
      commit(now);
    }
    return eventful;
  }

  void commit(Instant now) {
    note_changed_tasks();
    for (const auto& [task, why] : graph.take_bad_results()) ports.journal.redo_next_run(task, why);
    if (tracker.needs_commit()) {
      tracker.commit(now);
      committed_at = now;
    }
    must_commit = false;
    // Temporary files are deleted only after their readers' success is committed.
    graph.delete_spent_files();
    pass_on_notices();
    if (ports.journal.has_changes()) tracker.commit(now);
  }

  bool is_finished() const {
    return tracker.is_empty() && arrivals.is_empty() &&
           (is_stopping || (dispatcher.is_empty() && !graph.needs_cluster() && graph.is_idle()));
  }

  void stop_submitting() {
    if (std::exchange(is_stopping, true)) return;
    tracker.recall([](const Batch&, int) { return true; });
  }

  graph::Graph& graph;
  const workflow::Workflow& workflow;
  Ports ports;
  Observer& observer;
  Options options;
  Tracker tracker;
  Findings findings;
  Budget budget;
  Sizer sizer;
  Dispatcher dispatcher;
  Arrivals arrivals;
  std::vector<int> launch_failures;
  std::vector<std::string> cancelled;  ///< Selectors.
  Instant committed_at;
  std::optional<Instant> awaits_poll_until;
  bool is_stopping = false;
  bool cancels_all = false;
  bool owes_answer = false;  ///< To `stint cancel`.
  std::string cancel_trouble;
  bool must_commit = false;

 private:
  void pass_on_notices() {
    for (const std::string& text : graph.take_notices()) observer.notice(text);
  }

  void point_out_outdated_jobs() {
    std::set<std::string_view> steps;
    for (const Batch* batch : tracker.batches()) {
      const auto step = workflow.find_step(batch->step);
      if (!step || !workflow.steps[*step].run || sizer.evidence(*step).script() == batch->script ||
          !steps.insert(batch->step).second)
        continue;
      observer.notice(
          fmt::format("step `{0}` has jobs in flight with its earlier script, and their tasks run again once "
                      "those end; to skip the wait, cancel `{0}` and run again",
                      batch->step));
    }
  }

  /// Under cron, other workflows may take every turn to poll, and this one would never hear of a dead job.
  void await_overdue_poll(Instant now) {
    const Duration patience = 2 * workflow.settings.queue_check_interval;
    for (const Batch* batch : tracker.batches()) {
      const Duration unseen_for(ports.wall_clock() - std::max(findings.polled_at, batch->submitted_at));
      // It may just miss one turn, be left out of the next one's sacct call, and be answered in the third.
      if (!batch->is_local && unseen_for > patience) awaits_poll_until = now + 2 * patience;
    }
  }

  void keep_findings(const Tracker::News& news) {
    if (news.has_polled) awaits_poll_until.reset();
    const bool notes_poll = news.has_polled && options.is_brief;
    if (!notes_poll && budget.tolerated_jobs() == findings.tolerated_jobs.value_or(Budget::unlimited)) return;
    findings = {budget.tolerated_jobs(), notes_poll ? ports.wall_clock() : findings.polled_at};
    ports.journal.put_findings(findings);
  }

  bool hear(Instant now) {
    Tracker::News news = tracker.take_news();
    for (const std::string& text : news.notices) observer.notice(text);
    if (news.refused_at) {
      budget.note_refusal(*news.refused_at, now);
      sizer.note_submit_limit();
    }
    for (const auto& [batch, submission] : news.accepted) {
      if (!batch.is_local) budget.note_acceptance(now);
      must_commit |= !batch.is_local;  // With its id saved, a job keeps its place in the queue after a crash.
      observer.submitted(batch, submission);
    }
    keep_findings(news);
    for (const Tracker::Observed& observed : news.observations) {
      if (const auto step = workflow.find_step(observed.step))
        sizer.observe(*step, observed.resource, observed.observation);
    }
    for (Change& change : news.changes) apply(change, now);
    for (const protocol::LimitRequest& request : news.limit_requests) change_limit(request);
    for (const protocol::CancelRequest& request : news.cancel_requests) cancel(request, now);
    for (const protocol::Cancelled& answer : news.cancellations) {
      if (!answer.left.empty()) observer.notice(cancel_trouble = describe_uncancelled(answer));
    }
    if (owes_answer && !tracker.awaits_answer()) {
      ports.journal.answer_cancel(cancel_trouble);
      owes_answer = false;
      must_commit = true;
    }
    const bool has_requests = !news.limit_requests.empty() || !news.cancel_requests.empty();
    must_commit |= has_requests;
    return has_requests || !news.changes.empty() || !news.accepted.empty();
  }

  void apply(Change& change, Instant now) {
    const Attempt& attempt = change.attempt;
    switch (change.kind) {
      case Change::Kind::queued:
      case Change::Kind::running: {
        const TaskState state = change.kind == Change::Kind::queued ? TaskState::queued : TaskState::running;
        if (change.task) return graph.set_state(*change.task, state);
        graph.lock_outputs(attempt.task, attempt.outputs);
        return graph.adopt(attempt.task, state);
      }
      case Change::Kind::succeeded_late: return dispatcher.note_late_success(attempt.task);
      case Change::Kind::returned: break;
      case Change::Kind::ended:
        observer.attempt_ended(attempt);
        count_launch_failures(change);
        if (attempt.outcome == Outcome::ok) {
          Arrivals::Success success{{attempt.task, std::move(change.outputs)}, change.task, change.version};
          if (arrivals.admit(success, now)) finish(success);
          return;
        }
    }
    change.task ? admit(*change.task, false) : graph.release(attempt.task);
  }

  void count_launch_failures(const Change& change) {
    const auto step = workflow.find_step(graph::step_of(change.attempt.task));
    if (!step) return;
    launch_failures[*step] = change.failed_to_launch ? launch_failures[*step] + 1 : 0;
    if (launch_failures[*step] != launch_failures_to_stop) return;
    dispatcher.abandon(*step, fmt::format("{} jobs of its step in a row could not start; of the last, {}",
                                          launch_failures_to_stop, change.attempt.cause));
    tracker.recall([&](const Batch& batch, int) { return batch.step == workflow.steps[*step].name; });
  }

  void finish(const Arrivals::Success& success) {
    if (!success.task) return graph.release(success.outputs.task);
    dispatcher.take_last_attempt(*success.task);
    if (success.unseen.empty()) return graph.finish(*success.task, success.version);
    graph.fail(*success.task,
               {fmt::format("it made `{}`, but that does not show on this host", printable(success.unseen)),
                "hint: write it to storage that all hosts share, or raise `file_wait`; the next run takes it "
                "if it shows by then"});
  }

  bool look_for_outputs(Instant now) {
    const std::vector<Arrivals::Success> arrived = arrivals.take_arrived(now);
    for (const Arrivals::Success& success : arrived) finish(success);
    return !arrived.empty();
  }

  void admit(TaskIndex task, bool is_new) {
    if (cancels_all || graph::selects_any(cancelled, graph.id(task))) return graph.cancel(task);
    if (!graph.is_accepted(task)) return dispatcher.admit(task, is_new);
    const auto accepted = graph.accept(task);
    if (!accepted) return;
    const Digest version = accepted->version ? *accepted->version : ports.random();
    ports.journal.complete(graph.id(task), {accepted->fingerprint, version}, accepted->result);
    graph.finish(task, version);
  }

  void remember(const protocol::CancelRequest& request) {
    cancels_all |= request.selectors.empty();
    is_stopping |= cancels_all;
    cancelled.insert(cancelled.end(), request.selectors.begin(), request.selectors.end());
  }

  void cancel(const protocol::CancelRequest& request, Instant now) {
    const std::vector<std::string>& selectors = request.selectors;
    observer.notice("cancelling " + describe(request));
    owes_answer = true;
    cancel_trouble.clear();
    remember(request);
    tracker.cancel(selectors, now);
    graph.advance();  // A task that has not been examined yet may be done, and a loop may be ready to expand.
    for (graph::StepIndex step = 0; step < workflow.steps.size(); ++step) {
      for (const TaskIndex task : graph.members(step)) {
        const bool is_meant =
            selectors.empty() ? graph.is_ready(task) : graph::selects_any(selectors, graph.id(task));
        if (is_meant && graph.state(task) == TaskState::waiting) graph.cancel(task);
      }
    }
    dispatcher.forget_sizes();
  }

  void change_limit(const protocol::LimitRequest& request) {
    observer.notice(fmt::format("the limit `{}` is now {}{}", printable(request.name), request.amount,
                                request.name == "mem" ? "M" : ""));
    ports.journal.put_limit(request.name, request.amount);
    budget.set(request.name, request.amount);
    dispatcher.forget_sizes();
    rebalance(request.name);
  }

  /// A throttle cannot be changed safely, so the jobs that have not started go out again.
  void rebalance(const std::string& limit) {
    const bool is_exceeded = tracker.usage(limit) > budget.limit(limit);
    tracker.recall([&](const Batch& batch, int unfinished) {
      const bool is_throttled = batch.throttle > 0 && unfinished > batch.throttle && limit != "jobs";
      return amount_in(batch.demand, limit) > 0 && (is_exceeded || is_throttled);
    });
  }

  void note_changed_tasks() {
    for (const TaskIndex task : graph.take_changed()) {
      if (!graph.is_listed(task)) continue;
      const graph::Failure* failure = graph.failure(task);
      ports.journal.put_task({graph.id(task), graph.state(task), graph.reason(task),
                              failure == nullptr ? "" : std::string_view(failure->detail)});
      if (failure == nullptr && graph.state(task) != TaskState::cancelled) continue;
      const std::optional<Attempt> last = dispatcher.take_last_attempt(task);
      if (last && !last->has_reported()) graph.set_unfinished_aside(task);
      observer.task_failed(task, last ? &*last : nullptr);
      if (workflow.settings.fail_fast && !graph.is_tolerated(task)) stop_submitting();
    }
  }
};

Controller::Controller(graph::Graph& graph, const Ports& ports, Observer& observer, Options options,
                       Instant now)
    : parts_(std::make_unique<Parts>(graph, ports, observer, std::move(options), now)) {}
Controller::~Controller() = default;

bool Controller::turn(Instant now, bool read_inbox) { return parts_->turn(now, read_inbox); }
void Controller::commit(Instant now) { parts_->commit(now); }
bool Controller::is_finished() const { return parts_->is_finished(); }
const Tracker& Controller::tracker() const { return parts_->tracker; }

void Controller::wind_down(Instant now) {
  parts_->is_stopping = true;
  parts_->tracker.stop_local_jobs(now);
}

bool Controller::is_deciding() const { return parts_->tracker.is_deciding() || parts_->awaits_poll_until; }

bool Controller::has_work_in_hand() const {
  return parts_->tracker.is_deciding() || !parts_->arrivals.is_empty() ||
         (!parts_->is_stopping && (parts_->dispatcher.is_delaying() || parts_->graph.needs_cluster()));
}

bool Controller::expects_hand_over() const {
  const std::vector<workflow::Step>& steps = parts_->workflow.steps;
  return std::any_of(steps.begin(), steps.end(), [&](const workflow::Step& step) {
    return step.reuse && parts_->tracker.jobs_of(step.name) > 0;
  });
}

}  // namespace stint::controller
