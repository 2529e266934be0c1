#include "stint/graph/ids.hpp"
#include "tracker.hpp"

namespace stint::controller {
namespace {

/// Slurm lets a job overrun its limit a little, and clocks differ.
constexpr Duration overrun{600};

TaskRow row_after(const Change& change) {
  const Attempt& attempt = change.attempt;
  if (change.kind == Change::Kind::queued) return {attempt.task, TaskState::queued};
  if (change.kind == Change::Kind::running) return {attempt.task, TaskState::running};
  if (attempt.outcome == Outcome::ok) return {attempt.task, TaskState::done};
  if (!attempt.outcome || !attempt.counts || attempt.outcome == Outcome::evicted)
    return {attempt.task, TaskState::waiting};
  if (attempt.outcome == Outcome::cancelled) return {attempt.task, TaskState::cancelled};
  return {attempt.task, TaskState::failed, attempt.cause};
}

/// Empty if the attempt may still be in flight.
std::string_view why_over(const Allocation& allocation, const LiveAttempt& live, bool is_dead, double now) {
  const Attempt& attempt = live.attempt;
  if (live.interruption || attempt.has_reported()) return "its job was stopped";
  if (is_dead) return "its job has ended with no report";
  double deadline = allocation.worker.deadline;
  if (attempt.request.time && attempt.measurement.started_at > 0)
    deadline = attempt.measurement.started_at + Duration(*attempt.request.time).count();
  return deadline > 0 && Duration(now - deadline) > overrun ? "its time limit has passed with no report" : "";
}

}  // namespace

void catch_up(const Ports& ports, const std::string& folder, const std::set<protocol::JobKey>& dead) {
  const Instant now;
  Tracker tracker(ports, folder, Duration(0), false, now);
  tracker.listen(now, true);
  const std::vector<std::string> skipped = ports.journal.skipped();
  const auto put = [&](const TaskRow& row) {
    const bool is_skipped = row.state == TaskState::cancelled && graph::selects_any(skipped, row.id);
    ports.journal.put_task(is_skipped ? TaskRow{row.id, TaskState::skipped, graph::skipped_by_user} : row);
  };
  for (const Change& change : tracker.take_events().changes) put(row_after(change));
  for (auto& entry : tracker.work().submissions()) {
    for (const Allocation* allocation : entry.second.allocations()) {
      const bool is_dead = dead.contains(allocation->worker.key);
      for (const auto& held : allocation->attempts()) {
        const Attempt& attempt = held.second.attempt;
        const std::string_view why = why_over(*allocation, held.second, is_dead, ports.wall_clock());
        const bool is_cancelled = attempt.cancel_requested && attempt.counts;
        if (!why.empty()) put({attempt.task, is_cancelled ? TaskState::cancelled : TaskState::waiting, why});
      }
    }
  }
  tracker.commit(now);
}

}  // namespace stint::controller
