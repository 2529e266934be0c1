#include "sizer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cluster_readers.hpp"
#include "cluster_value.hpp"
#include "gpu_sizing.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"

namespace stint::controller {
namespace {

constexpr std::string_view automatic = SitePicture::automatic;

bool was_killed_for_size(const Attempt& attempt) {
  return attempt.outcome == Outcome::out_of_memory || attempt.outcome == Outcome::timeout ||
         attempt.outcome == Outcome::evicted;
}

/// What the site gave the task's first attempt, if that asked for no memory.
std::optional<Mebibytes> default_memory(const SitePicture* site, const Request& request,
                                        std::span<const Attempt> past) {
  if (site == nullptr || past.empty()) return std::nullopt;
  const DefaultMemory given = site->default_memory(past.front().request.partition);
  return given.per_cpu ? Mebibytes(given.per_cpu->count() * request.cpus_per_node()) : given.per_node;
}

/// A node on which the task has failed twice. A broken node is always idle, so it would get every retry.
std::string suspect_node(std::span<const Attempt> past) {
  std::set<std::string_view> nodes;
  for (auto attempt = past.rbegin(); attempt != past.rend(); ++attempt) {
    const bool has_failed = attempt->outcome == Outcome::error && !attempt->is_resumed;
    if (has_failed && !nodes.insert(attempt->host).second) return attempt->host;
  }
  return {};
}

}  // namespace

Evidence& Sizer::evidence(graph::StepIndex step) {
  return evidence_.try_emplace(step, graph_.workflow(), graph_.workflow().steps[step], &ports_.journal)
      .first->second;
}

void Sizer::observe(graph::StepIndex step, sizing::Resource resource,
                    const sizing::Observation& observation) {
  if (const auto found = evidence_.find(step); found != evidence_.end())
    found->second.observe(resource, observation);
}

bool Sizer::knows_cluster(Instant now) {
  if (cluster_) return true;
  const Cluster* cluster = ports_.executor(options_.venue).cluster(now);
  if (cluster == nullptr) return false;
  graph_.set_cluster(cluster_.emplace(cluster_value(*cluster)));
  return true;
}

const SitePicture* Sizer::picture_of(const std::string& name, Instant now) {
  const Cluster* cluster = ports_.scheduler.cluster(now, name);
  if (cluster == nullptr) return nullptr;
  auto known = pictures_.find(name);
  if (known == pictures_.end() || known->second.reading() != cluster->reading) {
    const workflow::Settings& settings = graph_.workflow().settings;
    known = pictures_.insert_or_assign(name, SitePicture(*cluster, settings.partitions, settings.gpu_memory))
                .first;
  }
  return &known->second;
}

const std::string& Sizer::cluster_file() {
  if (!std::exchange(has_written_cluster_file_, true))
    ports_.files.write(options_.cluster_file, data::to_json(cluster_.value()));
  return options_.cluster_file;
}

bool Sizer::reads_cluster_file(graph::StepIndex step) {
  const auto [known, is_new] = reads_cluster_file_.try_emplace(step, false);
  if (is_new) {
    const workflow::Workflow& workflow = graph_.workflow();
    known->second =
        mentions_cluster_file(join(workflow.steps[step].run->literals, " "), workflow.folder, ports_.files);
  }
  return known->second;
}

Demand Sizer::uses_of(const workflow::Step& step, const graph::ResourceNeeds& ask, Venue venue,
                      bool shares_gpu) const {
  using Kind = LimitId::Kind;
  // This machine is no allocation that could hold the run's limits, so its attempts do.
  Demand uses = venue == Venue::machine ? demand_of(ask.request) : Demand();
  if (venue == Venue::machine) {
    if (options_.venue != venue) uses.erase(uses.begin());  // `jobs` is about the scheduler's queue.
    uses.push_back({{Kind::machine_cpus}, std::min(ask.request.total_cpus(), options_.machine.cpus)});
    if (ask.request.mem) uses.push_back({{Kind::machine_mem}, ask.request.mem->count()});
    // Tasks that share a GPU hold it together, which ActiveWork counts.
    if (shares_gpu) std::erase_if(uses, [](const auto& use) { return use.first.kind == Kind::gpus; });
    if (ask.request.gpus > 0 && options_.machine.gpus > 0 && !shares_gpu)
      uses.push_back({{Kind::machine_gpus}, ask.request.gpus});
  }
  for (const auto& [pool, amount] : ask.uses) uses.emplace_back(LimitId::named(pool), amount);
  uses.push_back({{Kind::step, step.name}, 1});
  return uses;
}

sizing::Need Sizer::need_of(const graph::ResourceNeeds& ask) const {
  sizing::Need need{ports_.scheduler.as_understood(ask.request), ask.gpu_mem};
  need.request.mem = ask.request.mem;  // It may have grown since it was taken from `sbatch_args`.
  return need;
}

Ceilings Sizer::ceilings_of(const graph::ResourceNeeds& ask, const SitePicture* site) const {
  Ceilings ceilings;
  ceilings.lower_mem(ask.max_mem, "`max_mem`");
  ceilings.lower_time(ask.max_time, "`max_time`");
  if (const std::int64_t limit = budget_.limit({LimitId::Kind::mem}); limit != Budget::no_limit)
    ceilings.lower_mem(Mebibytes(limit / ask.request.node_count()), "the run's `mem` limit");
  if (site != nullptr) site->lower(ceilings, need_of(ask));
  return ceilings;
}

void Sizer::fit_to_machine(const workflow::Step& step, Request& request) {
  const Request wanted = request;
  if (request.cpus) request.cpus = std::min(*request.cpus, options_.machine.cpus);
  if (request.mem) request.mem = std::min(*request.mem, options_.machine.mem);
  if (options_.machine.gpus > 0) request.gpus = std::min(request.gpus, options_.machine.gpus);
  if (request != wanted && steps_cut_to_fit_.insert(step.name).second) {
    observer_.notice(
        fmt::format("step `{}` asks for {}, which is more than this machine has; it gets {}", step.name,
                    describe(Request{.mem = wanted.mem, .cpus = wanted.cpus, .gpus = wanted.gpus}),
                    describe(Request{.mem = request.mem, .cpus = request.cpus, .gpus = request.gpus})));
  }
  if (request.gpus > 0 && options_.machine.gpus == 0 && !std::exchange(has_told_of_no_gpu_, true))
    observer_.notice(
        "neither CUDA_VISIBLE_DEVICES nor nvidia-smi shows a GPU here, so tasks that ask for one get none");
  request.partition.clear();
}

std::string Sizer::place(graph::ResourceNeeds& ask, const SitePicture& site, bool stretches_time,
                         Sized& sized) const {
  if (!site.knows_nodes())
    return ask.gpu_mem ? "`gpu_mem` needs the list of nodes, which this site keeps private; set `gpu_type`"
                       : "";
  const std::optional<sizing::Offer> offer = site.place(need_of(ask));
  if (!offer) return site.why_nothing_fits(need_of(ask));
  const sizing::Offer& best = *offer;
  const bool is_automatic = ask.request.partition == automatic;
  if (is_automatic) {
    ask.request.partition = best.partition;
    sized.sizing += fmt::format("partition = auto = {}, whose nodes have {} and {} CPUs\n", best.partition,
                                format_size(best.mem.bytes()), best.cpus);
  }
  if (ask.gpu_mem) {
    ask.request.gpu_type = best.gpu_type;
    sized.sizing += fmt::format("gpu_type = {}, the smallest with {}\n", best.gpu_type,
                                format_size(ask.gpu_mem->bytes()));
  }
  if (!is_automatic) return {};
  sizing::Need need = need_of(ask);
  // A job that runs several tasks may ask for all the time that the first choice allows.
  if (stretches_time) need.request.time = site.longest_job(need).value_or(std::chrono::minutes::max());
  ask.request.other_partitions = site.alternatives(need);
  if (!ask.request.other_partitions.empty())
    sized.sizing += fmt::format("it may also start in {}\n", join(ask.request.other_partitions, ", "));
  return {};
}

bool Sizer::shuns_workers(const workflow::Step& step, const graph::ResourceNeeds& ask,
                          const SitePicture& site, Sized& sized) {
  // Beside this long a run, a wait in the queue is little, and an exact request is worth more.
  constexpr Duration long_task = std::chrono::hours(2);
  const Request& request = ask.request;
  const auto nodes = site.worker_nodes(need_of(ask));
  const DefaultMemory given = site.default_memory(request.partition);
  const std::int64_t cpus = request.total_cpus();
  const Mebibytes fair(nodes ? nodes->size.mem.count() / nodes->size.cpus * cpus : 1024 * cpus);
  sized.default_mem = std::min(
      fair, given.per_cpu ? Mebibytes(given.per_cpu->count() * cpus) : given.per_node.value_or(fair));
  const workflow::WorkerTable& table = graph_.workflow().workers.at(step.workers);
  sized.default_mem = std::min(
      {sized.default_mem, table.request.mem.value_or(fair), Mebibytes(budget_.limit({LimitId::Kind::mem}))});
  // In a job of its own, a task that fits no node gets the scheduler's own refusal.
  if ((!nodes && site.knows_nodes()) || !table.why_too_large(request).empty()) return true;
  if (nodes && nodes->longest_job && request.time >= nodes->longest_job) return true;
  if (step.workers != workflow::WorkerTable::automatic) return false;
  const auto has_other_work = [&](graph::StepIndex other) {
    const graph::StepCounts& counts = graph_.counts(other);
    const std::size_t own = other == graph_.step(sized.task) ? 1 : 0;
    return counts.open_loops > 0 || (graph_.workflow().steps[other].run &&
                                     counts.tasks[static_cast<std::size_t>(TaskState::waiting)] > own);
  };
  const bool is_only_task = !has_sized_ && budget_.free(jobs_limit) == budget_.limit(jobs_limit) &&
                            std::ranges::none_of(graph_.workflow().order, has_other_work);
  has_sized_ |= !is_only_task;
  return is_only_task ||
         (!sized.shares_gpu() && evidence(graph_.step(sized.task)).typical_time() > long_task);
}

std::optional<bool> Sizer::has_checkpoint(graph::TaskIndex task) {
  const workflow::Step& step = graph_.workflow().steps[graph_.step(task)];
  const auto last = step.resume > 0 ? ports_.journal.last_started_attempt(graph_.id(task)) : std::nullopt;
  if (!last || last->outcome == Outcome::ok || (!last->counts && graph_.is_forced(task))) return false;
  return graph_.can_resume(task, last->fingerprint);
}

void Sizer::share(const graph::ResourceNeeds& ask, const Evidence::Question& mem, bool has_grown,
                  Sized& sized) {
  const Route::Kind kind = sized.route.kind;
  const graph::StepIndex index = graph_.step(sized.task);
  const workflow::Step& step = graph_.workflow().steps[index];
  if (sized.sharing.gpu)
    sized.sharing.gpu->type_mem = memory_of_type(graph_.workflow().settings, ask.request.gpu_type);
  if (sized.shares_gpu() && kind != Route::Kind::workers && kind != Route::Kind::machine) {
    sized.sharing.gpu->is_shared = false;
    if (step.workers.empty() && steps_with_whole_gpus_.insert(index).second) {
      observer_.notice(fmt::format(
          "each task of `{}` takes a whole GPU, since only workers share one; set `workers = \"auto\"`",
          step.name));
    }
  }
  // Beside the controller, nothing tells how much of the machine's memory is the run's to fill.
  const bool has_pool =
      kind == Route::Kind::workers || (kind == Route::Kind::machine && options_.allocation_nodes > 0);
  if (!has_pool || !mem.was_asked || !ask.request.mem || ask.request.gpus > 0) return;
  const Mebibytes request = *ask.request.mem;
  const ExpectedUse use =
      has_grown ? ExpectedUse::exactly(request) : sizing::expected_use(mem.estimate, request);
  sized.sharing.memory = {.use = use, .is_reserved = has_grown, .most = ask.max_mem.value_or(Mebibytes())};
  if (use.mean < request)
    sized.sizing +=
        fmt::format("its worker admits it on an expected use of {}\n", format_size(use.mean.bytes()));
}

Sizer::Answer Sizer::size(graph::TaskIndex task, std::span<const Attempt> past, Instant now) {
  const workflow::Step& step = graph_.workflow().steps[graph_.step(task)];
  Evidence& learner = evidence(graph_.step(task));
  const bool must_grow = std::any_of(past.begin(), past.end(), was_killed_for_size);
  const auto keeps_outputs = has_checkpoint(task);
  if (!keeps_outputs) return Withdrawn{};
  const Venue venue = step.local ? Venue::machine : options_.venue;
  const bool is_here = venue == Venue::machine;
  Sized sized{.task = task, .number = attempt_number(past), .keeps_outputs = *keeps_outputs};
  learner.begin_task();
  std::optional<graph::ResourceNeeds> ask = graph_.size(task, sized.number, learner);
  if (!ask) return Withdrawn{};
  Request& request = ask->request;
  const workflow::WorkerTable* table =
      is_here || step.workers.empty() ? nullptr : &graph_.workflow().workers.at(step.workers);
  const auto take_from_table = [&](std::string Request::*member) {
    if (table != nullptr && !(table->request.*member).empty()) request.*member = table->request.*member;
  };
  for (const auto& field : place_fields) take_from_table(field.member);
  if (request.gpus > 0) take_from_table(&Request::gpu_type);
  const bool wants_worker = table != nullptr && !options_.run_once && may_use_worker(step, request);
  const bool is_bound_to_table = wants_worker && step.workers != workflow::WorkerTable::automatic;
  const protocol::Executor& executor = ports_.executor(venue);
  request.mem = executor.as_understood(request).mem;
  const Evidence::Question& mem = learner.question(sizing::Resource::memory);
  const Evidence::Question& time = learner.question(sizing::Resource::time);
  GpuSizing gpu(step, *ask, learner, past);
  sized.sizing = graph_.last_sizing() + learner.explain();
  sized.mem_features = mem.features;
  sized.time_features = time.features;
  sized.has_learned_time = time.was_asked;
  sized.may_grow = mem.was_asked && !ask->max_mem && !learner.wants_probes();

  const bool stretches_time = request.time && (step.pack != 1 || step.reuse);
  // The step's own options may name nodes.
  const std::string suspect = request.sbatch_args.empty() ? suspect_node(past) : "";
  const bool is_placed =
      !is_here && (wants_worker || request.partition == automatic || ask->gpu_mem || stretches_time ||
                   must_grow || mem.was_asked || time.was_asked || !suspect.empty());
  const bool may_be_banned = has_met_submit_limit_ && !is_here;
  const SitePicture* site =
      is_placed || may_be_banned ? picture_of(executor.cluster_for(request), now) : nullptr;
  if ((is_placed && site == nullptr) || (reads_cluster_file(graph_.step(task)) && !knows_cluster(now)))
    return NeedsCluster{};
  if (const std::string ban = may_be_banned && site != nullptr ? site->ban_on(need_of(*ask)) : "";
      !ban.empty())
    return Refusal{"the site takes no job of yours, by the limit " + ban};
  // Given several partitions, Slurm takes one in which the job fits.
  if (is_placed && !site->knows_nodes() && request.partition == automatic)
    request.partition = join(graph_.workflow().settings.partitions, ",");

  if (request.gpus > 0) {
    sizing::Need any_size = need_of(*ask);
    any_size.request.mem.reset();
    any_size.request.time.reset();
    Growth growth = gpu.settle(is_placed ? site->most_gpu_memory(std::move(any_size)) : std::nullopt);
    if (!growth.dead_end.empty()) return Refusal{std::move(growth.dead_end)};
    sized.sizing += growth.explanation;
    sized.sharing.gpu = gpu.share();
    sized.gpu_features = learner.question(sizing::Resource::gpu_memory).features;
    ask->gpu_mem = gpu.least_type();
  }
  if (must_grow || mem.was_asked || time.was_asked) {
    // Without the amounts themselves, which may be just what does not fit.
    graph::ResourceNeeds bare = *ask;
    if (mem.was_asked) bare.request.mem.reset();
    if (time.was_asked) bare.request.time.reset();
    Ceilings ceilings = ceilings_of(bare, site);
    if (is_bound_to_table) {
      ceilings.lower_mem(table->request.mem, "the `mem` of its workers");
      if (table->request.time)
        ceilings.lower_time(*table->request.time - std::chrono::minutes(1), "the `time` of its workers");
    }
    // A margin must not push a learned request past what exists.
    if (mem.was_asked && request.mem && ceilings.mem) request.mem = std::min(request.mem, ceilings.mem);
    if (time.was_asked && request.time && ceilings.time) request.time = std::min(request.time, ceilings.time);
    Growth growth = grow(request, step, past, ceilings, default_memory(site, request, past));
    if (!growth.dead_end.empty()) return Refusal{std::move(growth.dead_end)};
    sized.sizing += growth.explanation;
  }
  if (is_here) {
    fit_to_machine(step, request);
  } else if (request.partition == automatic || ask->gpu_mem) {
    if (std::string why = place(*ask, *site, stretches_time, sized); !why.empty())
      return Refusal{std::move(why)};
  }
  if (is_placed && stretches_time) sized.longest_job = site->longest_job(need_of(*ask));
  if (is_placed && !suspect.empty() && site->can_spare(suspect, need_of(*ask))) {
    request.sbatch_args.push_back("--exclude=" + suspect);
    sized.sizing += fmt::format("node {} is left out, since the task failed there twice\n", suspect);
  }
  if (const std::string why = is_bound_to_table ? table->why_too_large(request) : ""; !why.empty())
    return Refusal{fmt::format("it fits no worker of `{}`: {}", step.workers, why)};
  if (is_here && options_.allocation_nodes > 0 && request.node_count() > 1)
    return Refusal{"it asks for several nodes, and with `--executor allocation` each task runs on one"};
  sized.uses = uses_of(step, *ask, venue, sized.shares_gpu());
  Demand demand = is_here ? Demand() : demand_of(request);
  if (is_here && sized.shares_gpu()) demand.push_back({{LimitId::Kind::gpus}, 1});
  demand.insert(demand.end(), sized.uses.begin(), sized.uses.end());
  if (std::string why = budget_.why_never(demand); !why.empty()) return Refusal{std::move(why)};
  for (const auto& [limit, amount] : demand) {
    if (amount > budget_.limit(limit) && limits_in_the_way_.insert(limit).second)
      observer_.notice(
          fmt::format("`{}` waits until `stint limit` raises `{}`", graph_.id(task), limit.words()));
  }
  const auto befell = [&](Outcome outcome) {
    return std::ranges::find(past, std::optional(outcome), &Attempt::outcome) != past.end();
  };
  // One that has run into a worker's own time limit gets a job, whose limit can grow.
  const bool outlived_worker = std::ranges::any_of(past, [](const Attempt& attempt) {
    return attempt.outcome == Outcome::timeout && !attempt.request.time;
  });
  const bool shuns = !wants_worker || outlived_worker || shuns_workers(step, *ask, *site, sized);
  sized.route = route_of(step, request,
                         {befell(Outcome::out_of_memory), befell(Outcome::timeout), shuns, sized.longest_job},
                         options_);
  if (sized.route.kind != Route::Kind::workers) sized.default_mem = {};
  share(*ask, mem, befell(Outcome::evicted) || std::ranges::any_of(past, &Attempt::lacked_memory), sized);
  sized.request = std::move(request);
  return sized;
}

}  // namespace stint::controller
