#include "stint/runner/run.hpp"

namespace stint::runner {
namespace {

using controller::Tracker;

/// How long to wait, once scancel has answered, for running jobs to say that they have stopped.
constexpr Duration wait_for_reports{8};

TaskState state_after(const Tracker::Change& change) {
  if (change.kind == Tracker::Change::Kind::queued) return TaskState::queued;
  if (change.kind == Tracker::Change::Kind::running) return TaskState::running;
  if (change.attempt.outcome == Outcome::ok) return TaskState::done;
  return change.attempt.outcome == Outcome::cancelled && change.attempt.counts ? TaskState::cancelled
                                                                               : TaskState::waiting;
}

}  // namespace

std::string cancel(Session& session, const Tracker::Options& options,
                   const std::vector<std::string>& selectors, Sleeper& sleeper) {
  store::Store& store = session.store();
  Tracker tracker(session.ports(), options);
  tracker.adopt(steady_now());
  tracker.listen(steady_now(), true);
  tracker.cancel(selectors, steady_now());

  std::string trouble;
  for (Instant deadline = steady_now() + wait_for_reports;; sleeper.sleep(Duration(0.02))) {
    tracker.listen(steady_now(), true);
    const Tracker::News news = tracker.take_news();
    for (const Tracker::Change& change : news.changes)
      store.put_task({change.attempt.task, state_after(change)});
    for (const protocol::LimitRequest& request : news.limit_requests)
      store.put_limit(request.name, request.amount);
    for (const protocol::CancelRequest& request : news.cancel_requests)
      tracker.cancel(request.selectors, steady_now());
    for (const protocol::Cancelled& answer : news.cancellations) {
      if (!answer.left.empty()) trouble = controller::describe_uncancelled(answer);
    }
    if (tracker.needs_commit()) tracker.commit(steady_now());
    if (tracker.awaits_answer()) deadline = steady_now() + wait_for_reports;
    if (sleeper.stop_signal() != 0 && tracker.awaits_answer())
      trouble = "stopped before scancel had answered";
    if (sleeper.stop_signal() != 0 || steady_now() >= deadline ||
        (!tracker.awaits_answer() && !tracker.is_cancelling()))
      break;
  }
  if (selectors.empty() && !store.run().has_ended) store.end_run(false);
  store.answer_cancel(trouble);
  store.commit();
  session.publish();
  return trouble;
}

}  // namespace stint::runner
