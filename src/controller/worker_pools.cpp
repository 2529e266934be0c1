#include "worker_pools.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "feeder.hpp"

namespace stint::controller {
namespace {

constexpr Duration forecast_interval{0.5};
constexpr Duration ask_interval{5};
/// A successor is asked for this long before a worker stops taking tasks, and earlier by its own wait in the
/// queue.
constexpr double notice_seconds = 60;

int as_count(std::int64_t amount) {
  return static_cast<int>(std::clamp<std::int64_t>(amount, 0, Budget::unlimited));
}

}  // namespace

void WorkerPools::begin_pass() {
  for (auto& entry : pools_) entry.second.waiting.clear();
}

void WorkerPools::note_waiting(Groups::iterator group) {
  Pool& pool = pools_[group->first.route.pool];
  if (pool.waiting.empty()) pool.sample = group->second.front();
  pool.waiting.push_back(group);
}

bool WorkerPools::adjust(bool others_wait, bool& is_delaying, Instant now) {
  for (auto& [id, pool] : pools_) {
    const std::string& verdict = parts_.failures.verdict(id);
    if (!verdict.empty() && !pool.waiting.empty()) {
      for (const Groups::iterator group : pool.waiting) parts_.ready.fail(group, verdict);
      return true;
    }
    if (verdict.empty()) others_wait |= grow(id, pool, is_delaying, now);
  }
  for (const auto& [id, pool] : pools_) shrink(id, pool, others_wait);
  // Those of an earlier controller that no task of this one has asked for.
  std::vector<Allocation*> strangers = parts_.tracker.work().workers();
  std::erase_if(strangers, [&](const Allocation* worker) {
    const Submission& submission = worker->submission;
    return !others_wait || !submission.is_parallel || submission.venue == Venue::machine ||
           pools_.contains(submission.pool) || !worker->attempts().empty();
  });
  parts_.tracker.cancellations().dismiss(strangers);
  return false;
}

bool WorkerPools::grow(Digest id, Pool& pool, bool& is_delaying, Instant now) {
  const std::vector<Allocation*> workers = parts_.tracker.work().workers(id);
  if (workers.empty() && pool.waiting.empty()) return false;
  const auto is_homeless = [&](Groups::iterator group) {
    return std::ranges::none_of(workers, [&](const Allocation* worker) {
      return !worker->is<ExitEvidence>() && suits(parts_, *worker, group->second.front());
    });
  };
  const auto homeless = std::ranges::find_if(pool.waiting, is_homeless);
  const bool is_urgent = homeless != pool.waiting.end();
  if (is_urgent) pool.sample = (*homeless)->second.front();
  if (!is_urgent && now < pool.forecast_at + forecast_interval) return false;
  pool.forecast_at = now;
  const PoolForecast& forecast = pool.forecast = forecast_for(parts_, pool.sample, now);

  int have = 0;
  bool is_any_expiring = false;
  for (const Allocation* worker : workers) {
    const Worker& facts = worker->worker;
    const double life = facts.deadline - facts.started_at;
    const double notice =
        std::min(life / 2, Duration(forecast.longest_time.value_or(std::chrono::minutes(0))).count() +
                               notice_seconds + facts.started_at - worker->submission.submitted_at);
    const bool is_expiring = facts.deadline > 0 && parts_.ports.wall_clock() + notice > facts.deadline;
    is_any_expiring |=
        is_expiring && forecast.longest_way.count() > facts.deadline - parts_.ports.wall_clock();
    if (!is_expiring && !worker->is_closing && !worker->is<ExitEvidence>()) have += facts.capacity.cpus;
  }
  const int lacking = cpus_worth_having(forecast) - have;
  const bool is_queued = std::ranges::any_of(
      workers, [](const Allocation* worker) { return worker->is<Allocation::Pending>(); });
  const bool is_worth_it = (!pool.waiting.empty() || is_any_expiring) && !is_queued && 4 * lacking > have &&
                           now >= pool.asked_at + ask_interval;
  if (!is_urgent && !is_worth_it) return false;

  const std::string& name = parts_.step(parts_.graph.step(pool.sample.task)).workers;
  const workflow::WorkerTable& table = parts_.graph.workflow().workers.at(name);
  const Request& task = pool.sample.request;
  Request fixed = table.request;
  for (const auto& field : place_fields) fixed.*field.member = task.*field.member;
  if (!task.gpu_type.empty()) fixed.gpu_type = task.gpu_type;
  if (name == workflow::WorkerTable::automatic && task.gpus == 0) fixed.gpus = 0;
  const SitePicture* site = parts_.sizer.picture_of(parts_.ports.scheduler.cluster_for(fixed), now);
  if (site == nullptr || !parts_.ports.scheduler.ready(now)) {
    is_delaying = true;
    return false;
  }

  // Where the site keeps its nodes private, a modest worker is sure to fit those that the task does.
  const protocol::Resources share = pool.sample.share();
  const WorkerNodes modest{{std::max(8, share.cpus), std::max(Mebibytes(16'000), share.mem), share.gpus},
                           1,
                           false,
                           std::nullopt,
                           std::nullopt};
  const WorkerNodes nodes = site->worker_nodes({task}).value_or(modest);
  const auto free = [&](LimitId::Kind kind) { return parts_.budget.free({kind}) / fixed.node_count(); };
  protocol::Resources room{as_count(free(LimitId::Kind::cpus)),
                           Mebibytes(std::max<std::int64_t>(0, free(LimitId::Kind::mem))),
                           as_count(free(LimitId::Kind::gpus))};
  WorkerOrder order = shape_workers(forecast, std::max(lacking, share.cpus), fixed, nodes, room);
  // A QOS or an account may allow less for one job than a node has.
  while (site->knows_nodes() && !fixed.cpus && !site->allows({order.request}) &&
         order.capacity.cpus / 2 >= share.cpus && order.capacity.mem.count() / 2 >= share.mem.count()) {
    WorkerNodes smaller = nodes;
    smaller.size = {order.capacity.cpus / 2, Mebibytes(order.request.mem->count() / 2), nodes.size.gpus};
    order = shape_workers(forecast, std::max(lacking, share.cpus), fixed, smaller, room);
  }

  std::set<protocol::JobKey> jobs;
  for (const Allocation* worker : parts_.tracker.work().workers()) {
    if (worker->submission.step == std::string(workers_prefix) + name) jobs.insert(worker->job());
  }
  const Demand demand = demand_of(order.request);
  const Request least{.mem = std::max(share.mem, fixed.mem.value_or(share.mem)),
                      .cpus = std::max(share.cpus, fixed.cpus.value_or(1)),
                      .nodes = fixed.nodes,
                      .gpus = std::max(share.gpus, fixed.gpus)};
  if (const std::string why = parts_.budget.why_never(demand_of(least)); !why.empty()) {
    parts_.failures.note(
        {id, fmt::format("a job for the workers `{}` cannot be asked for: {}", name, why), true});
    is_delaying = true;
    return false;
  }
  const int most_jobs = fixed.node_count() > 1 ? 1 : parts_.ports.scheduler.largest_submission();
  const auto for_nodes = static_cast<std::int64_t>(nodes.count) *
                             std::max(1, nodes.size.cpus / std::max(1, order.capacity.cpus)) -
                         std::ssize(workers);
  order.count = as_count(std::min<std::int64_t>(
      {order.count, most_jobs, parts_.budget.room_for(demand).free, parts_.budget.free(jobs_limit),
       table.most.value_or(Budget::unlimited) - std::ssize(jobs),
       is_urgent || is_any_expiring || !site->knows_nodes() ? std::max<std::int64_t>(for_nodes, 1)
                                                            : for_nodes}));
  if (order.count > 0 && share.fits_in(order.capacity)) {
    pool.asked_at = now;
    if (!task.other_partitions.empty()) order.request.other_partitions = site->alternatives({order.request});
    submit(id, name, order, now);
    return false;
  }
  // The workers that hold the room cannot run this task, so once they have nothing else, they must make way.
  for (Allocation* worker : is_urgent ? workers : std::vector<Allocation*>())
    worker->is_closing |= !is_wanted(pool, *worker);
  return is_urgent;
}

bool WorkerPools::is_wanted(const Pool& pool, const Allocation& worker) const {
  return std::ranges::any_of(
      pool.waiting, [&](Groups::iterator group) { return suits(parts_, worker, group->second.front()); });
}

void WorkerPools::submit(Digest id, const std::string& name, const WorkerOrder& order, Instant now) {
  const workflow::Workflow& workflow = parts_.graph.workflow();
  const int nodes = order.request.node_count();
  NewSubmission workers{.origin = id,
                        .settings = {.folder = workflow.folder,
                                     .file_wait = workflow.settings.file_wait,
                                     .time_limit = order.request.time,
                                     .idle = workflow.workers.at(name).idle,
                                     .capacity = order.capacity,
                                     .uses_grant = true},
                        .capacity = order.capacity};
  Submission& submission = workers.submission;
  submission.step = std::string(workers_prefix) + name;
  submission.request = order.request;
  submission.is_on_each_node = nodes > 1;
  if (nodes > 1) submission.request.ntasks_per_node = 1;
  submission.pool = id;
  submission.is_parallel = true;
  submission.demand =
      demand_of({.mem = order.request.mem, .cpus = order.request.cpus, .gpus = order.request.gpus});
  workers.tasks.resize(static_cast<std::size_t>(order.count) * static_cast<std::size_t>(nodes));
  parts_.tracker.submissions().submit(std::move(workers), now);
}

void WorkerPools::shrink(Digest id, const Pool& pool, bool others_wait) {
  const std::vector<Allocation*> workers = parts_.tracker.work().workers(id);
  protocol::Resources running;
  for (const Allocation* worker : workers)
    running = running.plus(worker->worker.capacity, worker->takes_tasks() ? 1 : 0);
  std::vector<Allocation*> spare;
  for (auto next = workers.rbegin(); next != workers.rend(); ++next) {
    Allocation& worker = **next;
    if (!worker.attempts().empty() || worker.is<ExitEvidence>() || worker.is_closing) continue;
    const protocol::Resources others = running.plus(worker.worker.capacity, worker.takes_tasks() ? -1 : 0);
    // One that is queued may be the successor of those that run.
    const bool has_lasting_others =
        worker.takes_tasks() || worker.submission.open_count() > 1 || pool.forecast.cpu_time == Duration(0);
    const bool is_spare =
        pool.forecast.cpu_time == Duration(0) || (pool.forecast.widest.fits_in(others) && has_lasting_others);
    if (is_wanted(pool, worker) || (!is_spare && !others_wait)) continue;
    running = others;
    spare.push_back(&worker);
  }
  parts_.tracker.cancellations().dismiss(spare);
}

}  // namespace stint::controller
