#include "stint/sizing/pool.hpp"

#include <algorithm>
#include <cmath>

namespace stint::sizing {
namespace {

double variance_of(const ExpectedUse& use) {
  const auto deviation = static_cast<double>(use.deviation.count());
  return deviation * deviation;
}

}  // namespace

void Pool::add(const ExpectedUse& use) {
  mean_ += use.mean.count();
  requested_ += use.request.count();
  variance_ += variance_of(use);
}

void Pool::remove(const ExpectedUse& use) {
  mean_ -= use.mean.count();
  requested_ -= use.request.count();
  variance_ = std::max(0.0, variance_ - variance_of(use));
  has_lost_task_ = true;
  if (requested_ == 0) unexpected_ = 0;
}

void Pool::measure(Mebibytes used) {
  unexpected_ = std::max(has_lost_task_ ? 0 : unexpected_, used.count() - mean_);
  has_lost_task_ = false;
}

Mebibytes Pool::set_aside() const {
  const std::int64_t expected = mean_ + unexpected_;
  if (expected >= requested_) return Mebibytes(expected);
  const std::int64_t margin =
      std::llround(caution_ * std::sqrt(variance_)) + headroom(Mebibytes(expected)).count();
  return Mebibytes(std::min(expected + margin, requested_));
}

bool Pool::admits(const ExpectedUse& use, Mebibytes capacity) const {
  Pool fuller = *this;
  fuller.add(use);
  return fuller.set_aside() <= capacity;
}

bool Pool::is_overcommitted(Mebibytes capacity) const {
  return std::max(requested_, mean_ + unexpected_) > capacity.count();
}

Mebibytes headroom(Mebibytes used) {
  return Mebibytes(std::min<std::int64_t>(used.count() / 8, 256) + used.count() / 200);
}

std::optional<std::size_t> choose_eviction(const Pool& pool, std::span<const Evictable> tasks, Mebibytes used,
                                           Mebibytes capacity) {
  const std::int64_t shortfall = used.count() + headroom(used).count() - capacity.count();
  const auto passes_request = [](const Evictable& task) { return task.used > task.claim.use.request; };
  // Where each task has all that it asked for and keeps to it, a full pool is no danger.
  if (shortfall <= 0 || (!pool.is_overcommitted(capacity) && std::ranges::none_of(tasks, passes_request)))
    return std::nullopt;
  std::optional<std::size_t> cheapest;
  double least_cost = 0;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const Evictable& task = tasks[i];
    if (task.used == Mebibytes() || (task.claim.is_reserved && !passes_request(task))) continue;
    // Starting again costs about a second. What it frees counts up to twice the shortfall, which may be
    // growing.
    const std::int64_t freed = std::min(task.used.count(), 2 * shortfall + headroom(used).count());
    const double cost = (task.cpu_seconds + 1) / static_cast<double>(freed);
    if (cheapest && cost >= least_cost) continue;
    cheapest = i;
    least_cost = cost;
  }
  return cheapest;
}

Mebibytes reservation_after_eviction(const PooledMemory& claim, Mebibytes peak) {
  // It may have been cut off on its way up.
  const Mebibytes larger(std::max(claim.use.request.count() * 5 / 4, peak.count() * 3 / 2));
  return std::max(claim.use.request, std::min(larger, claim.pool));
}

}  // namespace stint::sizing
