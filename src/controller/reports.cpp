// What jobs say of themselves. A job's own record outranks anything that the scheduler says.
#include <fmt/core.h>

#include <algorithm>

#include "file_records.hpp"
#include "stint/controller/tracker.hpp"

namespace stint::controller {
namespace {

using protocol::Ended;

template <class Members>
auto position_of(Members& members, int member) {
  const auto found = std::find_if(members.begin(), members.end(),
                                  [&](const auto& other) { return other.attempt.member >= member; });
  return found != members.end() && found->attempt.member == member ? found : members.end();
}

Outcome outcome_of(Ended::Kind kind) {
  if (kind == Ended::Kind::ok) return Outcome::ok;
  if (kind == Ended::Kind::out_of_memory) return Outcome::out_of_memory;
  return kind == Ended::Kind::timeout ? Outcome::timeout : Outcome::error;
}

}  // namespace

void Tracker::receive(const protocol::Started& report, Instant now) {
  const auto [flight, job] = find(report.job);
  if (job == nullptr) return;
  learn_job_id(*flight, report.job_id);
  const auto position = position_of(job->members, report.member);
  if (position == job->members.end()) return;
  job->running_since = now;
  Member& member = *position;
  member.attempt.job_id = report.job_id;
  member.attempt.host = report.host;
  member.attempt.log_begin = report.log_begin;
  member.attempt.measurement.started_at = report.started_at;
  FileRecords(ports_, options_.folder, member.attempt, news_.notices).take_in(report.moved);
  ports_.journal.update_attempt(member.attempt);
  news_.changes.push_back({Change::Kind::running, member.attempt, member.task});
}

void Tracker::receive(const Ended& report, Instant now) {
  const auto [flight, job] = find(report.job);
  if (job == nullptr) return receive_late(report);
  const auto position = position_of(job->members, report.member);
  if (position == job->members.end()) return;
  learn_job_id(*flight, report.job_id);
  job->running_since.reset();
  Member& member = *position;
  if (member.attempt.cancel_requested &&
      (report.kind == Ended::Kind::interrupted || report.kind == Ended::Kind::not_started)) {
    return conclude(flight->batch, remove(*flight, report.job.element, position), Outcome::cancelled,
                    "it was cancelled", &report);
  }
  if (report.kind == Ended::Kind::interrupted) {
    // Only the scheduler knows why. The letter will be gone by then, so what it says is kept now.
    member.interruption = report;
    take_in(member.attempt, report);
    return ports_.journal.update_attempt(member.attempt);
  }
  if (report.kind == Ended::Kind::not_started) {
    // Behind an interrupted member it waits for the verdict, since scancel is meant for the whole pack.
    if (!job->members.front().interruption) return give_back(remove(*flight, report.job.element, position));
    member.interruption = report;
    return;
  }

  if (report.awaits_next && flight->submission && !member.attempt.cancel_requested)
    note_lingerer(*flight, report, now);
  conclude(flight->batch, remove(*flight, report.job.element, position), outcome_of(report.kind),
           report.cause, &report);
}

void Tracker::note_lingerer(const Flight& flight, const Ended& report, Instant now) {
  Lingerer lingerer{report.job, flight.batch, flight.submission->request, flight.expires_at, now + linger};
  if (!lingerer.batch.host) {
    lingerer.batch.host = report.job;
    lingerer.batch.host_jobs = flight.batch.jobs;
    // The report may have been some time on its way.
    if (lingerer.request.time)
      lingerer.expires_at = now + *lingerer.request.time - report.measurement.wall - linger;
  }
  lingerer.holds_up_others = std::any_of(flight.jobs.begin(), flight.jobs.end(), [&](const auto& other) {
    return other.first != report.job.element && !other.second.running_since;
  });
  lingerers_.push_back(std::move(lingerer));
}

void Tracker::receive_late(const Ended& report) {
  if (report.kind != Ended::Kind::ok) return;
  const auto entry = std::find_if(written_off_.begin(), written_off_.end(), [&](const auto& other) {
    return other.second.second.job == report.job && other.second.second.member == report.member;
  });
  if (entry == written_off_.end()) return;  // A repeat.
  auto [batch, attempt] = std::move(entry->second);
  written_off_.erase(entry);

  const auto is_successor = [&task = attempt.task](const Member& member) {
    return member.attempt.task == task;
  };
  for (auto& other : flights_) {
    for (const int element : elements_of(other.second)) {
      const auto& members = other.second.jobs.at(element).members;
      if (std::none_of(members.begin(), members.end(), is_successor)) continue;
      recall(other.second, {element}, true);
      if (!other.second.jobs.contains(element)) continue;
      return news_.notices.push_back(
          fmt::format("`{}` reported success late, after its next attempt had started", attempt.task));
    }
  }
  conclude(batch, {std::move(attempt)}, Outcome::ok, "", &report);
  news_.changes.back().kind = Change::Kind::succeeded_late;
}

void Tracker::take_in(Attempt& attempt, const Ended& report) {
  attempt.exit_status = report.exit_status;
  attempt.job_id = report.job_id;
  attempt.host = report.host;
  attempt.measurement = report.measurement;
  attempt.log_begin = report.log_begin;
  attempt.log_end = report.log_end;
  FileRecords(ports_, options_.folder, attempt, news_.notices).take_in(report);
}

void Tracker::conclude(const Batch& batch, Member member, Outcome outcome, std::string cause,
                       const Ended* report) {
  Attempt& attempt = member.attempt;
  attempt.outcome = outcome;
  attempt.cause = std::move(cause);
  if (report != nullptr) take_in(attempt, *report);
  ports_.journal.update_attempt(attempt);
  written_off_.erase(attempt.task);

  Change change{.kind = Change::Kind::ended, .task = member.task};
  if (outcome == Outcome::ok) {
    const auto before = attempt.is_remake ? ports_.journal.completion(attempt.task) : std::nullopt;
    change.version = before ? before->version : Hasher().add(batch.token.bits).add(attempt.task).digest();
    for (const protocol::MadeFile& file : report->outputs) change.outputs.push_back({file.path, file.stamp});
    ports_.journal.complete(attempt.task, {attempt.fingerprint, change.version, marks_of(report->outputs)},
                            before ? ports_.journal.result(attempt.task) : report->result);
  } else if (attempt.measurement.started_at > 0 ||
             (report != nullptr && report->kind != Ended::Kind::not_started)) {
    ports_.journal.invalidate(attempt.task, graph::Invalidation::attempt_failed);
  }
  observe(batch, attempt);
  change.attempt = std::move(attempt);
  news_.changes.push_back(std::move(change));
}

void Tracker::observe(const Batch& batch, const Attempt& attempt) {
  const double seconds = attempt.measurement.wall.count();
  const auto add = [&](sizing::Resource resource, double amount) {
    const bool is_memory = resource == sizing::Resource::memory;
    const sizing::Observation observation{is_memory ? attempt.mem_features : attempt.time_features, amount,
                                          attempt.outcome != Outcome::ok, seconds, batch.script};
    ports_.journal.observe(batch.step, resource, observation);
    news_.observations.push_back({batch.step, resource, observation});
  };
  if (attempt.outcome == Outcome::ok) {
    if (attempt.measurement.peak_bytes)
      add(sizing::Resource::memory, static_cast<double>(*attempt.measurement.peak_bytes));
    if (!attempt.is_resumed) add(sizing::Resource::time, seconds);
  } else if (attempt.outcome == Outcome::out_of_memory && attempt.request.mem) {
    add(sizing::Resource::memory, attempt.request.mem->bytes());
  } else if (attempt.outcome == Outcome::timeout && attempt.request.time) {
    add(sizing::Resource::time, Duration(*attempt.request.time).count());
  }
}

}  // namespace stint::controller
