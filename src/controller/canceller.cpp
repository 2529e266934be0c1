#include "stint/graph/ids.hpp"
#include "tracker.hpp"

namespace stint::controller {
namespace {

/// How long to wait, once the executors have answered, for running tasks to say that they have stopped.
constexpr Duration wait_for_reports{8};

TaskState state_after(const Change& change) {
  if (change.kind == Change::Kind::queued) return TaskState::queued;
  if (change.kind == Change::Kind::running) return TaskState::running;
  if (change.attempt.outcome == Outcome::ok) return TaskState::done;
  return change.attempt.outcome == Outcome::cancelled && change.attempt.counts ? TaskState::cancelled
                                                                               : TaskState::waiting;
}

class TrackingCanceller final : public Canceller {
 public:
  TrackingCanceller(const Ports& ports, const std::string& folder, Duration file_wait,
                    const protocol::CancelRequest& request, Instant now)
      : journal_(ports.journal),
        tracker_(ports, folder, file_wait, false, now),
        deadline_(now + wait_for_reports) {
    tracker_.listen(now, true);
    tracker_.cancellations().cancel(request);
  }

  bool turn(Instant now, bool read_inbox) override {
    tracker_.listen(now, read_inbox);
    const Events events = tracker_.take_events();
    for (const Change& change : events.changes) {
      const std::string& task = change.attempt.task;
      const TaskState state = state_after(change);
      const bool is_skipped = state == TaskState::cancelled && graph::selects_any(journal_.skipped(), task);
      journal_.put_task(is_skipped ? TaskRow{task, TaskState::skipped, graph::skipped_by_user}
                                   : TaskRow{task, state});
    }
    for (const protocol::LimitRequest& request : events.limit_requests)
      journal_.put_limit(request.limit, request.amount);
    for (const protocol::CancelRequest& request : events.cancel_requests)
      tracker_.cancellations().cancel(request);
    if (!events.cancel_trouble.empty()) trouble_ = events.cancel_trouble;
    if (tracker_.needs_commit()) tracker_.commit(now);
    if (tracker_.awaits_answer()) deadline_ = now + wait_for_reports;
    is_finished_ = now >= deadline_ || (!tracker_.awaits_answer() && !is_any_stopping());
    return !events.changes.empty();
  }

  bool is_finished() const override { return is_finished_; }
  bool has_work_in_hand() const override { return true; }
  bool feeds_workers() const override { return true; }
  std::string trouble() const override {
    return tracker_.awaits_answer() ? "stopped before the jobs were known to be cancelled" : trouble_;
  }

 private:
  bool is_any_stopping() {
    for (auto& entry : tracker_.work().submissions()) {
      for (const Allocation* allocation : entry.second.allocations()) {
        for (const auto& held : allocation->attempts()) {
          if (held.second.attempt.cancel_requested) return true;
        }
      }
    }
    return false;
  }

  Journal& journal_;
  Tracker tracker_;
  Instant deadline_;
  std::string trouble_;
  bool is_finished_ = false;
};

}  // namespace

std::unique_ptr<Canceller> Canceller::start(const Ports& ports, const std::string& folder, Duration file_wait,
                                            const protocol::CancelRequest& request, Instant now) {
  return std::make_unique<TrackingCanceller>(ports, folder, file_wait, request, now);
}

}  // namespace stint::controller
