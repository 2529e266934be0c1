#include "stint/controller/controller.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output_waiter.hpp"
#include "placement.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::controller {
namespace {

using graph::TaskIndex;

constexpr std::size_t many_jobs = 50;

/// How long news that nothing waits for may lie before it is committed. With many attempts in flight, taking
/// it in batches spares the file server, since a commit rewrites pages that they share.
Duration commit_interval(std::size_t attempts) {
  return Duration(std::clamp(static_cast<double>(attempts) / 40, 0.5, 5.0));
}

LimitAmounts limits_of(const workflow::Workflow& workflow, const protocol::Resources& machine) {
  LimitAmounts limits{{{LimitId::Kind::machine_cpus}, machine.cpus},
                      {{LimitId::Kind::machine_mem}, machine.mem.count()},
                      {{LimitId::Kind::machine_gpus}, machine.gpus}};
  for (const auto& [name, amount] : workflow.settings.limits) limits[LimitId::named(name)] = amount;
  return limits;
}

std::string describe(const protocol::CancelRequest& request) {
  return request.selectors.empty() ? "the run" : printable(join(request.selectors, ", "));
}

/// Passes what happens in the tracker on to the graph, and what the graph has ready on to the queue.
class GraphController final : public Controller {
 public:
  GraphController(graph::Graph& graph, Ports ports, Observer& observer, Options options, Instant now)
      : graph_(graph),
        ports_(std::move(ports)),
        observer_(observer),
        options_(std::move(options)),
        tracker_(ports_, workflow_.folder, workflow_.settings.file_wait, !options_.continues_run, now),
        budget_(tracker_.work(), limits_of(workflow_, options_.machine),
                options_.venue == Venue::scheduler ? workflow_.settings.site.max_jobs : std::nullopt,
                findings_.tolerated_jobs),
        committed_at_(now) {
    // A wrapper job hands the same run over to a copy of itself, whose variables differ only in passing.
    if (findings_.environment != 0) options_.environment = findings_.environment;
    for (const auto& [limit, amount] : ports_.journal.changed_limits()) budget_.set(limit, amount);
    for (UnseenOutputs& outputs : ports_.journal.unseen()) {
      graph_.adopt(outputs.task, TaskState::running);
      outputs_.adopt(std::move(outputs), now);
    }
    if (const auto earlier = ports_.journal.cancellation()) {
      observer_.notice(
          fmt::format("{} was cancelled, and stays so until a plain `stint run`", describe(*earlier)));
      remember(*earlier);
    }
    if (options_.run_once) await_overdue_poll(now);
    borrow_observations();
    tracker_.listen(now, true);
    handle_events(now);
    look_for_outputs(now);
    graph_.advance();
    graph_.refuse_mistakes();
    for (const std::string& selector : graph_.forced()) ports_.journal.force(selector);
    point_out_outdated_jobs();
    for (graph::StepIndex step = 0; step < workflow_.steps.size(); ++step) {
      const LimitId limit{LimitId::Kind::step, workflow_.steps[step].name};
      if (const auto most = graph_.peek_max_parallel(step); most && !budget_.limits().contains(limit))
        budget_.set(limit, *most);
    }
    for (const auto& [limit, amount] : budget_.limits()) {
      if (tracker_.work().usage(limit) > amount) rebalance(limit);
    }
    for (const TaskIndex task : graph_.take_ready()) admit(task, true);
    note_changed_tasks();
  }

  bool turn(Instant now, bool read_inbox) override {
    tracker_.listen(now, read_inbox);
    borrow_observations();
    if (awaits_poll_until_ && now >= *awaits_poll_until_) awaits_poll_until_.reset();
    bool is_eventful = false;
    for (bool again = true; again; is_eventful |= again) {
      again = handle_events(now);
      again |= look_for_outputs(now);
      if (graph_.needs_cluster()) sizer_.knows_cluster(now);
      graph_.advance();
      if (graph_.waits_for_deletion()) commit(now);
      pass_on_notices();
      for (const TaskIndex task : graph_.take_ready()) {
        admit(task, true);
        again = true;
      }
      note_changed_tasks();
      again = again || (!is_stopping_ && placement_.place(now));
    }
    if (is_stopping_ || has_no_work()) dismiss_idle_workers();
    // Before the last workers have gone, since the run can end with no further turn.
    if (has_no_work()) graph_.fail_deadlocked();
    if (has_no_work() || must_commit_ || tracker_.submissions().has_unsent() ||
        now - committed_at_ >= commit_interval(tracker_.work().attempt_count()))
      commit(now);
    return is_eventful;
  }

