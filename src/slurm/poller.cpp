#include "poller.hpp"

#include <algorithm>

#include "stint/sizing/offers.hpp"

namespace stint::slurm {
namespace {

using protocol::JobStatus;
using Phase = JobStatus::Phase;

/// A submission that is not watched within this time never will be.
constexpr Duration watch_delay{600};
/// How long a listing is held back while the site's limits are read.
constexpr Duration limits_timeout{10};

JobStatus as_element(JobStatus status, int element) {
  status.job.element = element;
  return status;
}

/// Once all of an array's pending elements are cancelled one by one, Slurm lists it with no index.
bool is_rest_of_array(const JobRow& row, const protocol::Watch& watch) {
  return !row.is_element && watch.jobs > 1 && row.status.phase == Phase::ended;
}

/// While any of the user's jobs runs, a wait for a limit is the ordinary kind, and not worth more calls.
bool may_be_barred(const std::vector<JobRow>& rows) {
  const auto runs = [](const JobRow& row) { return row.status.phase == Phase::running; };
  const auto waits = [](const JobRow& row) {
    return row.limited_request && row.status.job.token != no_token;
  };
  return std::ranges::any_of(rows, waits) && std::ranges::none_of(rows, runs);
}

/// Slurm gives the same reason whether a limit on many jobs is used up for now, or too low for even one.
void mark_barred(std::vector<JobRow>& rows, const Cluster& cluster) {
  const sizing::Market market(cluster, {}, {});
  std::map<Request, const JobLimit*> limits;
  for (JobRow& row : rows) {
    if (!row.limited_request) continue;
    const auto [found, is_new] = limits.try_emplace(*row.limited_request);
    if (is_new) found->second = market.limit_in_the_way({*row.limited_request});
    if (found->second == nullptr) continue;
    row.status.phase = Phase::hopeless;
    row.status.words += ": " + found->second->words;
  }
}

}  // namespace

Poller::Poller(Context& context, SiteReader& site, std::string cluster)
    : context_(context),
      site_(site),
      cluster_(std::move(cluster)),
      squeue_(context, cluster_),
      accounting_(context, cluster_) {}

void Poller::watch(std::vector<protocol::Watch> submissions, bool urgent) {
  const Instant now = context_.now();
  if (urgent) {
    squeue_.postpone_until(now);
  } else if (watched_.empty() && !submissions.empty() && !searching_) {
    squeue_.postpone_until(now + context_.options().queue_check_interval);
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
      watched.unpurged_until = submission.mapped() + site_.facts().ended_jobs_stay;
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
  if (searching && !searching_) squeue_.postpone_until(context_.now());
  searching_ = searching;
}

std::optional<protocol::QueueView> Poller::advance() {
  const bool wanted = (!watched_.empty() || searching_) && !listed_ && !view_;
  if (auto listing = squeue_.advance(wanted)) {
    std::vector<JobRow> rows = parse_job_rows(listing->lines);
    const bool needs_limits = may_be_barred(rows);
    listed_ = {std::move(*listing), std::move(rows), needs_limits, context_.now() + limits_timeout};
  }
  if (listed_) {
    const Cluster* cluster = listed_->needs_limits ? site_.want_cluster() : nullptr;
    if (cluster != nullptr) mark_barred(listed_->rows, *cluster);
    if (cluster != nullptr || !listed_->needs_limits || context_.now() >= listed_->awaits_limits_until) {
      begin_view(listed_->listing, listed_->rows);
      listed_.reset();
    }
  }
  for (const JobRow& row : accounting_.advance()) add_record(row);
  return view_ && !accounting_.awaited() ? finish_view() : std::nullopt;
}

/// Both the token and the id must match: ids are reused, and a token may have a second job after an sbatch
/// that timed out.
Poller::Watched* Poller::owner_of(const JobRow& row) {
  const auto found = watched_.find(row.status.job.token);
  return found != watched_.end() && found->second.watch.job_id == row.status.job_id ? &found->second
                                                                                    : nullptr;
}

void Poller::begin_view(const QueueListing& listing, std::vector<JobRow>& rows) {
  view_ = protocol::QueueView{cluster_, listing.not_before, {}};
  std::map<std::string_view, protocol::Token> tokens;  // By job id.
  for (auto& [token, watched] : watched_) {
    watched.listed.clear();
    tokens[watched.watch.job_id] = token;
  }
  for (JobRow& row : rows) {
    if (row.status.job.token == no_token) {
      const auto renamed = tokens.find(row.status.job_id);
      if (renamed == tokens.end()) continue;
      row.status.job.token = renamed->second;
    }
    Watched* owner = owner_of(row);
    if (owner == nullptr) {
      if (row.looks_refused) continue;
    } else if (is_rest_of_array(row, owner->watch)) {
      owner->end_of_rest = row.status;
      continue;
    } else {
      const JobStatus& job = row.status;
      owner->listed.insert(job.job.element);
      owner->ends.erase(job.job.element);
      if (job.phase == Phase::running || job.phase == Phase::ended) owner->started.insert(job.job.element);
      // Kept, since the controller may wait for the job's record for longer than Slurm lists the job.
      if (job.phase == Phase::ended) owner->ends[job.job.element] = job;
    }
    view_->jobs.push_back(std::move(row.status));
  }
  AccountingQuery query;
  for (auto& entry : watched_) account_for_unlisted(entry.second, listing, query);
  asked_ = !query.job_ids.empty() && site_.facts().has_accounting;
  if (asked_) accounting_.ask(listing.turn, std::move(query));
}

void Poller::account_for_unlisted(Watched& watched, const QueueListing& listing, AccountingQuery& query) {
  const protocol::Watch& watch = watched.watch;
  const bool is_listed = !watched.listed.empty() || watched.end_of_rest;
  if (watch.job_id.empty() || (!is_listed && listing.not_before < watched.id_known_at)) return;
  for (const int element : watch.unfinished) {
    if (watched.listed.contains(element) || watched.ends.contains(element)) continue;
    // A pending element that is cancelled by itself leaves no trace in squeue or in sacct.
    if (is_listed && context_.now() < watched.unpurged_until && !watched.started.contains(element)) {
      watched.ends[element] = {
          {watch.token, element}, watch.job_id, Phase::ended, Outcome::cancelled, "CANCELLED"};
      continue;
    }
    watched.started.insert(element);
    query.since = query.job_ids.empty() ? watch.submitted_at : std::min(query.since, watch.submitted_at);
    query.job_ids.insert(watch.job_id);
  }
  watched.unpurged_until =
      std::max(watched.unpurged_until, listing.not_before + site_.facts().ended_jobs_stay);
}

void Poller::add_record(const JobRow& row) {
  Watched* owner = owner_of(row);
  // Accounting lags, so a job that it shows as live may well have ended.
  if (owner == nullptr || row.status.phase != Phase::ended) return;
  if (is_rest_of_array(row, owner->watch)) {
    owner->end_of_rest = row.status;
  } else {
    owner->ends.try_emplace(row.status.job.element, row.status);
  }
}

std::optional<protocol::QueueView> Poller::finish_view() {
  auto view = std::exchange(view_, std::nullopt);
  // Without sacct's answer, a cancelled job would look lost and run again. The next call includes our jobs.
  withheld_last_ = asked_ && accounting_.was_left_out() && !withheld_last_;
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
