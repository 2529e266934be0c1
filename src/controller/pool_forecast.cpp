#include "pool_forecast.hpp"

#include <algorithm>
#include <cmath>

namespace stint::controller {
namespace {

using protocol::Resources;
using std::chrono::minutes;

/// A task that has not been timed, and has no `time`, is taken to be this long.
constexpr Duration unknown_time{10};
/// A worker's share of the work should last this long at least.
constexpr Duration shortest_stretch{10};
/// Larger jobs wait longer on a partition whose nodes are shared.
constexpr int usual_most_cpus = 32;
constexpr int usual_most_jobs = 8;
/// Keeps sums of shares within their type.
constexpr std::size_t widest_counted = 100'000;

Resources most_of(const Resources& a, const Resources& b) {
  return {std::max(a.cpus, b.cpus), std::max(a.mem, b.mem), std::max(a.gpus, b.gpus)};
}

/// The request of one of the step's ready tasks, or else as much as its keys give without an expression.
Request typical_request(const PlacementParts& parts, graph::StepIndex step) {
  if (const auto groups = parts.ready.groups(step); !groups.empty())
    return groups.front()->second.front().request;
  const workflow::Step& model = parts.step(step);
  const auto literal = [&](std::string_view key) -> std::optional<double> {
    const auto& node = model.amount(key);
    return node && node->kind == expr::Node::Kind::literal ? std::optional(node->value.amount())
                                                           : std::nullopt;
  };
  Request request;
  if (const auto cpus = literal("cpus")) request.cpus = static_cast<int>(round_up(*cpus));
  if (const auto mem = literal("mem")) request.mem = Mebibytes::at_least(*mem);
  if (const auto time = literal("time")) request.time = minutes_at_least(Duration(*time));
  request.gpus = static_cast<int>(round_up(literal("gpus").value_or(model.amount("gpus") ? 1 : 0)));
  return request;
}

/// The part of one GPU that each of the step's tasks is likely to take, and the least that it may turn out
/// to. `room` is that of a worker's GPU, or zero.
std::pair<double, double> gpu_parts(const PlacementParts& parts, graph::StepIndex step, Mebibytes room) {
  constexpr double smallest_part = 1.0 / 16;
  constexpr double hoped_for = 1.0 / 8;
  const auto groups = parts.ready.groups(step);
  const auto& key = parts.step(step).amount("gpus");
  const double gpus = key && key->kind == expr::Node::Kind::literal ? key->value.amount() : 1;
  const GpuShare share = groups.empty()
                             ? GpuShare{parts.step(step).share_gpu || gpus < 1, gpus < 1 ? gpus : 0}
                             : groups.front()->second.front().sharing.gpu.value_or(GpuShare());
  if (!share.is_shared) return {1, 1};
  room = std::max(room, share.type_mem);
  const bool is_known = room > Mebibytes() && share.mem.mean > Mebibytes();
  const double by_memory = is_known ? 1 / std::max(1.0, std::floor(room.bytes() / share.mem.mean.bytes()))
                           : share.fraction > 0 ? 0
                                                : 0.5;
  const double likely = std::max({by_memory, share.fraction, smallest_part});
  return {likely, std::min(likely, std::max(share.fraction, hoped_for))};
}

/// Tasks that share GPUs need fewer than they ask for.
void count_shared_gpus(const PlacementParts& parts, const Sized& sample,
                       const std::map<graph::StepIndex, double>& gpus_asked, PoolForecast& forecast) {
  Mebibytes room;
  for (const Allocation* worker : parts.tracker.work().workers(sample.route.pool)) {
    for (const Gpu& gpu : worker->worker.gpus) room = std::max(room, gpu.room);
  }
  double asked = 0;
  double likely = 0;
  double least = 0;
  for (const auto& [step, gpus] : gpus_asked) {
    const auto each = gpu_parts(parts, step, room);
    asked += gpus;
    likely += gpus * each.first;
    least += gpus * each.second;
  }
  const auto scaled = [&](double needed) {
    return std::max(forecast.largest.gpus,
                    static_cast<int>(round_up(forecast.widest.gpus * needed / std::max(1.0, asked))));
  };
  forecast.fewest_gpus = scaled(least);
  forecast.widest.gpus = scaled(likely);
}

bool is_chain(const workflow::Workflow& workflow, graph::StepIndex step) {
  return std::ranges::any_of(workflow.steps[step].dependencies, [&](const workflow::Dependency& one) {
    return workflow.references[one.reference].target == step;
  });
}

/// The MiB that keep so many CPUs busy with the tasks that need most. A step that is only a small part of the
/// run can go a few tasks at a time.
double memory_to_fill(const PoolForecast& forecast, int cpus) {
  constexpr int parts_of_run = 16;
  const Duration part =
      std::max({forecast.longest_way, forecast.cpu_time / cpus, Duration(1)}) / parts_of_run;
  const auto per_cpu = [](const StepLoad& load) {
    return static_cast<double>(load.share.mem.count()) / load.share.cpus;
  };
  double most = 0;
  for (std::vector<StepLoad> stretch : forecast.stretches) {
    std::ranges::sort(stretch, std::greater(), per_cpu);
    double memory = 0;
    double free = cpus;
    for (const StepLoad& load : stretch) {
      const double taken =
          std::min(free, std::min<double>(load.at_once, std::ceil(load.time / part)) * load.share.cpus);
      memory += taken * per_cpu(load);
      free -= taken;
    }
    most = std::max(most, memory);
  }
  return most;
}

}  // namespace

PoolForecast forecast_for(const PlacementParts& parts, const Sized& sample, Instant now) {
  const workflow::Workflow& workflow = parts.graph.workflow();
  const workflow::Step& own = parts.step(parts.graph.step(sample.task));
  const Ranking& ranking = parts.ready.ranking();
  PoolForecast forecast{.largest = sample.share(),
                        .longest_time = sample.request.time,
                        .has_task_without_time = !sample.request.time};
  std::map<graph::StepIndex, double> gpus_asked;
  Duration longest_running{0};
  for (const Allocation* worker : parts.tracker.work().workers(sample.route.pool)) {
    for (const auto& entry : worker->attempts())
      longest_running = std::max(longest_running, now - entry.second.running_since.value_or(now));
  }

  std::map<std::size_t, std::vector<StepLoad>> by_depth;  // Steps of one depth never wait for each other.
  std::vector<StepLoad> under_way;
  for (const graph::StepIndex step : workflow.order) {
    const workflow::Step& model = parts.step(step);
    const graph::StepCounts& counts = parts.graph.counts(step);
    const auto count = [&](TaskState state) { return counts.tasks[static_cast<std::size_t>(state)]; };
    const std::size_t in_flight = count(TaskState::queued) + count(TaskState::running);
    const std::size_t left = count(TaskState::waiting) + in_flight + counts.open_loops;
    if (left == 0 || !model.run || model.local || model.workers != own.workers) continue;
    const Request request = typical_request(parts, step);
    const bool is_elsewhere =
        own.workers == workflow::WorkerTable::automatic && (request.gpus > 0) != (sample.request.gpus > 0);
    if (is_elsewhere || !may_use_worker(model, request)) continue;
    const Mebibytes like_sample(sample.share().mem.count() / sample.share().cpus * request.total_cpus());
    const Resources share{request.total_cpus(), request.mem.value_or(like_sample), request.gpus};
    forecast.largest = most_of(forecast.largest, share);
    if (share.gpus > 0) gpus_asked[step] = static_cast<double>(left) * share.gpus;
    for (const Groups::iterator group : parts.ready.groups(step)) {
      if (group->first.route.pool != sample.route.pool) continue;
      forecast.largest = most_of(forecast.largest, group->second.front().share());
      forecast.longest_time = std::max(forecast.longest_time, group->first.request.time);
    }
    forecast.longest_time = std::max(forecast.longest_time, request.time);
    forecast.has_task_without_time |= !model.amount("time");

    const auto most = static_cast<std::size_t>(
        std::min<std::int64_t>(parts.budget.limit({LimitId::Kind::step, model.name}), widest_counted));
    const std::size_t startable = std::min(most, parts.ready.size(step) + in_flight);
    const std::size_t at_once =
        is_chain(workflow, step) ? std::max<std::size_t>(1, startable) : std::min(most, left);
    // A limit is seldom used up, and a task that is still running may be far from its end.
    const Duration guess =
        std::max(request.time ? Duration(*request.time) / 4 : unknown_time, 2 * longest_running);
    const Duration each = parts.sizer.evidence(step).typical_time().value_or(guess);
    const Duration time = each * static_cast<double>(left);
    by_depth[ranking.depth(step)].push_back({share, static_cast<int>(at_once), time});
    under_way.push_back({share, static_cast<int>(startable), time});
    forecast.cpu_time += time * share.cpus;
    forecast.longest_way = std::max(forecast.longest_way, each + ranking.way_after(step));
  }
  forecast.stretches.push_back(std::move(under_way));
  for (auto& level : by_depth) forecast.stretches.push_back(std::move(level.second));
  forecast.widest = forecast.largest;
  for (const std::vector<StepLoad>& stretch : forecast.stretches) {
    Resources all;
    for (const StepLoad& load : stretch) all = all.plus(load.share, load.at_once);
    forecast.widest = most_of(forecast.widest, all);
  }
  if (!gpus_asked.empty()) count_shared_gpus(parts, sample, gpus_asked, forecast);
  return forecast;
}

int cpus_worth_having(const PoolForecast& forecast) {
  // More than this many could shorten the run only by a small part of its longest way.
  const double for_work =
      std::ceil(forecast.cpu_time / std::max(shortest_stretch, forecast.longest_way / 8) * 2);
  return std::max(forecast.largest.cpus, static_cast<int>(std::min<double>(forecast.widest.cpus, for_work)));
}

WorkerOrder shape_workers(const PoolForecast& forecast, int cpus, const Request& fixed,
                          const WorkerNodes& nodes, const Resources& room) {
  const Resources& widest = forecast.widest;
  const auto in_proportion = [&](double amount, int to_cpus) {
    return std::ceil(amount * std::min(1.0, static_cast<double>(to_cpus) / widest.cpus));
  };
  // No more CPUs than a node's memory and GPUs can keep busy.
  int most = nodes.size.cpus;
  if (widest.mem > nodes.size.mem)
    most = std::min(most,
                    static_cast<int>(std::ceil(widest.cpus * nodes.size.mem.bytes() / widest.mem.bytes())));
  const std::int64_t gpus = fixed.gpus > 0 ? fixed.gpus : nodes.size.gpus;
  if (widest.gpus > 0)
    most = static_cast<int>(std::min<std::int64_t>(
        most, divide_up<std::int64_t>(widest.cpus * gpus, forecast.fewest_gpus.value_or(widest.gpus))));
  if (cpus <= usual_most_cpus * usual_most_jobs) most = std::min(most, usual_most_cpus);
  cpus = std::max(1, std::min(cpus, room.cpus));
  const auto evenly = static_cast<int>(divide_up(cpus, divide_up(cpus, std::max(1, most))));

  WorkerOrder order{fixed};
  Resources& size = order.capacity;
  size.cpus = fixed.cpus.value_or(
      std::min({std::max(nodes.are_exclusive ? nodes.size.cpus : evenly, forecast.largest.cpus),
                nodes.size.cpus, room.cpus}));
  size.gpus = fixed.gpus > 0 ? fixed.gpus
                             : std::min({std::max(static_cast<int>(in_proportion(widest.gpus, size.cpus)),
                                                  forecast.largest.gpus),
                                         nodes.size.gpus, room.gpus});
  order.count = static_cast<int>(
      divide_up<std::int64_t>(cpus, std::int64_t{std::max(1, size.cpus)} * fixed.node_count()));
  // The worker's own processes count against the job too.
  const std::int64_t overhead = (size.gpus > 0 ? 80 : 16) + 4 * std::int64_t{size.cpus};
  const auto for_tasks =
      static_cast<std::int64_t>(std::max(in_proportion(static_cast<double>(widest.mem.count()), size.cpus),
                                         std::ceil(memory_to_fill(forecast, std::max(cpus, size.cpus)) *
                                                   size.cpus / std::max(cpus, size.cpus))));
  const Mebibytes ample(std::max(for_tasks, forecast.largest.mem.count()) + overhead);
  order.request.mem =
      fixed.mem.value_or(std::min({nodes.are_exclusive ? nodes.size.mem : ample, nodes.size.mem, room.mem}));
  size.mem = std::min(
      *order.request.mem,
      std::max(Mebibytes(order.request.mem->count() - (fixed.mem ? 0 : overhead)), forecast.largest.mem));
  order.request.cpus = size.cpus;
  order.request.gpus = size.gpus;

  const Duration work = 2 * std::max(forecast.cpu_time / cpus, forecast.longest_way);
  const minutes stretch = std::clamp<minutes>(minutes_at_least(work), minutes(30), std::chrono::hours(12));
  const minutes wanted =
      std::max(forecast.longest_time.value_or(minutes(0)) + stretch,
               forecast.has_task_without_time ? nodes.default_time.value_or(minutes(0)) : minutes(0));
  // Where the site has no limit, neither has a task without `time`.
  const bool is_unlimited = forecast.has_task_without_time && !nodes.default_time;
  if (!fixed.time && !is_unlimited) order.request.time = std::min(wanted, nodes.longest_job.value_or(wanted));
  return order;
}

}  // namespace stint::controller
