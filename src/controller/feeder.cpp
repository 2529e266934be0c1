#include <algorithm>
#include <cmath>

#include "placement.hpp"

namespace stint::controller {
namespace {

/// Tasks up to this long are sent ahead, so that no slot waits for a round trip to the controller.
constexpr Duration longest_brief_task{5};
/// How much work is sent ahead, for each slot.
constexpr Duration work_ahead{1};
constexpr double most_ahead = 2000;

bool has_room(const Allocation& worker, const protocol::Resources& share) {
  return worker.attempts().empty() ||
         (worker.submission.is_parallel && worker.assigned().plus(share).fits_in(worker.worker.capacity));
}

}  // namespace

bool Feeder::suits(const Allocation& worker, const Sized& task) const {
  const double now = parts_.ports.wall_clock();
  const bool ends_in_time =
      worker.worker.deadline == 0 ||
      now + Duration(task.request.time.value_or(std::chrono::minutes(0))).count() <= worker.worker.deadline;
  return worker.takes_tasks() && ends_in_time &&
         (worker.submission.is_parallel || is_fair_use(task.share(), worker.worker.capacity));
}

bool Feeder::give(Allocation& worker, Groups::iterator group, bool is_ahead, Holdup& holdup) {
  if (group->second.empty() || !suits(worker, group->second.front())) return false;
  if (!is_ahead && !has_room(worker, group->second.front().share())) return false;
  if (const auto limit = parts_.budget.obstacle(worker, group->first.uses)) {
    if (!is_ahead) holdup.limit = limit;
    return false;
  }
  Sized sized = parts_.ready.take(group);
  const graph::TaskIndex task = sized.task;
  const auto mem =
      sized.request.mem && !worker.submission.is_parallel ? worker.worker.capacity.mem : sized.request.mem;
  auto attempt = parts_.ready.prepare(std::move(sized), mem, true);
  if (!attempt) return true;
  attempt->live.is_sent_ahead = attempt->spec.is_brief = is_ahead;
  if (!is_ahead) parts_.graph.set_state(task, TaskState::running);
  parts_.tracker.submissions().give(worker, std::move(*attempt));
  return true;
}

bool Feeder::feed(graph::StepIndex step, Groups::iterator group, bool may_send_ahead, Holdup& holdup) {
  const std::size_t before = group->second.size();
  const std::vector<Allocation*> workers = parts_.tracker.work().workers(group->first.route.pool);
  for (Allocation* worker : workers) {
    while (give(*worker, group, false, holdup)) {
    }
  }
  // What is sent ahead would start even after a failure.
  const Duration typical = parts_.sizer.evidence(step).typical_time().value_or(Duration::max());
  if (group->second.empty() || !may_send_ahead || typical > longest_brief_task ||
      parts_.graph.workflow().settings.fail_fast || group->first.route.needs_job())
    return group->second.size() != before;
  for (Allocation* worker : workers) {
    const auto slots = static_cast<std::size_t>(
        std::max(1, worker->slots() / std::max(1, group->first.request.total_cpus())));
    // The last tasks are kept for whichever slot is free first.
    if (parts_.ready.size(step) < 4 * slots) continue;
    const double for_time =
        static_cast<double>(slots) * std::ceil(work_ahead / std::max(typical, Duration(0.001)));
    const std::size_t ahead = std::min(static_cast<std::size_t>(std::min(for_time, most_ahead)),
                                       parts_.ready.size(step) / (2 * workers.size()));
    // Each sending costs a commit, so it waits until half of the last is done.
    if (worker->attempts().size() > slots + ahead / 2 && !parts_.tracker.submissions().has_unsent()) continue;
    while (worker->attempts().size() < slots + ahead && give(*worker, group, true, holdup)) {
    }
  }
  return group->second.size() != before;
}

void Feeder::rebalance() {
  const std::vector<Allocation*> workers = parts_.tracker.work().workers();
  for (Allocation* full : workers) {
    const auto surplus = std::ssize(full->attempts()) - full->slots();
    if (surplus <= 0) continue;
    const LiveAttempt& last = full->attempts().rbegin()->second;
    const auto could_run_it = [&](const Allocation* other) {
      return other->submission.pool == full->submission.pool && other->takes_tasks() &&
             has_room(*other, last.share) &&
             (other->submission.is_parallel ? last.share.fits_in(other->worker.capacity)
                                            : is_fair_use(last.share, other->worker.capacity));
    };
    if (!last.is_sent_ahead || last.is_withdrawn || std::ranges::none_of(workers, could_run_it)) continue;
    const std::vector<int> members = full->members();
    for (auto member = members.end() - (surplus + 1) / 2; member != members.end(); ++member)
      parts_.tracker.cancellations().withdraw(*full, *member);
  }
}

}  // namespace stint::controller