  void commit(Instant now) override {
    note_changed_tasks();
    for (const auto& [task, why] : graph_.take_bad_results()) ports_.journal.redo_next_run(task, why);
    if (tracker_.needs_commit()) {
      tracker_.commit(now);
      committed_at_ = now;
    }
    must_commit_ = false;
    // Temporary files are deleted only after their readers' success is committed.
    graph_.delete_spent_files();
    pass_on_notices();
    if (ports_.journal.has_changes()) tracker_.commit(now);
  }

  void wind_down() override {
    is_stopping_ = is_leaving_ = true;
    tracker_.cancellations().stop(
        [](const Allocation& held, const Attempt&) { return held.submission.venue == Venue::machine; }, false,
        true);
  }

  void cancel_all() override { cancel({}); }

  bool is_finished() const override { return has_no_work() && !awaits_answer(); }
  bool awaits_answer() const override { return tracker_.awaits_answer(); }
  bool is_deciding() const override {
    return tracker_.is_deciding() || awaits_poll_until_ || graph_.is_installing();
  }
  bool has_tasks_here() const override { return tracker_.work().usage({LimitId::Kind::machine_cpus}) > 0; }
  void check_invariants() const override { tracker_.work().check_invariants(); }

  bool has_work_in_hand() const override {
    return tracker_.is_deciding() || !outputs_.is_empty() ||
           (!is_stopping_ && (placement_.is_delaying() || graph_.needs_cluster() || graph_.is_installing()));
  }

  bool feeds_workers() const override {
    return std::ranges::any_of(tracker_.work().workers(), [](const Allocation* worker) {
      return !worker->worker.job_id.empty() || worker->submission.venue == Venue::scheduler;
    });
  }

  bool takes_reports_in_bulk() const override {
    return tracker_.work().attempt_count() > many_jobs && tracker_.work().workers().empty();
  }

  std::vector<const Submission*> submissions() const override {
    std::vector<const Submission*> open;
    for (const auto& entry : tracker_.work().submissions()) {
      if (entry.second.open_count() > 0) open.push_back(&entry.second);
    }
    return open;
  }

 private:
  bool has_no_work() const {
    return tracker_.work().attempt_count() == 0 && outputs_.is_empty() &&
           (is_stopping_ || (ready_.is_empty() && !graph_.needs_cluster() && graph_.is_idle()));
  }

  /// One that is still queued keeps its place for the next controller, if there is to be one.
  void dismiss_idle_workers() {
    std::vector<Allocation*> idle = tracker_.work().workers();
    std::erase_if(idle, [&](const Allocation* worker) {
      return !worker->attempts().empty() || (is_leaving_ && worker->is<Allocation::Pending>());
    });
    tracker_.cancellations().dismiss(idle);
  }

  void withdraw(const std::function<bool(const LiveSubmission&)>& applies) {
    for (auto& entry : tracker_.work().submissions()) {
      if (applies(entry.second)) tracker_.cancellations().withdraw(entry.second.allocations());
    }
  }

  void borrow_observations() {
    if (!options_.borrow_observations) return;
    for (const Observed& observed : options_.borrow_observations()) {
      const auto step = workflow_.find_step(observed.step);
      if (step && sizer_.evidence(*step).script() == observed.observation.script)
        sizer_.observe(*step, observed.resource, observed.observation);
    }
  }

  void pass_on_notices() {
    for (const std::string& text : graph_.take_notices()) observer_.notice(text);
  }

  void point_out_outdated_jobs() {
    for (const auto& [name, evidence] : adopted_steps_) {
      const auto step = workflow_.find_step(name);
      if (!step || !workflow_.steps[*step].run || sizer_.evidence(*step).script() == evidence ||
          tracker_.work().attempt_count() == 0)
        continue;
      observer_.notice(
          fmt::format("step `{0}` has jobs in flight with its earlier script, and their tasks run again once "
                      "those end; to skip the wait, cancel `{0}` and run again",
                      name));
    }
  }

  /// Under cron, other workflows may take every turn to poll, and this one would never hear of a dead job.
  void await_overdue_poll(Instant now) {
    const Duration patience = 2 * workflow_.settings.queue_check_interval;
    for (const Submission* submission : submissions()) {
      const Duration unseen_for(ports_.wall_clock() -
                                std::max(findings_.polled_at, submission->submitted_at));
      // It may just miss one turn, be left out of the next one's sacct call, and be answered in the third.
      if (submission->venue == Venue::scheduler && unseen_for > patience)
        awaits_poll_until_ = now + 2 * patience;
    }
  }

  void keep_findings(const Events& events) {
    if (events.has_polled) awaits_poll_until_.reset();
    const bool notes_poll = events.has_polled && options_.run_once;
    if (!notes_poll && events.accepted.empty() && !events.refused_at) return;
    findings_ = {budget_.tolerated_jobs(), notes_poll ? ports_.wall_clock() : findings_.polled_at,
                 options_.environment};
    ports_.journal.put_findings(findings_);
  }

