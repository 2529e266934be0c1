// Getting attempts into flight, and the bookkeeping that the tracker's other files share.
#include "stint/controller/tracker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "stint/base/overloaded.hpp"

namespace stint::controller {
namespace {

using protocol::JobKey;
using protocol::Reply;

constexpr Duration refresh_interval{3};
constexpr Duration first_doubt{3};
constexpr Duration longest_doubt{300};

protocol::Manifest manifest_of(Tracker::Launch& launch) {
  protocol::Manifest manifest{launch.batch.token, launch.settings};
  for (auto& job : launch.jobs) {
    auto& specs = manifest.jobs.emplace_back();
    for (auto& member : job) specs.push_back(std::move(member.second));
  }
  return manifest;
}

}  // namespace

void Tracker::adopt(Instant now) {
  for (auto& [batch, attempts] : ports_.journal.open_batches()) {
    Flight& flight = flights_[batch.token];
    flight = {.batch = std::move(batch), .answered_at = now};
    flight.inherited_reason = flight.batch.pending_reason;
    // The last controller's sbatch may have outlived it.
    if (flight.batch.job_id.empty()) flight.doubted_until = now + first_doubt;
    for (Attempt& attempt : attempts) {
      const bool is_running = attempt.measurement.started_at > 0;
      news_.changes.push_back({is_running ? Change::Kind::running : Change::Kind::queued, attempt});
      Job& job = flight.jobs[attempt.job.element];
      if (is_running) job.running_since = now;
      job.members.push_back({std::move(attempt)});
      ++attempts_in_flight_;
    }
    charge(flight, +1);
    if (flight.jobs.empty()) emptied_.push_back(flight.batch.token);
  }
  for (const protocol::Token token : ports_.spool.open_tokens()) {
    if (!flights_.contains(token)) ports_.spool.close(token);
  }
  watch_is_stale_ = poll_is_urgent_ = !flights_.empty();
  refreshed_at_ = now - refresh_interval;
  stop([](const Flight&, const Member& member) { return member.attempt.cancel_requested; },
       !options_.is_fresh_run, now);
}

void Tracker::listen(Instant now, bool read_inbox) {
  update_watch(now);
  for (const bool is_local : {false, true}) {
    protocol::Executor& executor = ports_.executor(is_local);
    for (const protocol::ExecutorEvent& event : executor.advance(now)) {
      std::visit(Overloaded{[&](const Reply& reply) { receive(reply, now); },
                            [&](const protocol::QueueView& view) { receive(view, is_local, now); },
                            [&](const protocol::Notice& notice) { news_.notices.push_back(notice.text); },
                            [&](const protocol::Cancelled& answer) {
                              --cancellations_awaited_;
                              news_.cancellations.push_back(answer);
                            }},
                 event);
    }
    if (const protocol::CallCounts calls = executor.take_call_counts(); !calls.empty())
      ports_.journal.add_calls(calls);
  }

  // No job is judged on a listing that is older than the news of its end.
  const bool is_news = std::any_of(departed_.begin(), departed_.end(),
                                   [&](JobKey key) { return find(key).second->departure->noticed == now; });
  const bool refresh =
      is_news || (now - refreshed_at_ >= refresh_interval && (read_inbox || !departed_.empty()));
  if (refresh) refreshed_at_ = now;
  if (read_inbox || refresh) {
    for (const protocol::Message& message : ports_.spool.collect(refresh)) {
      std::visit(
          Overloaded{
              [&](const protocol::Started& report) { receive(report, now); },
              [&](const protocol::Ended& report) { receive(report, now); },
              [&](const protocol::CancelRequest& request) { news_.cancel_requests.push_back(request); },
              [&](const protocol::LimitRequest& request) { news_.limit_requests.push_back(request); }},
          message);
      has_letters_ = true;
    }
  }
  if (refresh) {
    for (const JobKey key : std::vector(departed_.begin(), departed_.end())) judge(key, now);
  }
  for (auto& entry : flights_) {
    if (entry.second.doubted_until && now >= *entry.second.doubted_until) resolve_doubt(entry.second);
  }
  std::erase_if(lingerers_, [now](const Lingerer& lingerer) { return now >= lingerer.gives_up_at; });
}

Tracker::News Tracker::take_news() { return std::exchange(news_, {}); }

bool Tracker::needs_commit() const {
  return has_letters_ || !emptied_.empty() || has_unsent_cancellations() || ports_.journal.has_changes();
}

void Tracker::commit(Instant now) {
  // One that sbatch has not answered yet stays, so that its jobs can be cancelled once they have an id.
  const auto is_answered = [&](protocol::Token token) { return flights_.at(token).answered_at.has_value(); };
  const auto unanswered = std::partition(emptied_.begin(), emptied_.end(), is_answered);
  const std::vector<protocol::Token> closing(emptied_.begin(), unanswered);
  emptied_.erase(emptied_.begin(), unanswered);
  for (const protocol::Token token : closing) ports_.journal.close_batch(token);
  ports_.journal.commit();
  // Were a job that we took back cancelled any sooner, the next controller could take that for the user's
  // wish.
  flush_cancellations(now);

  // A request is acknowledged only once it has been acted on.
  if (news_.cancel_requests.empty() && news_.limit_requests.empty() && std::exchange(has_letters_, false))
    ports_.spool.acknowledge();
  for (const protocol::Token token : closing) {
    ports_.spool.close(token);
    flights_.erase(token);
  }
  update_watch(now);
}

Tracker::Flight& Tracker::enlist(Launch& launch, Instant now) {
  const protocol::Token token{ports_.random()};
  launch.batch.token = launch.submission.token = token;
  launch.batch.jobs = launch.submission.jobs = static_cast<int>(launch.jobs.size());
  launch.batch.submitted_at = ports_.wall_clock();
  ports_.journal.put_batch(launch.batch);

  Flight& flight = flights_[token] = {.batch = launch.batch, .submission = launch.submission};
  for (int element = 0; element < launch.batch.jobs; ++element) {
    std::list<Member>& members = flight.jobs[element].members;
    for (auto& entry : launch.jobs[static_cast<std::size_t>(element)]) {
      Attempt& attempt = entry.first.attempt;
      attempt.job = {token, element};
      attempt.member = static_cast<int>(members.size());
      ports_.journal.add_attempt(attempt);
      members.push_back(std::move(entry.first));
      ++attempts_in_flight_;
    }
  }
  charge(flight, +1);
  // Commit first, because sbatch can time out, or we can be killed, after the job already exists.
  commit(now);
  ports_.spool.open(manifest_of(launch));
  return flight;
}

void Tracker::launch(Launch launch, Instant now) {
  protocol::Executor& executor = ports_.executor(launch.batch.is_local);
  launch.batch.cluster = executor.cluster_for(launch.submission.request);
  enlist(launch, now);
  executor.submit(launch.submission, now);
}

void Tracker::hand_over(const Lingerer& lingerer, Launch launch, Instant now) {
  const Lingerer taken = lingerer;
  std::erase_if(lingerers_, [&](const Lingerer& other) { return other.key == taken.key; });
  launch.batch.host = taken.batch.host;
  launch.batch.host_jobs = taken.batch.host_jobs;
  launch.batch.job_id = taken.batch.job_id;
  launch.batch.cluster = taken.batch.cluster;
  Flight& flight = enlist(launch, now);
  flight.expires_at = taken.expires_at;
  flight.answered_at = now;
  watch_is_stale_ = true;
  if (!ports_.spool.hand_over(taken.key, flight.batch.token)) recall(flight, {0}, false);
}

void Tracker::dismiss(const Lingerer& lingerer) {
  const JobKey key = lingerer.key;
  ports_.spool.hand_over(key, std::nullopt);
  std::erase_if(lingerers_, [key](const Lingerer& other) { return other.key == key; });
}

void Tracker::receive(const Reply& reply, Instant now) {
  Flight& flight = flights_.at(reply.token);
  flight.answered_at = now;
  watch_is_stale_ = true;
  switch (reply.kind) {
    case Reply::Kind::accepted:
      doubts_in_a_row_ = 0;
      flight.batch.cluster = reply.cluster;
      flight.batch.job_id = reply.job_id;
      ports_.journal.put_batch(flight.batch);
      news_.accepted.emplace_back(flight.batch, *flight.submission);
      break;
    case Reply::Kind::ambiguous:
      flight.batch.cluster = reply.cluster;
      ports_.journal.put_batch(flight.batch);
      if (flight.batch.job_id.empty()) {
        flight.doubted_until =
            now + std::min(longest_doubt, first_doubt * std::exp2(std::min(doubts_in_a_row_++, 10)));
      }
      news_.notices.push_back(
          fmt::format("sbatch gave no clear answer ({}); finding out whether the job exists", reply.words));
      break;
    case Reply::Kind::over_limit: news_.refused_at = usage("jobs"); [[fallthrough]];
    case Reply::Kind::deferred:
      news_.notices.push_back(fmt::format("Slurm did not take the job ({}); trying again soon", reply.words));
      recall(flight, elements_of(flight), false);
      break;
    case Reply::Kind::rejected: {
      const std::string cause =
          fmt::format("{} refused it: {}{}{}", flight.batch.is_local ? "this machine" : "Slurm", reply.words,
                      reply.hint.empty() ? "" : "; ", reply.hint);
      void_jobs(flight, elements_of(flight),
                [&](int element) { end_all(flight, element, Outcome::rejected, cause); });
      break;
    }
  }
  if (reply.kind == Reply::Kind::accepted || reply.kind == Reply::Kind::ambiguous) {
    if (!flight.cancel_once_answered.empty())
      send_cancellation(flight, std::move(flight.cancel_once_answered));
  }
}

std::vector<int> Tracker::elements_of(const Flight& flight) {
  std::vector<int> elements;
  for (const auto& entry : flight.jobs) elements.push_back(entry.first);
  return elements;
}

Tracker::Where Tracker::find(JobKey key) {
  const auto flight = flights_.find(key.token);
  if (flight == flights_.end()) return {};
  const auto job = flight->second.jobs.find(key.element);
  return {&flight->second, job == flight->second.jobs.end() ? nullptr : &job->second};
}

void Tracker::charge(const Flight& flight, int sign) {
  const auto unfinished = static_cast<std::int64_t>(flight.jobs.size());
  const std::int64_t share =
      flight.batch.throttle > 0 ? std::min<std::int64_t>(flight.batch.throttle, unfinished) : unfinished;
  for (const auto& [limit, amount] : flight.batch.demand)
    usage_[limit] += sign * amount * (limit == "jobs" ? unfinished : share);
  usage_[jobs_limit_of(flight.batch.step)] += sign * unfinished;
}

std::int64_t Tracker::usage(std::string_view limit) const {
  const auto found = usage_.find(limit);
  std::int64_t total = found == usage_.end() ? 0 : found->second;
  if (!workflow::is_built_in_limit(limit)) return total;
  for (const Lingerer& lingerer : lingerers_) total += amount_in(lingerer.batch.demand, limit);
  return total;
}

Tracker::Member Tracker::remove(Flight& flight, int element, std::list<Member>::iterator position) {
  auto& members = flight.jobs.at(element).members;
  Member member = std::move(*position);
  members.erase(position);
  --attempts_in_flight_;
  if (!members.empty()) return member;
  charge(flight, -1);
  flight.jobs.erase(element);
  charge(flight, +1);
  departed_.erase({flight.batch.token, element});
  watch_is_stale_ = true;
  if (flight.jobs.empty()) emptied_.push_back(flight.batch.token);
  return member;
}

void Tracker::give_back(Member member) {
  ports_.journal.drop_attempt(member.attempt);
  news_.changes.push_back({Change::Kind::returned, std::move(member.attempt), member.task});
}

void Tracker::learn_job_id(Flight& flight, std::string_view job_id) {
  if (!flight.batch.job_id.empty() || (job_id.empty() && !flight.batch.is_local)) return;
  flight.batch.job_id = flight.batch.is_local ? "local" : job_id.substr(0, job_id.find('_'));
  if (std::exchange(flight.doubted_until, std::nullopt)) doubts_in_a_row_ = 0;
  ports_.journal.put_batch(flight.batch);
  watch_is_stale_ = true;
}

void Tracker::update_watch(Instant now) {
  if (!std::exchange(watch_is_stale_, false)) return;
  for (const bool is_local : {false, true}) {
    std::map<protocol::Token, protocol::Watch> watches;
    for (const auto& [token, flight] : flights_) {
      const Batch& batch = flight.batch;
      if (batch.is_local != is_local || flight.jobs.empty() || !flight.answered_at) continue;
      const protocol::Token known_as = batch.host ? batch.host->token : token;
      protocol::Watch& watch =
          watches
              .try_emplace(known_as, protocol::Watch{known_as,
                                                     batch.job_id,
                                                     batch.cluster,
                                                     batch.host ? batch.host_jobs : batch.jobs,
                                                     {},
                                                     batch.submitted_at})
              .first->second;
      watch.submitted_at = std::min(watch.submitted_at, batch.submitted_at);
      for (const auto& job : flight.jobs)
        watch.unfinished.push_back(batch.host ? batch.host->element : job.first);
    }
    std::vector<protocol::Watch> list;
    for (auto& entry : watches) {
      std::sort(entry.second.unfinished.begin(), entry.second.unfinished.end());
      list.push_back(std::move(entry.second));
    }
    ports_.executor(is_local).watch(std::move(list), poll_is_urgent_, now);
  }
  poll_is_urgent_ = false;
}

bool Tracker::is_empty() const {
  return !awaits_answer() && std::all_of(flights_.begin(), flights_.end(),
                                         [](const auto& entry) { return entry.second.jobs.empty(); });
}

bool Tracker::awaits_answer() const {
  return cancellations_awaited_ > 0 || has_unsent_cancellations() ||
         std::any_of(flights_.begin(), flights_.end(),
                     [](const auto& entry) { return !entry.second.answered_at; });
}

bool Tracker::is_deciding() const {
  return !departed_.empty() || awaits_answer() ||
         std::any_of(flights_.begin(), flights_.end(), [](const auto& entry) {
           return entry.second.doubted_until || entry.second.has_presumed_job;
         });
}

Duration Tracker::longest_running(std::string_view step, Instant now) const {
  Duration longest{0};
  for (const auto& entry : flights_) {
    if (entry.second.batch.step != step) continue;
    for (const auto& job : entry.second.jobs)
      longest = std::max(longest, now - job.second.running_since.value_or(now));
  }
  return longest;
}

std::vector<const Batch*> Tracker::batches() const {
  std::vector<const Batch*> all;
  for (const auto& entry : flights_) {
    if (!entry.second.jobs.empty()) all.push_back(&entry.second.batch);
  }
  return all;
}

}  // namespace stint::controller
