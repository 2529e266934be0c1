#include "provisioner.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace stint::controller {
namespace {

/// A task that has run this long is known to be no short one.
constexpr Duration long_task{30};
constexpr Duration wait_for_more{5};
constexpr Duration stay_interval{20};

}  // namespace

bool Provisioner::provide(graph::StepIndex step, Groups::iterator group, Holdup& holdup, Instant now) {
  const bool is_here = group->first.route.kind == Route::Kind::machine;
  return is_here ? start_on_machine(group, holdup, now) : submit_packs(step, group, holdup, now);
}

bool Provisioner::start_on_machine(Groups::iterator group, Holdup& holdup, Instant now) {
  const Digest pool = group->first.route.pool;
  ActiveWork& work = parts_.tracker.work();
  if (const std::string& verdict = parts_.failures.verdict(pool); !verdict.empty()) {
    parts_.ready.fail(group, verdict);
    return true;
  }
  const Options& options = parts_.options;
  const std::vector<Allocation*> own = work.workers(pool);
  const auto cannot_hold = [&](const Allocation* worker) {
    return worker->takes_tasks() && !group->second.front().share().fits_in(worker->worker.capacity);
  };
  if (!own.empty() && std::ranges::all_of(own, cannot_hold)) {
    const protocol::Resources& has = own.front()->worker.capacity;
    parts_.ready.fail(group,
                      fmt::format("it needs {}, and a node of this allocation has {}",
                                  describe(group->second.front().request),
                                  describe(Request{.mem = has.mem, .cpus = has.cpus, .gpus = has.gpus})));
    return true;
  }
  for (const Allocation* other : work.workers()) {
    if (other->submission.pool == pool && !other->is_closing && !other->is<ExitEvidence>()) {
      if (!holdup.limit) holdup.limit = parts_.budget.room_for(group->first.uses).obstacle;
      return false;
    }
    // A second worker would not know which GPUs the first has handed out.
    if (other->submission.venue == Venue::machine && other->assigned().gpus > 0) return false;
  }
  holdup.limit = parts_.budget.room_for(group->first.uses).obstacle;
  if (holdup.limit) return false;
  if (!parts_.ports.machine.ready(now)) {
    holdup.is_brief = true;
    return false;
  }
  const workflow::Workflow& workflow = parts_.graph.workflow();
  NewSubmission worker{
      .origin = pool,
      .settings = {.folder = workflow.folder,
                   .file_wait = options.venue == Venue::machine ? Duration(0) : workflow.settings.file_wait,
                   .idle = short_idle,
                   .capacity = options.machine,
                   .gpus = options.machine_gpus,
                   .beats = true},
      .capacity = options.machine};
  // Where no GPU is found, tasks that ask for one run all the same.
  if (options.machine.gpus == 0)
    worker.capacity.gpus = worker.settings.capacity->gpus = Budget::unlimited / 2;
  worker.submission.venue = Venue::machine;
  worker.submission.pool = pool;
  worker.submission.is_parallel = true;
  worker.tasks.resize(static_cast<std::size_t>(std::max(1, options.allocation_nodes)));
  if (options.allocation_nodes > 0) {
    worker.settings = {.folder = workflow.folder,
                       .file_wait = workflow.settings.file_wait,
                       .idle = 3 * stay_interval + workflow.settings.file_wait,
                       .capacity = protocol::Resources(),
                       .uses_grant = true,
                       .beats = true};
    worker.capacity = {};
    worker.submission.step = std::string(workers_prefix) + "allocation";
    worker.submission.is_on_each_node = true;
    parts_.tracker.submissions().submit(std::move(worker), now);
    return true;
  }
  // It waits in no queue, so it can be given tasks at once.
  Allocation& allocation = *parts_.tracker.submissions().submit(std::move(worker), now).allocations().front();
  allocation.worker.started_at = parts_.ports.wall_clock();
  work.set_state(allocation, Allocation::Running());
  return true;
}

