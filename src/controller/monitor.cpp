#include "monitor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "stint/base/overloaded.hpp"
#include "stint/base/text.hpp"

namespace stint::controller {
namespace {

using protocol::Ended;
using protocol::JobStatus;
using protocol::Reply;

constexpr int hopeless_polls_to_reject = 3;

Verdict verdict_of(const Ended& report) {
  if (report.kind == Ended::Kind::stopped_on_notice)
    return {Outcome::error, {FailureCause::Kind::stopped_on_notice}};
  if (report.kind == Ended::Kind::gpu_too_small)
    return {Outcome::out_of_memory, {FailureCause::Kind::gpu_too_small, report.cause}};
  if (report.kind == Ended::Kind::gpu_crowded)
    return {Outcome::out_of_memory, {FailureCause::Kind::gpu_crowded, report.cause}};
  const Outcome outcome = report.kind == Ended::Kind::ok              ? Outcome::ok
                          : report.kind == Ended::Kind::out_of_memory ? Outcome::out_of_memory
                          : report.kind == Ended::Kind::timeout       ? Outcome::timeout
                          : report.kind == Ended::Kind::evicted       ? Outcome::evicted
                          : report.kind == Ended::Kind::lost          ? Outcome::lost
                                                                      : Outcome::error;
  return {outcome, {.detail = report.cause}};
}

/// One sbatch call can make two jobs, and only the fate of the one with the claim bears on the attempts.
bool is_held_by_another(const std::optional<protocol::Claim>& claim, std::string_view job_id) {
  return claim && !claim->job_id.submission.empty() && !job_id.empty() && claim->job_id.submission != job_id;
}

bool was_interrupted(const Allocation& allocation) {
  return std::ranges::any_of(allocation.attempts(),
                             [](const auto& entry) { return entry.second.attempt.has_reported(); });
}

/// The attempts that a job was running when it ended. If it had told of none, the next in line takes the
/// blame.
std::set<int> running_in(const Allocation& allocation) {
  std::set<int> members;
  for (const auto& [member, live] : allocation.attempts()) {
    if (live.running_since || live.attempt.has_reported()) members.insert(member);
  }
  if (members.empty() && !allocation.attempts().empty()) members.insert(allocation.attempts().begin()->first);
  return members;
}

}  // namespace

void Monitor::receive(const protocol::Message& message, Instant now) {
  std::visit(
      Overloaded{[&](const protocol::Started& report) {
                   Allocation* allocation = hear_from(report.job, report.job_id);
                   LiveAttempt* live = allocation == nullptr ? nullptr : allocation->find(report.member);
                   if (live == nullptr) return;
                   live->running_since = now;
                   recorder_.started(*live, report);
                 },
                 [&](const Ended& report) { receive(report); },
                 [&](const protocol::WorkerStarted& report) { receive(report); },
                 [&](const protocol::WorkerEnded& report) { receive(report); },
                 [&](const protocol::CancelRequest& request) { events_.cancel_requests.push_back(request); },
                 [&](const protocol::LimitRequest& request) { events_.limit_requests.push_back(request); }},
      message);
}

void Monitor::receive(const protocol::ExecutorEvent& event, Venue venue, Instant now) {
  std::visit(Overloaded{[&](const Reply& reply) { receive(reply, now); },
                        [&](const protocol::QueueView& view) { receive(view, venue, now); },
                        [&](const protocol::Notice& notice) { events_.notices.push_back(notice.text); },
                        [&](const protocol::Cancelled& answer) { submissions_.receive(answer); }},
             event);
}

Allocation* Monitor::hear_from(protocol::JobKey key, const std::string& job_id) {
  Allocation* allocation = work_.find(key);
  if (allocation == nullptr) return nullptr;
  submissions_.learn_job_id(allocation->submission, protocol::JobId::parse(job_id).submission);
  if (std::exchange(allocation->worker.job_id, job_id) != job_id || allocation->is<Allocation::Pending>())
    events_.starts.push_back({allocation->submission.origin});
  if (allocation->is<Allocation::Pending>()) work_.set_state(*allocation, Allocation::Running());
  return allocation;
}

void Monitor::receive(const protocol::WorkerStarted& report) {
  Allocation* allocation = hear_from(report.job, report.job_id);
  if (allocation == nullptr || allocation->submission.pool == 0) return;
  Worker& worker = allocation->worker;
  worker.host = report.host;
  worker.gpus = report.gpus;
  worker.started_at = report.started_at;
  // By our own clock, and so a little late. The worker gives back what it has no time for.
  if (report.time_limit) worker.deadline = ports_.wall_clock() + report.time_limit->count();
  if (report.capacity && allocation->attempts().empty()) worker.capacity = *report.capacity;
  ports_.journal.put_worker(worker);
}

void Monitor::receive(const protocol::WorkerEnded& report) {
  Allocation* allocation = work_.find(report.job);
  if (allocation == nullptr) return;
  allocation->worker.ended_at = report.ended_at;
  allocation->is_closing = true;
  if (was_interrupted(*allocation)) return;
  // These were on their way to it.
  for (const int member : allocation->members())
    receive(Ended{report.job, member, Ended::Kind::not_started, {}, {}, allocation->worker.job_id});
  recorder_.close(*allocation);
}

void Monitor::receive(const Ended& report) {
  Allocation* allocation = hear_from(report.job, report.job_id);
  LiveAttempt* live = allocation == nullptr ? nullptr : allocation->find(report.member);
  if (live == nullptr) return receive_late(report);
  const bool is_cancelled = live->attempt.cancel_requested;
  if (report.kind == Ended::Kind::not_started) {
    if (live->attempt.has_reported()) return;  // An answer to an order that came after its interruption.
    if (report.cache != protocol::CacheOutcome::none && !is_cancelled)
      return recorder_.give_back(*allocation, report);
    // Otherwise it is short of time, or has been told to stop.
    allocation->is_closing |= !live->is_withdrawn && !is_cancelled;
    if (is_cancelled && live->attempt.counts)
      return recorder_.conclude(*allocation, report.member, cancelled_verdict, &report);
    // Whoever cancels a job that runs its tasks in turn means those that wait in it too.
    const bool shares_fate = allocation->is_closing && !allocation->submission.is_parallel && !is_cancelled &&
                             was_interrupted(*allocation);
    return shares_fate ? recorder_.interrupted(*live, report)
                       : recorder_.give_back(*allocation, report.member);
  }
  if (report.kind == Ended::Kind::lost) {
    recorder_.went_silent(*allocation, {report.member},
                          live->task ? std::set{report.member} : std::set<int>());
    return recorder_.conclude(*allocation, report.member,
                              is_cancelled ? cancelled_verdict : verdict_of(report));
  }
  if (report.kind != Ended::Kind::interrupted)
    return recorder_.conclude(*allocation, report.member, verdict_of(report), &report);
  if (is_cancelled) return recorder_.conclude(*allocation, report.member, cancelled_verdict, &report);
  allocation->is_closing = true;
  recorder_.interrupted(*live, report);
}

void Monitor::receive_late(const Ended& report) {
  auto attempt = report.kind == Ended::Kind::ok ? recorder_.take_written_off(report) : std::nullopt;
  if (!attempt) return;
  for (auto& entry : work_.submissions()) {
    for (Allocation* other : entry.second.allocations()) {
      if (std::ranges::none_of(other->attempts(),
                               [&](const auto& next) { return next.second.attempt.task == attempt->task; }))
        continue;
      submissions_.end_jobs(entry.second, cancellations_.void_unclaimed({other}));
      if (other->is<Allocation::Closed>()) continue;
      return events_.notices.push_back(
          fmt::format("`{}` reported success late, after its next attempt had started", attempt->task));
    }
  }
  recorder_.succeeded_late(std::move(*attempt), report);
}

std::vector<int> Monitor::reject(const std::vector<Allocation*>& allocations, const FailureCause& cause) {
  if (!allocations.empty() && allocations.front()->worker.tasks_given == 0)
    events_.starts.push_back({allocations.front()->submission.origin, describe(cause), true});
  return cancellations_.void_unclaimed(allocations, Verdict{Outcome::rejected, cause});
}

void Monitor::receive(const Reply& reply, Instant now) {
  submissions_.receive(reply, now);
  const std::vector<Allocation*> allocations = work_.submissions().at(reply.token).allocations();
  if (reply.kind == Reply::Kind::accepted) return;
  if (reply.kind == Reply::Kind::rejected)
    return void(reject(allocations, {.detail = reply.words + (reply.hint.empty() ? "" : "; ") + reply.hint}));
  events_.notices.push_back(reply.words);
  if (reply.kind == Reply::Kind::over_limit) events_.refused_at = work_.usage({LimitId::Kind::jobs});
  if (reply.kind != Reply::Kind::ambiguous) cancellations_.void_unclaimed(allocations);
}

void Monitor::resolve_unconfirmed(Instant now) {
  for (auto& [token, submission] : work_.submissions()) {
    if (now < submission.unconfirmed_until.value_or(Instant::max())) continue;
    for (const Allocation* allocation : submission.allocations()) {
      const auto claim =
          submission.unconfirmed_until ? ports_.spool.claim_of(allocation->worker.key) : std::nullopt;
      if (claim) submissions_.learn_job_id(submission, claim->job_id.submission);
    }
    if (!std::exchange(submission.unconfirmed_until, std::nullopt)) continue;
    cancellations_.void_unclaimed(submission.allocations());
    if (submission.open_count() == 0) possible_orphans_.insert(token);
  }
}

void Monitor::receive(const protocol::QueueView& view, Venue venue, Instant now) {
  events_.has_polled |= venue == Venue::scheduler;
  std::map<protocol::JobKey, const JobStatus*> statuses;
  for (const JobStatus& status : view.jobs) {
    const bool is_alive = status.phase != JobStatus::Phase::ended;
    const JobStatus*& best = statuses[status.job];
    if (best == nullptr || is_alive ||
        (best->phase == JobStatus::Phase::ended &&
         is_held_by_another(ports_.spool.claim_of(best->job), best->job_id)))
      best = &status;
    if (is_alive && !work_.submissions().contains(status.job.token) &&
        possible_orphans_.erase(status.job.token) > 0)
      submissions_.end_orphan(venue, {status.job.token, status.job_id, view.cluster});
  }
  for (auto& entry : work_.submissions()) {
    LiveSubmission& submission = entry.second;
    if (submission.venue != venue || submission.cluster != view.cluster || !submission.answered_at) continue;
    submission.has_presumed_job = false;
    const std::string reason_before = std::exchange(submission.pending_reason, {});
    for (Allocation* allocation : submission.allocations()) {
      if (const auto found = statuses.find(allocation->job()); found != statuses.end()) {
        submissions_.learn_job_id(submission, found->second->job_id);
        consider(*allocation, *found->second, now);
      } else if (view.not_before >= *submission.answered_at && !submission.unconfirmed_until) {
        note_exit(*allocation, {now});
      }
    }
    if (submission.pending_reason != reason_before) ports_.journal.put_submission(submission);
  }
}

void Monitor::note_exit(Allocation& allocation, ExitEvidence evidence) {
  if (allocation.is<ExitEvidence>() && (allocation.exit().outcome || !evidence.outcome)) return;
  work_.set_state(allocation, std::move(evidence));
}

void Monitor::consider(Allocation& allocation, const JobStatus& status, Instant now) {
  if (status.phase == JobStatus::Phase::ended)
    return note_exit(allocation, {now, status.outcome, status.words, status.job_id, status.reports_visible,
                                  status.ended_at});
  LiveSubmission& submission = allocation.submission;
  allocation.was_seen_alive = true;
  if (allocation.is<ExitEvidence>())
    work_.set_state(allocation, allocation.worker.started_at > 0 ? Allocation::State(Allocation::Running())
                                                                 : Allocation::Pending());
  allocation.hopeless_polls = status.phase == JobStatus::Phase::hopeless ? allocation.hopeless_polls + 1 : 0;
  submission.has_presumed_job |= status.is_presumed;
  if (status.phase == JobStatus::Phase::running) return;

  // Elements are considered in order, and the first that pends has the reason that holds up the rest.
  if (submission.pending_reason.empty()) submission.pending_reason = status.words;
  if (status.phase != JobStatus::Phase::pending && submission.warned_of.insert(status.words).second) {
    events_.notices.push_back(fmt::format("job {} of `{}` {}: {}", submission.job_id, submission.step,
                                          status.phase == JobStatus::Phase::held ? "is held" : "cannot start",
                                          printable(status.words)));
  }
  // Under cron, no one controller polls that often.
  const bool has_lasted = allocation.hopeless_polls > 0 && status.words == submission.inherited_reason;
  if (allocation.hopeless_polls >= hopeless_polls_to_reject || has_lasted)
    submissions_.end_jobs(submission,
                          reject({&allocation}, {FailureCause::Kind::can_never_start, status.words}));
}

void Monitor::judge(Allocation& allocation, Instant now) {
  const LiveSubmission& submission = allocation.submission;
  const auto claim = ports_.own_spool().try_void(allocation.worker.key);
  const ExitEvidence evidence =
      submission.venue == Venue::scheduler && is_held_by_another(claim, allocation.exit().job_id)
          ? ExitEvidence{allocation.exit().noticed}
          : allocation.exit();
  Duration patience = file_wait_;
  if (claim && evidence.outcome == Outcome::node_failure) {
    // The scheduler may have lost touch with a node that still works. Its job must stop before the retry
    // writes.
    submissions_.order(allocation, protocol::Order::Kind::revoke);
    patience = std::max(
        patience, protocol::time_to_obey_revocation(Duration(ports_.wall_clock() - submission.submitted_at)));
  }
  ExitFacts facts{.was_claimed = claim.has_value(),
                  .has_waited = now - evidence.noticed >= patience || allocation.attempts().empty(),
                  .log = ports_.spool.log_tail(allocation.job())};
  facts.log_blames_memory = ports_.executor(submission.venue).blames_memory(facts.log);
  const std::set<int> running = running_in(allocation);
  if (const LiveAttempt* first = running.empty() ? nullptr : allocation.find(*running.begin())) {
    const auto& limit = first->attempt.request.time;
    facts.interruption = first->interruption ? &*first->interruption : nullptr;
    facts.ran_to_its_limit = limit && first->attempt.measurement.wall >= *limit - Duration(5);
  }
  const auto verdict = classify_exit(evidence, facts);
  if (!verdict) return;
  if (verdict->outcome == Outcome::cancelled && is_fresh_run_ && submission.is_adopted() &&
      !allocation.was_seen_alive) {
    for (const int member : allocation.members()) allocation.find(member)->attempt.counts = false;
  }
  if (allocation.worker.ended_at == 0) allocation.worker.ended_at = evidence.ended_at;
  claim ? judge_killed(allocation, *verdict, running) : judge_unclaimed(allocation, *verdict);
}

void Monitor::judge_unclaimed(Allocation& allocation, const Verdict& verdict) {
  const LiveSubmission& submission = allocation.submission;
  const bool was_killed = verdict.outcome == Outcome::preempted || verdict.outcome == Outcome::node_failure;
  // A job with a task has that task's retries to bound it.
  if (verdict.cause.kind == FailureCause::Kind::no_start || (allocation.attempts().empty() && !was_killed))
    events_.starts.push_back({submission.origin, describe(verdict.cause)});
  if (verdict.outcome == Outcome::cancelled) return recorder_.close(allocation, verdict);
  // A worker on this machine may die with its controller. A job that exits 0 was voided, by a controller that
  // died before it could commit that.
  const bool is_blameless = submission.is_adopted() &&
                            (submission.venue == Venue::machine || allocation.exit().outcome == Outcome::ok);
  if (!is_blameless && !allocation.attempts().empty())
    recorder_.conclude(allocation, allocation.attempts().begin()->first, verdict);
  recorder_.close(allocation);
}

void Monitor::judge_killed(Allocation& allocation, const Verdict& verdict, const std::set<int>& running) {
  // A node can die unnoticed, and its worker may have got further than its reports say.
  std::set<int> silent;
  for (const auto& [member, live] : allocation.attempts()) {
    if (!live.interruption && !live.attempt.has_reported()) silent.insert(member);
  }
  const bool was_watched = !allocation.submission.is_adopted() || allocation.was_seen_alive;
  recorder_.went_silent(allocation, silent, was_watched ? running : std::set<int>());
  const bool ends_all = verdict.outcome == Outcome::cancelled && !allocation.submission.is_parallel;
  for (const int member : allocation.members()) {
    Attempt& attempt = allocation.find(member)->attempt;
    // A job that was killed outright could not say how long the task ran.
    if (auto& measured = attempt.measurement; measured.started_at > 0 && measured.wall == Duration(0))
      measured.wall = Duration(std::max(0.0, allocation.worker.ended_at - measured.started_at));
    if (attempt.cancel_requested || ends_all || running.contains(member))
      recorder_.conclude(allocation, member, attempt.cancel_requested ? cancelled_verdict : verdict);
  }
  recorder_.close(allocation);
}

}  // namespace stint::controller
