// Giving a job whose task has just ended the next one, so that a chain of short steps queues once.
#include <algorithm>

#include "dispatcher.hpp"

namespace stint::controller {

bool Dispatcher::reuse_job(const Lingerer& lingerer, graph::StepIndex step, Instant now) {
  const workflow::Step& model = step_at(step);
  Backlog& backlog = backlogs_[step];
  if (backlog.size() == 0 || !size_ahead(step, now)) return false;
  const auto time_left = lingerer.expires_at ? std::optional(*lingerer.expires_at - now) : std::nullopt;
  const auto group = std::find_if(backlog.groups.begin(), backlog.groups.end(), [&](const auto& entry) {
    const Sized& next = entry.second.front();
    return !next.runs_alone && fits_lingerer(next.request, lingerer.request, time_left) &&
           budget_.room_for(sizer_.demand_of(model, lingerer.request, next.uses), lingerer.batch.demand)
                   .free > 0;
  });
  if (group == backlog.groups.end()) return false;
  Packs packs = take(backlog, group, 1, 1);
  packs.request = lingerer.request;
  auto launch = prepare(step, std::move(packs), true);
  if (launch) tracker_.hand_over(lingerer, std::move(*launch), now);
  return launch.has_value();
}

bool Dispatcher::reuse_jobs(Instant now) {
  bool acted = false;
  const std::vector<graph::StepIndex>& order = graph_.workflow().order;
  for (const Lingerer& lingerer : std::vector(tracker_.lingerers())) {
    bool is_taken = false;
    bool more_may_come = false;
    for (auto step = order.rbegin(); step != order.rend() && !is_taken; ++step) {
      const workflow::Step& model = step_at(*step);
      if (!model.reuse || model.pack != 1 || sizer_.is_local(model)) continue;
      is_taken = reuse_job(lingerer, *step, now);
      const graph::StepCounts& counts = graph_.counts(*step);
      more_may_come |= counts.open_loops > 0 ||
                       counts.tasks[static_cast<std::size_t>(TaskState::waiting)] > backlogs_[*step].size();
    }
    acted |= is_taken;
    // What is ready and does not fit this job may need what it holds.
    if (!is_taken && (!more_may_come || lingerer.holds_up_others || !is_empty())) tracker_.dismiss(lingerer);
  }
  return acted;
}

}  // namespace stint::controller