bool Provisioner::submit_packs(graph::StepIndex step, Groups::iterator group, Holdup& holdup, Instant now) {
  const Sized& first = group->second.front();
  Request request = first.request;
  for (const Sized& sized : group->second) {
    request.mem = std::max(request.mem, sized.request.mem);
    request.time = std::max(request.time, sized.request.time);
  }
  const Digest origin = Hasher().add(parts_.step(step).name).add(describe(group->first.request)).digest();
  if (const std::string& verdict = parts_.failures.verdict(origin); !verdict.empty()) {
    parts_.ready.fail(group, verdict);
    return true;
  }

  std::int64_t have = 0;
  std::size_t held = 0;
  Duration running{0};
  for (const Allocation* worker : parts_.tracker.work().workers(group->first.route.pool)) {
    if (worker->is_closing || worker->is<ExitEvidence>() ||
        !is_fair_use(first.share(), worker->worker.capacity))
      continue;
    ++have;
    held += worker->attempts().size();
    if (!worker->attempts().empty())
      running = std::max(running, now - worker->attempts().begin()->second.running_since.value_or(now));
  }
  const auto typical = parts_.sizer.evidence(step).typical_time();
  const std::size_t tasks = held + parts_.ready.size(step) * group->second.size() / parts_.ready.sized(step);
  const std::size_t pack = typical || running >= long_task
                               ? automatic_pack(std::max(typical.value_or(running), running / 2), tasks)
                               : divide_up(tasks, fewest_automatic_packs);
  const Demand demand = demand_of(request);
  const auto busy = std::min<std::int64_t>(have, static_cast<std::int64_t>(held));
  const std::int64_t wanted = std::min(static_cast<std::int64_t>(divide_up(tasks, pack)),
                                       busy + parts_.budget.room_for(group->first.uses).free);
  const std::int64_t count =
      std::min({wanted - have, parts_.budget.room_for(demand).free, parts_.budget.free(jobs_limit)});
  if (count <= 0 || 4 * count < have) return false;
  if ((have > 0 && now < asked_at_[origin] + wait_for_more) || !parts_.ports.scheduler.ready(now)) {
    holdup.is_brief = true;
    return false;
  }

  if (request.time) {
    const auto longer = *request.time + minutes_at_least(automatic_pack_time);
    request.time = std::max(*request.time, std::min(longer, first.longest_job.value_or(longer)));
  }
  const workflow::Workflow& workflow = parts_.graph.workflow();
  NewSubmission workers{.origin = origin,
                        .settings = {workflow.folder, workflow.settings.file_wait, request.time, short_idle},
                        .capacity = {request.total_cpus(), request.mem.value_or(Mebibytes()), request.gpus}};
  workers.submission.step = parts_.step(step).name;
  workers.submission.request = request;
  workers.submission.pool = group->first.route.pool;
  workers.submission.demand = demand;
  workers.tasks.resize(
      static_cast<std::size_t>(std::min<std::int64_t>(count, parts_.ports.scheduler.largest_submission())));
  asked_at_[origin] = now;
  parts_.tracker.submissions().submit(std::move(workers), now);
  return true;
}

void Provisioner::keep_allocation_workers(Instant now) {
  if (parts_.options.allocation_nodes == 0 || now < told_to_stay_at_ + stay_interval) return;
  told_to_stay_at_ = now;
  for (Allocation* worker : parts_.tracker.work().workers()) {
    if (worker->takes_tasks() && worker->attempts().empty())
      parts_.tracker.submissions().order(*worker, protocol::Order::Kind::stay);
  }
}

void Provisioner::dismiss_spare_workers() {
  const std::vector<Allocation*> workers = parts_.tracker.work().workers();
  std::set<Digest> awaiting_tasks;  // Pools with tasks on their way back from a worker, or that may yet be.
  for (const Allocation* worker : workers) {
    if (worker->attempts().size() > 1 && worker->attempts().rbegin()->second.is_sent_ahead)
      awaiting_tasks.insert(worker->submission.pool);
  }
  const auto may_get_more = [&] {
    return std::ranges::any_of(parts_.graph.workflow().order, [&](graph::StepIndex step) {
      return (parts_.step(step).reuse || parts_.step(step).pack == workflow::Step::automatic_pack) &&
             parts_.ready.expects_more(step);
    });
  };
  std::vector<Allocation*> spare;
  for (Allocation* worker : workers) {
    LiveSubmission& submission = worker->submission;
    if (submission.is_parallel || worker->is<ExitEvidence>()) continue;
    // With no `time`, nothing else keeps it within the site's default limit.
    const bool is_old = worker->worker.started_at > 0 && worker->worker.tasks_given > 0 &&
                        parts_.ports.wall_clock() - worker->worker.started_at > automatic_pack_time.count();
    const auto step = is_old || worker->attempts().empty()
                          ? parts_.graph.workflow().find_step(submission.step)
                          : std::nullopt;
    worker->is_closing |= is_old && step && parts_.step(*step).pack == workflow::Step::automatic_pack;
    if (!worker->attempts().empty() || (awaiting_tasks.contains(submission.pool) && parts_.ready.is_empty()))
      continue;
    if (worker->is<Allocation::Pending>()) {
      if (!step || (parts_.ready.size(*step) == 0 && !parts_.ready.expects_more(*step)))
        spare.push_back(worker);
      continue;
    }
    // What is ready and does not suit it may need what it holds.
    const bool holds_up_others =
        submission.throttle > 0 && std::ssize(submission.allocations()) > submission.throttle;
    if (holds_up_others || !parts_.ready.is_empty() || !may_get_more()) spare.push_back(worker);
  }
  parts_.tracker.cancellations().dismiss(spare);
}

}  // namespace stint::controller
