#include "placement.hpp"

namespace stint::controller {

bool Placement::place_in_workers(graph::StepIndex step, std::set<Digest>& full_pools, Holdup& holdup,
                                 Instant now) {
  // Tasks of all sizes must be in sight for `pack = "auto"`, or workers of one size would come and go.
  const workflow::Step& model = parts_.step(step);
  const bool is_here = model.local || parts_.options.venue == Venue::machine;
  if (!is_here && model.pack != workflow::Step::automatic_pack && (!model.reuse || model.pack != 1))
    return false;
  bool acted = false;
  for (bool again = true; std::exchange(again, false); acted |= again) {
    holdup = {.is_brief = !parts_.ready.size_ahead(step, is_here ? 64 : model.pack == 1 ? 8 : 20'000, now)};
    for (const Groups::iterator group : parts_.ready.groups(step)) {
      const Route& route = group->first.route;
      if (route.pool != 0) again |= feeder_.feed(step, group, !full_pools.contains(route.pool), holdup);
    }
  }
  for (const Groups::iterator group : parts_.ready.groups(step)) {
    if (!holdup.limit) full_pools.insert(group->first.route.pool);
    if (!group->first.route.needs_job()) acted |= provisioner_.provide(step, group, holdup, now);
  }
  return acted;
}

bool Placement::place(Instant now) {
  is_delaying_ = false;
  bool acted = false;
  std::set<Digest> full_pools;  // A task that comes earlier in the order waits for these.
  for (const graph::StepIndex step : parts_.ready.steps_in_order()) {
    const std::size_t before = parts_.ready.size(step);
    Holdup holdup;
    acted |= place_in_workers(step, full_pools, holdup, now);
    while (parts_.ready.size(step) > 0 && arrays_.submit_next(step, holdup, now)) {
    }
    acted |= parts_.ready.size(step) != before;
    is_delaying_ |= holdup.is_brief;
    // A worker may take a task although a limit is full, so a step that has or may get one stays in line.
    const bool has_attempts = parts_.tracker.work().usage({LimitId::Kind::step, parts_.step(step).name}) > 0;
    if (holdup.limit && !holdup.is_brief && !has_attempts && !parts_.step(step).reuse &&
        parts_.budget.free(*holdup.limit) <= 0)
      parts_.ready.park(step, *holdup.limit);
  }
  if (acted) return true;
  feeder_.rebalance();
  const std::uint64_t revision = parts_.tracker.work().revision();
  provisioner_.dismiss_spare_workers();
  return parts_.tracker.work().revision() != revision;
}

}  // namespace stint::controller
