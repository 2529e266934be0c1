#include "feeder.hpp"

#include <algorithm>
#include <cmath>

namespace stint::controller {
namespace {

/// Tasks up to this long are sent ahead, so that no slot waits for a round trip to the controller.
constexpr Duration longest_brief_task{5};
/// How much work is sent ahead, for each slot.
constexpr Duration work_ahead{1};
constexpr double most_ahead = 2000;
constexpr double longest_start_seconds = 15;

bool may_have_gpus(const workflow::Step& step) { return step.share_gpu || step.amount("gpus"); }

/// Whether its last task is likely to be waiting for memory that the others were not expected to use.
bool holds_back_last(const Allocation& worker, double now) {
  if (worker.attempts().size() < 2) return false;
  const LiveAttempt& last = worker.attempts().rbegin()->second;
  if (last.is_sent_ahead || last.running_since || now - last.attempt.sent_at < longest_start_seconds)
    return false;
  return std::ranges::any_of(worker.attempts(), [](const auto& entry) {
    const Sharing& sharing = entry.second.attempt.sharing;
    return sharing.memory || (sharing.gpu && sharing.gpu->is_shared);
  });
}

}  // namespace

bool suits(const PlacementParts& parts, const Allocation& worker, const Sized& task) {
  const Worker& facts = worker.worker;
  // With no `time` to go by, it needs twice what its step has taken, within half of the worker's life.
  const Duration usual =
      2 * parts.sizer.evidence(parts.graph.step(task.task)).longest_time().value_or(Duration(0));
  const Duration needed = task.request.time
                              ? *task.request.time
                              : std::min(usual, Duration(facts.deadline - facts.started_at) / 2);
  const bool ends_in_time =
      facts.deadline == 0 || parts.ports.wall_clock() + needed.count() <= facts.deadline;
  return !worker.is_closing && ends_in_time &&
         (worker.submission.is_parallel ? task.share().fits_in(facts.capacity)
                                        : is_fair_use(task.share(), facts.capacity));
}

Feeder::Feeder(const PlacementParts& parts)
    : parts_(parts), has_gpu_steps_(std::ranges::any_of(parts.graph.workflow().steps, may_have_gpus)) {}

bool Feeder::give(Allocation& worker, Groups::iterator group, double lowest_priority, bool is_ahead,
                  Holdup& holdup) {
  if (group->second.empty() || !worker.takes_tasks() || parts_.reservations.is_reserved(worker)) return false;
  const Sized& next = group->second.front();
  const bool may_take_idle_gpu = !next.shares_gpu() || worker.submission.venue != Venue::machine ||
                                 !parts_.budget.obstacle(worker, {{{LimitId::Kind::gpus}, 1}});
  auto devices =
      is_ahead ? std::vector<int>() : worker.find_room(next.share(), next.sharing, may_take_idle_gpu);
  if (!devices || !suits(parts_, worker, next)) return false;
  if (-next.rank.priority < lowest_priority) {
    holdup.is_outranked = true;
    return false;
  }
  if (const auto limit = parts_.budget.obstacle(worker, group->first.uses)) {
    if (!is_ahead) holdup.limit = limit;
    return false;
  }
  Sized sized = parts_.ready.take(group);
  if (sized.sharing.gpu) sized.sharing.gpu->devices = std::move(*devices);
  if (sized.sharing.memory) sized.sharing.memory->pool = worker.worker.capacity.mem;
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

bool Feeder::feed(graph::StepIndex step, Groups::iterator group, double lowest_priority, bool may_send_ahead,
                  Holdup& holdup) {
  const std::size_t before = group->second.size();
  const std::vector<Allocation*> workers = parts_.tracker.work().workers(group->first.route.pool);
  for (Allocation* worker : workers) {
    while (give(*worker, group, lowest_priority, false, holdup)) {
    }
  }
  if (!group->second.empty() && !holdup.is_outranked) {
    const Sized& next = group->second.front();
    const auto holder = std::ranges::find_if(workers, [&](const Allocation* worker) {
      return worker->takes_tasks() && suits(parts_, *worker, next);
    });
    parts_.reservations.note_waiting(next.task, holdup.limit, holder == workers.end() ? nullptr : *holder);
  }
  // What is sent ahead keeps its limits in use, so it must not pass a task that waits for one of them.
  for (const auto& use : group->second.empty() ? Demand() : group->first.uses) {
    const Rank& own = group->second.front().rank;
    may_send_ahead &= !parts_.ready.is_awaited_before(use.first, own) &&
                      !parts_.reservations.is_awaited_by_another(use.first, own.task);
  }
  // It would also start after a failure.
  const Duration typical = parts_.sizer.evidence(step).typical_time().value_or(Duration::max());
  if (group->second.empty() || !may_send_ahead || typical > longest_brief_task ||
      parts_.graph.workflow().settings.fail_fast || group->first.route.needs_job() ||
      group->second.front().shares_gpu())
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
    while (worker->attempts().size() < slots + ahead && give(*worker, group, lowest_priority, true, holdup)) {
    }
  }
  return group->second.size() != before;
}

void Feeder::put_large_gpu_shares_first(std::vector<graph::StepIndex>& steps, Instant now) {
  if (steps.size() < 2 || !has_gpu_steps_) return;
  std::map<graph::StepIndex, Mebibytes> sizes;
  for (const graph::StepIndex step : steps) {
    const workflow::Step& model = parts_.step(step);
    if (!may_have_gpus(model)) continue;
    parts_.ready.size_ahead(step, lookahead_for_workers(model, parts_.options), now);
    const auto groups = parts_.ready.groups(step);
    if (groups.empty() || !groups.front()->second.front().shares_gpu()) continue;
    const GpuShare& share = *groups.front()->second.front().sharing.gpu;
    sizes[step] = share.mem.mean > Mebibytes() ? share.mem.mean : Mebibytes(Budget::no_limit);
  }
  std::erase_if(steps, [&](graph::StepIndex step) { return parts_.ready.size(step) == 0; });
  const auto standing = [&](graph::StepIndex step) {
    return std::pair(parts_.ready.first_rank(step).priority, parts_.ready.ranking().depth(step));
  };
  for (auto first = steps.begin(); first != steps.end();) {
    const auto last = std::find_if(first + 1, steps.end(), [&](graph::StepIndex step) {
      return !sizes.contains(*first) || !sizes.contains(step) || standing(step) != standing(*first);
    });
    std::stable_sort(first, last,
                     [&](graph::StepIndex a, graph::StepIndex b) { return sizes.at(a) > sizes.at(b); });
    first = last;
  }
}

void Feeder::rebalance() {
  const std::vector<Allocation*> workers = parts_.tracker.work().workers();
  for (Allocation* full : workers) {
    const bool is_crowded = holds_back_last(*full, parts_.ports.wall_clock());
    const auto surplus = is_crowded ? 1 : std::ssize(full->attempts()) - full->slots();
    if (surplus <= 0) continue;
    const LiveAttempt& last = full->attempts().rbegin()->second;
    Sharing anywhere = last.attempt.sharing;
    if (anywhere.gpu) anywhere.gpu->devices.clear();
    const auto could_run_it = [&](const Allocation* other) {
      return other->submission.pool == full->submission.pool && other->takes_tasks() && other != full &&
             other->find_room(last.share, anywhere) &&
             (other->submission.is_parallel ? last.share.fits_in(other->worker.capacity)
                                            : is_fair_use(last.share, other->worker.capacity));
    };
    if (!(last.is_sent_ahead || is_crowded) || last.is_withdrawn ||
        std::ranges::none_of(workers, could_run_it))
      continue;
    full->is_crowded |= is_crowded;
    const std::vector<int> members = full->members();
    for (auto member = members.end() - (surplus + 1) / 2; member != members.end(); ++member)
      parts_.tracker.cancellations().withdraw(*full, *member);
  }
}

}  // namespace stint::controller
