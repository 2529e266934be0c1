#include "reservations.hpp"

namespace stint::controller {

void Reservations::begin_pass() {
  waiting_.clear();
  first_waiters_.clear();
  workers_.clear();
}

void Reservations::note_waiting(graph::TaskIndex task, const std::optional<LimitId>& limit,
                                const Allocation* worker) {
  constexpr std::size_t most_passes = 4;
  waiting_.emplace(task, work_.attempt_count());
  if (limit) first_waiters_.emplace(*limit, task);
  const auto passed = times_passed_.find(task);
  if (passed == times_passed_.end() || passed->second < most_passes) return;
  // With nothing in flight, waiting would free no more.
  if (limit && work_.usage(*limit) > 0) budget_.reserve(*limit);
  if (worker != nullptr && !limit) workers_.insert(worker->worker.key);
}

void Reservations::end_pass() {
  budget_.clear_reservations();
  // A task that is missing from one pass may only be parked, so counts are kept until there are many.
  constexpr std::size_t most_kept = 10'000;
  if (times_passed_.size() > most_kept + waiting_.size()) times_passed_.clear();
  for (const auto& [task, before] : waiting_) {
    if (work_.attempt_count() > before) ++times_passed_[task];
  }
}

bool Reservations::is_awaited_by_another(const LimitId& limit, graph::TaskIndex task) const {
  const auto first = first_waiters_.find(limit);
  return first != first_waiters_.end() && first->second != task;
}

}  // namespace stint::controller
