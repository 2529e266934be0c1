#include "submissions.hpp"

#include <algorithm>
#include <cmath>

namespace stint::controller {
namespace {

using protocol::Reply;

constexpr Duration first_wait_for_proof{3};
constexpr Duration longest_wait_for_proof{300};

}  // namespace

void Submissions::adopt(Instant now) {
  for (OpenSubmission& open : ports_.journal.open_submissions()) {
    LiveSubmission& submission = work_.add(std::move(open.submission));
    submission.answered_at = now;
    submission.inherited_reason = submission.pending_reason;
    // The last controller's sbatch may have outlived it.
    if (submission.job_id.empty()) submission.unconfirmed_until = now + first_wait_for_proof;
    for (Worker& worker : open.workers) {
      Allocation& allocation = work_.add(submission, std::move(worker));
      if (allocation.worker.started_at > 0) work_.set_state(allocation, Allocation::Running());
    }
    for (Attempt& attempt : open.attempts) {
      const bool is_running = attempt.measurement.started_at > 0;
      events_.changes.push_back({is_running ? Change::Kind::running : Change::Kind::queued, attempt});
      Allocation& allocation = work_.add(submission, {attempt.job});
      const protocol::Resources share{attempt.request.total_cpus(), attempt.request.mem.value_or(Mebibytes()),
                                      attempt.request.gpus};
      work_.add(allocation, {std::move(attempt), {}, share, is_running ? std::optional(now) : std::nullopt});
    }
    poll_is_urgent_ = true;
  }
  for (const protocol::Token token : ports_.spool.open_tokens()) {
    if (!work_.submissions().contains(token)) ports_.own_spool().close(token);
  }
}

protocol::TaskSpec Submissions::enlist(Allocation& allocation, NewAttempt attempt) {
  Attempt& record = attempt.live.attempt;
  record.job = allocation.worker.key;
  record.member = attempt.spec.member = allocation.worker.tasks_given++;
  record.sent_at = ports_.wall_clock();
  ports_.journal.add_attempt(record);
  work_.add(allocation, std::move(attempt.live));
  return std::move(attempt.spec);
}

LiveSubmission& Submissions::submit(NewSubmission given, Instant now) {
  protocol::Executor& executor = ports_.executor(given.submission.venue);
  given.submission.token = {ports_.random()};
  given.submission.jobs = given.submission.is_on_each_node ? 1 : static_cast<int>(given.tasks.size());
  given.submission.cluster = executor.cluster_for(given.submission.request);
  given.submission.submitted_at = ports_.wall_clock();
  LiveSubmission& submission = work_.add(std::move(given.submission));
  submission.origin = given.origin;
  ports_.journal.put_submission(submission);

  protocol::Manifest manifest{submission.token, std::move(given.settings)};
  for (std::vector<NewAttempt>& tasks : given.tasks) {
    Allocation& allocation =
        work_.add(submission, {{submission.token, static_cast<int>(manifest.jobs.size())}, given.capacity});
    auto& specs = manifest.jobs.emplace_back();
    for (NewAttempt& attempt : tasks) specs.push_back(enlist(allocation, std::move(attempt)));
    if (submission.pool != 0) ports_.journal.put_worker(allocation.worker);
  }
  commit(now);
  ports_.own_spool().open(manifest);
  ports_.verify_lock();
  executor.submit(submission, now);
  ++answers_awaited_;
  return submission;
}

void Submissions::give(Allocation& allocation, NewAttempt attempt) {
  unsent_orders_[allocation.worker.key].push_back({.task = enlist(allocation, std::move(attempt))});
}

void Submissions::order(Allocation& allocation, protocol::Order::Kind kind, int member) {
  if (kind == protocol::Order::Kind::revoke && std::exchange(allocation.is_revoked, true)) return;
  allocation.is_closing |= allocation.is_revoked;
  unsent_orders_[allocation.worker.key].push_back({kind, {.member = member}});
}

void Submissions::end_jobs(LiveSubmission& submission, std::vector<int> elements, bool is_users_wish) {
  if (elements.empty()) return;
  if (!submission.answered_at) {
    std::ranges::copy(elements, std::back_inserter(end_once_answered_[submission.token]));
    return;
  }
  std::ranges::sort(elements);
  // Cancelling a whole array is one call to the scheduler, where naming its elements is one for each.
  const bool is_all = std::ranges::all_of(submission.allocations(), [&](const Allocation* other) {
    return std::ranges::binary_search(elements, other->worker.key.element);
  });
  if (is_all) elements.clear();
  // By name it would hit them all, as it would the nodes of one job. Voided, they run nothing.
  if (!is_all && (submission.job_id.empty() || submission.jobs == 1)) return;
  end_orphan(submission.venue, {submission.token, submission.job_id, submission.cluster, std::move(elements),
                                submission.step, is_users_wish});
}

void Submissions::receive(const Reply& reply, Instant now) {
  LiveSubmission& submission = work_.submissions().at(reply.token);
  submission.answered_at = now;
  --answers_awaited_;
  watched_revision_.reset();
  auto to_end = end_once_answered_.extract(reply.token);
  if (reply.kind != Reply::Kind::accepted && reply.kind != Reply::Kind::ambiguous) return;
  submission.cluster = reply.cluster;
  if (reply.kind == Reply::Kind::accepted) {
    unconfirmed_in_a_row_ = 0;
    submission.job_id = reply.job_id;
    events_.accepted.push_back(submission);
  } else if (submission.job_id.empty()) {
    submission.unconfirmed_until =
        now + std::min(longest_wait_for_proof,
                       first_wait_for_proof * std::exp2(std::min(unconfirmed_in_a_row_++, 10)));
  }
  ports_.journal.put_submission(submission);
  if (to_end) end_jobs(submission, std::move(to_end.mapped()));
}

void Submissions::receive(const protocol::Cancelled& answer) {
  --answers_awaited_;
  if (!answer.left.empty()) events_.cancel_trouble = answer.words;
}

void Submissions::learn_job_id(LiveSubmission& submission, const std::string& job_id) {
  if (!submission.job_id.empty() || (job_id.empty() && submission.venue == Venue::scheduler)) return;
  submission.job_id = job_id.empty() ? "local" : job_id;
  if (std::exchange(submission.unconfirmed_until, std::nullopt)) unconfirmed_in_a_row_ = 0;
  ports_.journal.put_submission(submission);
  watched_revision_.reset();
}

void Submissions::update_watch(Instant now) {
  if (std::exchange(watched_revision_, work_.revision()) == work_.revision()) return;
  for (const Venue venue : {Venue::scheduler, Venue::machine}) {
    std::vector<protocol::Watch> watches;
    for (auto& [token, submission] : work_.submissions()) {
      if (submission.venue != venue || submission.open_count() == 0 || !submission.answered_at) continue;
      watches.push_back(
          {token, submission.job_id, submission.cluster, submission.jobs, {}, submission.submitted_at});
      for (const Allocation* open : submission.allocations())
        watches.back().unfinished.push_back(open->job().element);
      if (submission.jobs == 1) watches.back().unfinished.resize(1);
    }
    ports_.executor(venue).watch(std::move(watches), poll_is_urgent_, now);
  }
  poll_is_urgent_ = false;
}

bool Submissions::awaits_answer() const { return answers_awaited_ > 0 || has_unsent(); }

bool Submissions::needs_commit() const {
  return has_unsent() || ports_.journal.has_changes() || work_.has_closed() ||
         std::ranges::any_of(work_.submissions(),
                             [](const auto& entry) { return entry.second.open_count() == 0; });
}

void Submissions::commit(Instant now) {
  for (const auto& entry : unsent_orders_) {
    const Allocation* allocation = work_.find(entry.first);
    if (allocation != nullptr && allocation->submission.pool != 0)
      ports_.journal.put_worker(allocation->worker);
  }
  for (Worker& worker : work_.take_closed()) {
    if (worker.ended_at == 0) worker.ended_at = ports_.wall_clock();
    if (work_.submissions().at(worker.key.token).pool != 0) ports_.journal.put_worker(worker);
  }
  std::vector<protocol::Token> ended;
  for (const auto& [token, submission] : work_.submissions()) {
    // One with no answer yet stays, so that its jobs can be cancelled once they have an id.
    if (submission.open_count() == 0 && submission.answered_at) ended.push_back(token);
  }
  for (const protocol::Token token : ended) ports_.journal.close_submission(token);
  ports_.journal.commit();

  for (const auto& [key, orders] : std::exchange(unsent_orders_, {})) ports_.own_spool().send(key, orders);
  std::map<Venue, std::vector<protocol::Cancellation>> ends;
  for (auto& [venue, job] : std::exchange(unsent_ends_, {})) ends[venue].push_back(std::move(job));
  for (auto& [venue, jobs] : ends) {
    ports_.verify_lock();
    ++answers_awaited_;
    ports_.executor(venue).cancel(std::move(jobs), now);
  }
  for (const protocol::Token token : ended) {
    ports_.own_spool().close(token);
    work_.erase(token);
  }
  update_watch(now);
}

}  // namespace stint::controller
