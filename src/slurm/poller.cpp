#include "poller.hpp"

namespace stint::slurm {
namespace {

using protocol::Sighting;
using Phase = Sighting::Phase;

/// A submission that is not watched within this time never will be.
constexpr Duration watch_delay{600};

Sighting as_element(Sighting sighting, int element) {
  sighting.job.element = element;
  return sighting;
}

/// Once all of an array's pending elements are cancelled one by one, Slurm lists it with no index.
bool stands_for_rest(const JobRow& row, const protocol::Watch& watch) {
  return !row.is_element && watch.jobs > 1 && row.sighting.phase == Phase::ended;
}

}  // namespace

Poller::Poller(Context& context, const SiteFacts& facts, std::string cluster)
    : context_(context),
      facts_(facts),
      cluster_(std::move(cluster)),
      turns_(context, cluster_),
      accounting_(context, cluster_) {}

void Poller::watch(std::vector<protocol::Watch> submissions, bool urgent) {
  const Instant now = context_.now();
  if (urgent) {
    turns_.abstain_until(now);
  } else if (watched_.empty() && !submissions.empty() && !searching_) {
    turns_.abstain_until(now + context_.options().queue_check_interval);
  }
  std::map<protocol::Token, Watched> kept;
  for (protocol::Watch& watch : submissions) {
    Watched& watched = kept[watch.token];
    const auto old = watched_.find(watch.token);
    if (old != watched_.end() && old->second.watch.job_id == watch.job_id) {
      watched = std::move(old->second);
    } else {
      watched.id_known_at = now;
    }
    if (const auto submission = submitted_at_.extract(watch.token)) {
      watched.unpurged_until = submission.mapped() + facts_.ended_jobs_stay;
    }
    watched.watch = std::move(watch);
  }
  watched_ = std::move(kept);
}

void Poller::submitted(protocol::Token token, Instant time) {
  std::erase_if(submitted_at_, [&](const auto& entry) { return entry.second + watch_delay < time; });
  submitted_at_[token] = time;
}

void Poller::set_searching(bool searching) {
  if (searching && !searching_) turns_.abstain_until(context_.now());
  searching_ = searching;
}

std::optional<protocol::QueueView> Poller::advance() {
  const bool wanted = (!watched_.empty() || searching_) && !view_;
  if (const auto snapshot = turns_.advance(wanted)) begin_view(*snapshot);
  for (const JobRow& row : accounting_.advance()) add_record(row);
  return view_ && !accounting_.awaited() ? finish_view() : std::nullopt;
}

/// Both must match: ids are reused, and a token may have a second job after an sbatch that timed out.
Poller::Watched* Poller::owner_of(const JobRow& row) {
  const auto found = watched_.find(row.sighting.job.token);
  return found != watched_.end() && found->second.watch.job_id == row.sighting.job_id ? &found->second
                                                                                      : nullptr;
}

void Poller::begin_view(const Snapshot& snapshot) {
  view_ = protocol::QueueView{cluster_, snapshot.not_before, {}};
  std::map<std::string_view, protocol::Token> tokens;  // By job id.
  for (auto& [token, watched] : watched_) {
    watched.listed.clear();
    tokens[watched.watch.job_id] = token;
  }
  for (JobRow& row : parse_job_rows(snapshot.lines)) {
    if (row.sighting.job.token == no_token) {
      const auto renamed = tokens.find(row.sighting.job_id);
      if (renamed == tokens.end()) continue;
      row.sighting.job.token = renamed->second;
    }
    Watched* owner = owner_of(row);
    if (owner == nullptr) {
      if (row.looks_refused) continue;
    } else if (stands_for_rest(row, owner->watch)) {
      owner->end_of_rest = row.sighting;
      continue;
    } else {
      const Sighting& job = row.sighting;
      owner->listed.insert(job.job.element);
      owner->ends.erase(job.job.element);
      if (job.phase == Phase::running || job.phase == Phase::ended) owner->started.insert(job.job.element);
      // Kept, since the controller may wait for the job's record for longer than Slurm lists the job.
      if (job.phase == Phase::ended) owner->ends[job.job.element] = job;
    }
    view_->jobs.push_back(std::move(row.sighting));
  }
  Question question;
  for (auto& entry : watched_) explain_absences(entry.second, snapshot, question);
  asked_ = !question.job_ids.empty() && facts_.has_accounting;
  if (asked_) accounting_.ask(snapshot.turn, std::move(question));
}

void Poller::explain_absences(Watched& watched, const Snapshot& snapshot, Question& question) {
  const protocol::Watch& watch = watched.watch;
  const bool is_listed = !watched.listed.empty() || watched.end_of_rest;
  if (watch.job_id.empty() || (!is_listed && snapshot.not_before < watched.id_known_at)) return;
  for (const int element : watch.unfinished) {
    if (watched.listed.contains(element) || watched.ends.contains(element)) continue;
    // A pending element that is cancelled by itself leaves no trace in squeue or in sacct.
    if (is_listed && context_.now() < watched.unpurged_until && !watched.started.contains(element)) {
      watched.ends[element] = {
          {watch.token, element}, watch.job_id, Phase::ended, Outcome::cancelled, "CANCELLED"};
      continue;
    }
    watched.started.insert(element);
    question.since =
        question.job_ids.empty() ? watch.submitted_at : std::min(question.since, watch.submitted_at);
    question.job_ids.insert(watch.job_id);
  }
  watched.unpurged_until = std::max(watched.unpurged_until, snapshot.not_before + facts_.ended_jobs_stay);
}

void Poller::add_record(const JobRow& row) {
  Watched* owner = owner_of(row);
  // Accounting lags, so its word that a job is live counts for nothing against squeue's.
  if (owner == nullptr || row.sighting.phase != Phase::ended) return;
  if (stands_for_rest(row, owner->watch)) {
    owner->end_of_rest = row.sighting;
  } else {
    owner->ends.try_emplace(row.sighting.job.element, row.sighting);
  }
}

std::optional<protocol::QueueView> Poller::finish_view() {
  auto view = std::exchange(view_, std::nullopt);
  // Without its cause, a cancelled job would pass for a lost one and run again. The next turn brings it.
  withheld_last_ = asked_ && accounting_.passed_over() && !withheld_last_;
  if (withheld_last_) return std::nullopt;
  for (const auto& entry : watched_) {
    const Watched& watched = entry.second;
    for (const int element : watched.watch.unfinished) {
      if (watched.listed.contains(element)) continue;
      if (const auto end = watched.ends.find(element); end != watched.ends.end()) {
        view->jobs.push_back(end->second);
      } else if (watched.end_of_rest) {
        view->jobs.push_back(as_element(*watched.end_of_rest, element));
      }
    }
  }
  return view;
}

}  // namespace stint::slurm