  bool handle_events(Instant now) {
    Events events = tracker_.take_events();
    for (const std::string& text : events.notices) observer_.notice(text);
    if (events.refused_at) {
      budget_.note_refusal(*events.refused_at, now);
      sizer_.note_submit_limit();
    }
    for (const Submission& submission : events.accepted) {
      if (submission.venue == Venue::machine) continue;
      budget_.note_acceptance(now);
      must_commit_ = true;  // With its id saved, a job keeps its place in the queue after a crash.
      observer_.submitted(submission);
    }
    keep_findings(events);
    for (const Observed& observed : events.observations) {
      if (const auto step = workflow_.find_step(observed.step))
        sizer_.observe(*step, observed.resource, observed.observation);
    }
    for (Change& change : events.changes) apply(change, now);
    for (const Start& start : events.starts) {
      if (failures_.note(start))
        withdraw([&](const LiveSubmission& other) { return other.origin == start.origin; });
    }
    for (const protocol::LimitRequest& request : events.limit_requests) change_limit(request);
    for (const protocol::CancelRequest& request : events.cancel_requests) cancel(request);
    if (!events.cancel_trouble.empty()) observer_.notice(events.cancel_trouble);
    if (cancel_answer_ && !events.cancel_trouble.empty()) cancel_answer_ = events.cancel_trouble;
    if (cancel_answer_ && !awaits_answer()) {
      ports_.journal.answer_cancel(*std::exchange(cancel_answer_, std::nullopt));
      must_commit_ = true;
    }
    const bool has_requests = !events.limit_requests.empty() || !events.cancel_requests.empty();
    must_commit_ |= has_requests;
    return has_requests || !events.changes.empty() || !events.accepted.empty() || !events.starts.empty();
  }

  void apply(Change& change, Instant now) {
    const Attempt& attempt = change.attempt;
    switch (change.kind) {
      case Change::Kind::queued:
      case Change::Kind::running: {
        const TaskState state = change.kind == Change::Kind::queued ? TaskState::queued : TaskState::running;
        if (change.task) return graph_.set_state(*change.task, state);
        adopted_steps_.emplace(graph::step_of(attempt.task), attempt.evidence);
        graph_.lock_outputs(attempt.task, attempt.outputs);
        return graph_.adopt(attempt.task, state);
      }
      case Change::Kind::succeeded_late:
        // It is looked at afresh, like an adopted task, once its outputs show.
        ready_.note_late_success(attempt.task);
        graph_.adopt(attempt.task, TaskState::running);
        return await_outputs(change, now);
      case Change::Kind::returned: lookups_.note_return(attempt.task, change.cache); break;
      case Change::Kind::ended:
        observer_.attempt_ended(attempt);
        if (attempt.outcome == Outcome::ok) return await_outputs(change, now);
    }
    change.task ? admit(*change.task, false) : graph_.release(attempt.task);
  }

  void await_outputs(Change& change, Instant now) {
    OutputWaiter::Success success{
        {change.attempt.task, std::move(change.outputs)}, change.task, change.version};
    if (outputs_.admit(success, now)) finish(success);
  }

  void finish(const OutputWaiter::Success& success) {
    if (!success.task) return graph_.release(success.outputs.task);
    ready_.take_last_attempt(*success.task);
    if (success.unseen.empty()) return graph_.finish(*success.task, success.version);
    graph_.fail(
        *success.task,
        {fmt::format("it made `{}`, but that does not show on this host", printable(success.unseen)),
         "hint: write it to storage that all hosts share, or raise `file_wait`; the next run takes it "
         "if it shows by then"});
  }

  bool look_for_outputs(Instant now) {
    const std::vector<OutputWaiter::Success> arrived = outputs_.take_arrived(now);
    for (const OutputWaiter::Success& success : arrived) finish(success);
    return !arrived.empty();
  }

  void admit(TaskIndex task, bool is_new) {
    if (graph_.skip_if_asked(task)) return graph_.set_unfinished_aside(task);
    if (cancels_all_ || graph::selects_any(cancelled_, graph_.id(task))) return graph_.cancel(task);
    if (!graph_.is_accepted(task)) return ready_.admit(task, is_new);
    const auto accepted = graph_.accept(task);
    if (!accepted) return;
    const Digest version = accepted->version ? *accepted->version : ports_.random();
    ports_.journal.complete(graph_.id(task), {accepted->fingerprint, version}, accepted->result);
    graph_.finish(task, version);
  }

  void remember(const protocol::CancelRequest& request) {
    cancels_all_ |= request.selectors.empty();
    is_stopping_ |= cancels_all_;
    cancelled_.insert(cancelled_.end(), request.selectors.begin(), request.selectors.end());
  }

