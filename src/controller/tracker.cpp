#include "tracker.hpp"

#include <algorithm>

namespace stint::controller {

Tracker::Tracker(Ports ports, const std::string& folder, Duration file_wait, bool is_fresh_run, Instant now)
    : ports_(std::move(ports)),
      recorder_(ports_, folder, work_, events_),
      monitor_(ports_, file_wait, is_fresh_run, work_, submissions_, cancellations_, recorder_, events_) {
  submissions_.adopt(now);
  cancellations_.stop([](const Allocation&, const Attempt& attempt) { return attempt.cancel_requested; },
                      !is_fresh_run, true);
  // The last controller may have died between committing an attempt and sending it.
  for (Allocation* worker : work_.workers()) {
    if (!worker->is<Allocation::Running>()) continue;
    for (const int member : worker->members()) cancellations_.withdraw(*worker, member);
  }
}

void Tracker::listen(Instant now, bool read_inbox) {
  constexpr Duration refresh_interval{3};
  submissions_.update_watch(now);
  for (const Venue venue : {Venue::scheduler, Venue::machine}) {
    protocol::Executor& executor = ports_.executor(venue);
    for (const protocol::ExecutorEvent& event : executor.advance(now)) monitor_.receive(event, venue, now);
    if (const protocol::CallCounts calls = executor.take_call_counts(); !calls.empty())
      ports_.journal.add_calls(calls);
  }

  // When a poll shows that a job ended, reread the inbox first, because its report may have arrived.
  const std::vector<Allocation*> exited = work_.exited();
  const bool refresh =
      std::ranges::any_of(exited, [&](const Allocation* job) { return job->exit().noticed == now; }) ||
      (now >= refreshed_at_ + refresh_interval && (read_inbox || !exited.empty()));
  if (refresh) refreshed_at_ = now;
  if (read_inbox || refresh) {
    for (const protocol::Message& message : ports_.spool.collect(refresh)) {
      monitor_.receive(message, now);
      has_messages_ = true;
    }
  }
  for (Allocation* allocation : refresh ? work_.exited() : std::vector<Allocation*>())
    monitor_.judge(*allocation, now);
  monitor_.resolve_unconfirmed(now);
  std::vector<Allocation*> drained = work_.workers();
  std::erase_if(drained,
                [](const Allocation* worker) { return !worker->is_closing || !worker->attempts().empty(); });
  cancellations_.dismiss(drained);
}

void Tracker::commit(Instant now) {
  submissions_.commit(now);
  // A request is acknowledged only once it has been acted on.
  if (events_.cancel_requests.empty() && events_.limit_requests.empty() &&
      std::exchange(has_messages_, false))
    ports_.own_spool().acknowledge();
}

bool Tracker::is_deciding() const {
  return work_.has_exited() || awaits_answer() ||
         std::ranges::any_of(work_.submissions(), [](const auto& entry) {
           return entry.second.unconfirmed_until || entry.second.has_presumed_job;
         });
}

}  // namespace stint::controller
