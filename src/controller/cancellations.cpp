#include "cancellations.hpp"

#include <algorithm>

#include "stint/graph/ids.hpp"

namespace stint::controller {

using protocol::Order;

std::vector<int> Cancellations::void_unclaimed(const std::vector<Allocation*>& allocations,
                                               const std::optional<Verdict>& verdict) {
  std::vector<Allocation*> voided;
  // From the last, since the scheduler starts them from the first.
  for (auto next = allocations.rbegin(); next != allocations.rend(); ++next) {
    const auto claim = ports_.own_spool().try_void((*next)->worker.key);
    claim ? submissions_.learn_job_id((*next)->submission, claim->job_id.submission)
          : voided.push_back(*next);
  }
  std::vector<int> elements;
  for (auto next = voided.rbegin(); next != voided.rend(); ++next) {
    elements.push_back((*next)->worker.key.element);
    recorder_.close(**next, verdict);
  }
  return elements;
}

void Cancellations::withdraw(const std::vector<Allocation*>& allocations) {
  if (allocations.empty()) return;
  submissions_.end_jobs(allocations.front()->submission, void_unclaimed(allocations));
  for (Allocation* allocation : allocations) {
    if (allocation->submission.pool == 0 && allocation->attempts().size() == 1) continue;
    for (const auto& entry : allocation->attempts()) withdraw(*allocation, entry.first);
  }
}

void Cancellations::withdraw(Allocation& allocation, int member) {
  LiveAttempt& live = *allocation.find(member);
  if (!live.running_since && !std::exchange(live.is_withdrawn, true))
    submissions_.order(allocation, Order::Kind::withdraw, member);
}

void Cancellations::dismiss(const std::vector<Allocation*>& workers) {
  std::map<protocol::Token, std::vector<Allocation*>> pending;
  for (Allocation* worker : workers) {
    if (worker->is<Allocation::Pending>()) pending[worker->worker.key.token].push_back(worker);
  }
  for (const auto& entry : pending) withdraw(entry.second);
  for (Allocation* worker : workers) {
    if (worker->is<Allocation::Closed>()) continue;
    submissions_.order(*worker, Order::Kind::revoke);
    work_.set_state(*worker, Allocation::Closed());
  }
}

void Cancellations::cancel(const protocol::CancelRequest& request) {
  const std::vector<std::string>& selectors = request.selectors;
  ports_.journal.put_cancellation(request);
  stop(
      [&](const Allocation&, const Attempt& attempt) {
        return selectors.empty() || graph::selects_any(selectors, attempt.task);
      },
      true, !selectors.empty());
}

void Cancellations::stop(const std::function<bool(const Allocation&, const Attempt&)>& is_meant, bool counts,
                         bool spares_workers) {
  for (auto& entry : work_.submissions()) {
    LiveSubmission& submission = entry.second;
    std::vector<int> ended;
    std::vector<Allocation*> allocations = submission.allocations();
    std::ranges::reverse(allocations);
    for (Allocation* allocation : allocations) {
      std::vector<int> members;
      for (const auto& [member, live] : allocation->attempts()) {
        if (!is_meant(*allocation, live.attempt)) continue;
        members.push_back(member);
        Attempt& attempt = allocation->find(member)->attempt;
        attempt.counts = attempt.counts && counts;
        attempt.cancel_requested = true;
        ports_.journal.update_attempt(attempt);
      }
      const bool is_whole =
          members.size() == allocation->attempts().size() && (submission.pool == 0 || !spares_workers);
      if (members.empty() && !is_whole) continue;
      const auto claim = ports_.own_spool().try_void(allocation->worker.key);
      if (claim) submissions_.learn_job_id(submission, claim->job_id.submission);
      if (!claim || is_whole) ended.push_back(allocation->worker.key.element);
      if (claim && is_whole) submissions_.order(*allocation, Order::Kind::revoke);
      for (const int member : members) {
        if (!claim) recorder_.conclude(*allocation, member, cancelled_verdict);
        if (claim && !is_whole) submissions_.order(*allocation, Order::Kind::cancel, member);
      }
      if (!claim || allocation->attempts().empty()) recorder_.close(*allocation);
    }
    submissions_.end_jobs(submission, std::move(ended), true);
  }
}

}  // namespace stint::controller