  void cancel(const protocol::CancelRequest& request) {
    const std::vector<std::string>& selectors = request.selectors;
    observer_.notice((request.skips ? "skipping " : "cancelling ") + describe(request));
    cancel_answer_.emplace();
    tracker_.cancellations().cancel(request);
    if (request.skips) {
      graph_.skip_from_now_on(selectors);
      return ready_.forget_sizes();
    }
    remember(request);
    graph_
        .advance();  // A task that has not been examined yet may be done, and a loop may be ready to expand.
    for (graph::StepIndex step = 0; step < workflow_.steps.size(); ++step) {
      for (const TaskIndex task : graph_.members(step)) {
        const bool is_meant =
            selectors.empty() ? graph_.is_ready(task) : graph::selects_any(selectors, graph_.id(task));
        if (is_meant && graph_.state(task) == TaskState::waiting) graph_.cancel(task);
      }
    }
    ready_.forget_sizes();
  }

  void change_limit(const protocol::LimitRequest& request) {
    observer_.notice(fmt::format("the limit `{}` is now {}{}", printable(request.limit.words()),
                                 request.amount, request.limit.kind == LimitId::Kind::mem ? "M" : ""));
    ports_.journal.put_limit(request.limit, request.amount);
    budget_.set(request.limit, request.amount);
    ready_.forget_sizes();
    rebalance(request.limit);
  }

  /// A throttle cannot be changed safely, so the jobs that have not started go out again.
  void rebalance(const LimitId& limit) {
    const bool is_exceeded = tracker_.work().usage(limit) > budget_.limits().at(limit);
    withdraw([&](const LiveSubmission& submission) {
      const bool is_throttled = submission.throttle > 0 && limit != jobs_limit &&
                                submission.open_count() > static_cast<std::size_t>(submission.throttle);
      return ActiveWork::holds(submission, limit) && (is_exceeded || is_throttled);
    });
    // Running workers hold it, and would go on taking tasks.
    for (Allocation* worker : is_exceeded ? tracker_.work().workers() : std::vector<Allocation*>()) {
      const Demand& held = worker->submission.demand;
      worker->is_closing |= std::ranges::find(held, limit, &Demand::value_type::first) != held.end();
    }
  }

  void note_changed_tasks() {
    for (const TaskIndex task : graph_.take_changed()) {
      if (!graph_.is_listed(task)) continue;
      const graph::Failure* failure = graph_.failure(task);
      ports_.journal.put_task({graph_.id(task), graph_.state(task), graph_.reason(task),
                               failure == nullptr ? "" : std::string_view(failure->detail)});
      if (failure == nullptr && graph_.state(task) != TaskState::cancelled) continue;
      const std::optional<Attempt> last = ready_.take_last_attempt(task);
      if (last && !last->has_reported()) graph_.set_unfinished_aside(task);
      observer_.task_failed(task, last ? &*last : nullptr);
      if (workflow_.settings.fail_fast && !graph_.is_tolerated(task) && !std::exchange(is_stopping_, true))
        withdraw([](const LiveSubmission&) { return true; });
    }
  }

  graph::Graph& graph_;
  const workflow::Workflow& workflow_ = graph_.workflow();
  Ports ports_;
  Observer& observer_;
  Options options_;
  Tracker tracker_;
  Findings findings_ = ports_.journal.findings();
  Budget budget_;
  Sizer sizer_{graph_, ports_, budget_, observer_, options_};
  CacheLookups lookups_{graph_, options_};
  ReadyQueue ready_{graph_, ports_.journal, budget_, sizer_, lookups_};
  StartFailures failures_;
  Reservations reservations_{tracker_.work(), budget_};
  Placement placement_{
      {graph_, ports_, options_, tracker_, budget_, sizer_, ready_, failures_, reservations_}};
  OutputWaiter outputs_{workflow_, ports_};
  std::set<std::pair<std::string, Digest>> adopted_steps_;  ///< With the version of each.
  std::vector<std::string> cancelled_;                      ///< Selectors.
  std::optional<std::string> cancel_answer_;                ///< What `stint cancel` is still to be told.
  Instant committed_at_;
  std::optional<Instant> awaits_poll_until_;
  bool is_stopping_ = false;
  bool is_leaving_ = false;
  bool cancels_all_ = false;
  bool must_commit_ = false;
};

}  // namespace

std::unique_ptr<Controller> Controller::start(graph::Graph& graph, const Ports& ports, Observer& observer,
                                              Options options, Instant now) {
  return std::make_unique<GraphController>(graph, ports, observer, std::move(options), now);
}

}  // namespace stint::controller
