// What became of jobs that could not report: killed, cancelled, never started, or on a dead node.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "file_records.hpp"
#include "stint/base/text.hpp"
#include "stint/controller/tracker.hpp"

namespace stint::controller {
namespace {

using protocol::JobKey;
using protocol::Sighting;

constexpr int hopeless_polls_to_reject = 3;

bool is_proven_kill(std::optional<Outcome> outcome) {
  return outcome == Outcome::timeout || outcome == Outcome::cancelled || outcome == Outcome::preempted ||
         outcome == Outcome::out_of_memory;
}

std::string cause_of(Outcome outcome, const std::string& words) {
  const std::string quoted = words.empty() ? "" : fmt::format(" ({})", printable(words));
  switch (outcome) {
    case Outcome::out_of_memory: return "it ran out of memory";
    case Outcome::timeout: return "it ran out of time";
    case Outcome::node_failure: return "its node failed" + quoted;
    case Outcome::preempted: return "it was preempted";
    case Outcome::cancelled: return "its job was cancelled" + quoted;
    case Outcome::ok:
    case Outcome::error:
    case Outcome::rejected:
    case Outcome::lost: break;
  }
  return "its job ended without a report" + quoted;
}

/// One sbatch call can make two jobs, and only the fate of the one with the claim bears on the attempt.
bool is_held_by_another(const std::optional<protocol::Claim>& claim, std::string_view job_id) {
  return claim && !claim->job_id.empty() && !job_id.empty() && split(claim->job_id, '_').front() != job_id;
}

std::string last_line(std::string_view text) {
  text = trim(text);
  return printable(text.substr(text.rfind('\n') + 1));
}

}  // namespace

void Tracker::receive(const protocol::QueueView& view, bool is_local, Instant now) {
  news_.has_polled |= !is_local;
  std::map<JobKey, const Sighting*> sightings;
  for (const Sighting& sighting : view.jobs) {
    const bool is_alive = sighting.phase != Sighting::Phase::ended;
    const Sighting*& best = sightings[sighting.job];
    if (best == nullptr || is_alive ||
        (best->phase == Sighting::Phase::ended &&
         is_held_by_another(ports_.spool.claim_of(best->job), best->job_id)))
      best = &sighting;
    if (is_alive && !flights_.contains(sighting.job.token) && strays_.erase(sighting.job.token) > 0) {
      unsent_cancellations_.at(is_local ? 1 : 0)
          .push_back({sighting.job.token, sighting.job_id, view.cluster});
    }
  }
  for (auto& [token, flight] : flights_) {
    if (flight.batch.is_local != is_local || flight.batch.cluster != view.cluster || !flight.answered_at)
      continue;
    flight.has_presumed_job = false;
    const std::string reason_before = std::exchange(flight.batch.pending_reason, {});
    for (const int element : elements_of(flight)) {
      const auto found = sightings.find(flight.batch.host.value_or(JobKey{token, element}));
      if (found != sightings.end()) {
        learn_job_id(flight, found->second->job_id);
        consider(flight, element, *found->second, now);
      } else if (view.not_before >= *flight.answered_at && !flight.doubted_until) {
        depart(flight, element, {now});
      }
    }
    if (flight.batch.pending_reason != reason_before) ports_.journal.put_batch(flight.batch);
  }
}

void Tracker::depart(Flight& flight, int element, Departure departure) {
  std::optional<Departure>& known = flight.jobs.at(element).departure;
  if (known && (known->outcome || !departure.outcome)) return;
  known = std::move(departure);
  departed_.insert({flight.batch.token, element});
}

void Tracker::consider(Flight& flight, int element, const Sighting& sighting, Instant now) {
  if (sighting.phase == Sighting::Phase::ended) {
    return depart(flight, element,
                  {now, sighting.outcome, sighting.words, sighting.job_id, sighting.reports_visible,
                   sighting.ended_at});
  }
  Job& job = flight.jobs.at(element);
  job.was_seen_alive = true;
  job.departure.reset();
  departed_.erase({flight.batch.token, element});
  job.hopeless_polls = sighting.phase == Sighting::Phase::hopeless ? job.hopeless_polls + 1 : 0;
  flight.has_presumed_job |= sighting.is_presumed;
  if (sighting.phase == Sighting::Phase::running) return;

  // Elements are considered in order, and the first that pends has the reason that holds up the rest.
  if (flight.batch.pending_reason.empty()) flight.batch.pending_reason = sighting.words;
  if (sighting.phase != Sighting::Phase::pending && flight.warned_of.insert(sighting.words).second) {
    news_.notices.push_back(fmt::format("job {} of step `{}` {}: {}", flight.batch.job_id, flight.batch.step,
                                        sighting.phase == Sighting::Phase::held ? "is held" : "cannot start",
                                        printable(sighting.words)));
  }
  // Under cron, no one controller polls that often.
  const bool has_lasted = job.hopeless_polls > 0 && sighting.words == flight.inherited_reason;
  if (job.hopeless_polls < hopeless_polls_to_reject && !has_lasted) return;
  const std::string cause = fmt::format("Slurm can never start it ({})", printable(sighting.words));
  send_cancellation(flight, void_jobs(flight, {element}, [&](int voided) {
                      end_all(flight, voided, Outcome::rejected, cause);
                    }));
}

void Tracker::end_all(Flight& flight, int element, Outcome outcome, const std::string& cause) {
  while (flight.jobs.contains(element))
    conclude(flight.batch, remove_first(flight, element), outcome, cause, nullptr);
}

void Tracker::judge(JobKey key, Instant now) {
  auto [flight, job] = find(key);
  if (job == nullptr) return;
  const auto claim = ports_.spool.try_void(key);
  Departure departure = *job->departure;
  if (is_held_by_another(claim, departure.job_id)) departure = {departure.noticed};
  Duration patience = options_.file_wait;
  if (claim && departure.outcome == Outcome::node_failure) {
    // Slurm may have lost touch with a node that still works. Its job must stop before the retry writes.
    ports_.spool.revoke(key);
    const double age = ports_.wall_clock() - flight->batch.submitted_at;
    patience = std::max(patience, protocol::time_to_obey_revocation(Duration(age)));
  }
  const bool has_waited = now - departure.noticed >= patience;
  const std::string log = ports_.spool.log_tail(flight->batch.host.value_or(key));
  const bool lacked_memory =
      !is_proven_kill(departure.outcome) && ports_.executor(flight->batch.is_local).blames_memory(log);
  std::optional<Outcome> outcome = lacked_memory ? Outcome::out_of_memory : departure.outcome;
  if (outcome == Outcome::cancelled && options_.is_fresh_run && !flight->submission && !job->was_seen_alive) {
    for (Member& member : job->members) member.attempt.counts = false;
  }
  if (!claim) return judge_unstarted(*flight, key.element, outcome, log);

  if (job->members.front().attempt.shares_job) {
    for (const protocol::Report& report : ports_.spool.progress_of(key)) {
      std::visit([&](const auto& noted) { receive(noted, now); }, report);
    }
    if (job = find(key).second; job == nullptr) return;
  }
  const Member& current = job->members.front();
  const auto& limit = current.attempt.request.time;
  if (!outcome && limit && current.attempt.measurement.wall >= *limit - Duration(5))
    outcome = Outcome::timeout;
  // A job that has said that it was interrupted will say no more, so there is no record to wait for.
  const bool is_certain =
      is_proven_kill(outcome) || departure.reports_visible || (outcome && current.interruption);
  if (!is_certain && !has_waited) return;
  if (outcome == Outcome::error && current.interruption && current.interruption->may_be_own_failure)
    return judge_killed(*flight, key.element, Outcome::error, std::string(current.interruption->cause));
  if (!outcome || outcome == Outcome::ok || outcome == Outcome::error) outcome = Outcome::lost;
  judge_killed(*flight, key.element, *outcome, cause_of(*outcome, departure.words));
}

void Tracker::judge_unstarted(Flight& flight, int element, std::optional<Outcome> outcome,
                              const std::string& log) {
  const std::string words = flight.jobs.at(element).departure->words;
  if (outcome == Outcome::cancelled) return end_all(flight, element, *outcome, cause_of(*outcome, words));
  // A lingering job may end just as it is handed a task, and a local one may die with its controller.
  // One that exits 0 was voided, by a controller that died before it could commit that.
  const bool is_adopted = !flight.submission;
  const bool is_blameless =
      flight.batch.host || (is_adopted && (flight.batch.is_local || outcome == Outcome::ok));
  if (!is_blameless) {
    const bool exited = outcome == Outcome::ok || outcome == Outcome::error;
    const std::string said =
        log.empty() ? fmt::format("{}, with no log; do the nodes see the state folder?", printable(words))
                    : last_line(log);
    conclude(flight.batch, remove_first(flight, element),
             exited ? Outcome::lost : outcome.value_or(Outcome::lost),
             exited ? "its job ended before it could start the task: " + said
                    : cause_of(outcome.value_or(Outcome::lost), words),
             nullptr);
    news_.changes.back().failed_to_launch = exited;
  }
  while (flight.jobs.contains(element)) give_back(remove_first(flight, element));
}

void Tracker::judge_killed(Flight& flight, int element, Outcome outcome, const std::string& cause) {
  const std::vector<protocol::TaskSpec> specs = ports_.spool.members_of({flight.batch.token, element});
  const double ended_at = flight.jobs.at(element).departure->ended_at;
  const bool was_watched = flight.submission || flight.jobs.at(element).was_seen_alive;
  // A node can die unnoticed, and its job then ends at its time limit, or when it is cancelled.
  const bool has_said_nothing = !flight.jobs.at(element).members.front().interruption;
  const bool node_may_be_dead = outcome == Outcome::lost || outcome == Outcome::node_failure ||
                                (has_said_nothing && outcome != Outcome::out_of_memory);
  for (bool is_first = true; flight.jobs.contains(element); is_first = false) {
    Member member = remove_first(flight, element);
    Attempt& attempt = member.attempt;
    // A job that was killed outright could not say how long the task ran.
    if (auto& measured = attempt.measurement; measured.started_at > 0 && measured.wall == Duration(0))
      measured.wall = Duration(std::max(0.0, ended_at - measured.started_at));
    // A dead node may have got further than its notes say, so whatever is at these paths may be ours.
    const auto position = static_cast<std::size_t>(attempt.member);
    const bool may_have_run = is_first || node_may_be_dead;
    if (may_have_run && !member.interruption && !attempt.has_reported() && position < specs.size())
      FileRecords(ports_, options_.folder, attempt, news_.notices)
          .take_in_silence(specs[position], was_watched);
    if (may_have_run) ports_.journal.invalidate(attempt.task, graph::Invalidation::attempt_unfinished);
    if (!is_first && outcome != Outcome::cancelled && !attempt.cancel_requested) {
      give_back(std::move(member));
      continue;
    }
    const bool was_silent = !member.interruption;
    const bool was_asked = attempt.cancel_requested;
    conclude(flight.batch, std::move(member), was_asked ? Outcome::cancelled : outcome,
             was_asked ? "it was cancelled" : cause, nullptr);
    const Attempt& ended = news_.changes.back().attempt;
    if (was_silent) written_off_[ended.task] = {flight.batch, ended};
  }
}

void Tracker::resolve_doubt(Flight& flight) {
  for (const int element : elements_of(flight)) {
    if (const auto claim = ports_.spool.claim_of({flight.batch.token, element}))
      return learn_job_id(flight, claim->job_id);
  }
  recall(flight, elements_of(flight), false);
  flight.doubted_until.reset();
  if (flight.jobs.empty()) strays_.insert(flight.batch.token);
}

}  // namespace stint::controller
