#include "placement.hpp"

#include <limits>

namespace stint::controller {

bool Placement::place_in_workers(graph::StepIndex step, double lowest, std::set<Digest>& full_pools,
                                 Holdup& holdup, Instant now) {
  const std::size_t lookahead = lookahead_for_workers(parts_.step(step), parts_.options);
  if (lookahead == 0) return false;
  bool acted = false;
  for (bool again = true; std::exchange(again, false); acted |= again) {
    holdup = {.is_brief = !parts_.ready.size_ahead(step, lookahead, now)};
    for (const Groups::iterator group : parts_.ready.groups(step)) {
      const Digest pool = group->first.route.pool;
      if (pool != 0) again |= feeder_.feed(step, group, lowest, !full_pools.contains(pool), holdup);
    }
  }
  for (const Groups::iterator group : parts_.ready.groups(step)) {
    const Route& route = group->first.route;
    if (!holdup.limit) full_pools.insert(route.pool);
    if (!route.needs_job() && route.kind != Route::Kind::workers)
      acted |= provisioner_.provide(step, group, holdup, now);
  }
  return acted;
}

bool Placement::place(Instant now) {
  is_delaying_ = false;
  bool acted = false;
  bool needs_limit = false;     // A job of its own waits for what idle workers may hold.
  std::set<Digest> full_pools;  // A task that comes earlier in the order waits for these.
  parts_.reservations.begin_pass();
  pools_.begin_pass();
  std::vector<graph::StepIndex> steps = parts_.ready.steps_in_order();
  feeder_.put_large_gpu_shares_first(steps, now);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const graph::StepIndex step = steps[i];
    const std::size_t before = parts_.ready.size(step);
    const double lowest = i + 1 < steps.size() ? -parts_.ready.first_rank(steps[i + 1]).priority
                                               : -std::numeric_limits<double>::infinity();
    Holdup holdup;
    const std::uint64_t revision = parts_.tracker.work().revision();
    acted |= place_in_workers(step, lowest, full_pools, holdup, now);
    if (parts_.tracker.work().revision() != revision) break;  // A new worker is for the first in line.
    while (parts_.ready.size(step) > 0 && arrays_.submit_next(step, holdup, now)) {
    }
    acted |= parts_.ready.size(step) != before;
    is_delaying_ |= holdup.is_brief;
    for (const Groups::iterator group : parts_.ready.groups(step)) {
      // No worker can help a task that waits for a pool or for `max_parallel`.
      if (group->first.route.kind == Route::Kind::workers &&
          parts_.budget.room_for(group->first.uses).free > 0)
        pools_.note_waiting(group);
    }
    if (holdup.is_outranked && parts_.ready.size(step) != before) break;
    if (!holdup.limit) continue;
    const bool is_run_wide = holdup.limit->kind < LimitId::Kind::pool;
    needs_limit |= is_run_wide;
    // A worker may take a task although a limit is full, so a step that has or may get one stays in line.
    const bool has_attempts = parts_.tracker.work().usage({LimitId::Kind::step, parts_.step(step).name}) > 0;
    const bool may_get_worker = is_run_wide && parts_.options.venue == Venue::scheduler &&
                                !parts_.step(step).local &&
                                lookahead_for_workers(parts_.step(step), parts_.options) > 0;
    if (!holdup.is_brief && !has_attempts && !may_get_worker && parts_.budget.free(*holdup.limit) <= 0)
      parts_.ready.park(step, *holdup.limit);
  }
  parts_.reservations.end_pass();
  if (acted) return true;
  feeder_.rebalance();
  const std::uint64_t revision = parts_.tracker.work().revision();
  acted = pools_.adjust(needs_limit || parts_.ready.waits_for_run_limit(), is_delaying_, now);
  provisioner_.dismiss_spare_workers();
  provisioner_.keep_allocation_workers(now);
  return acted || parts_.tracker.work().revision() != revision;
}

}  // namespace stint::controller
