#include "ready_queue.hpp"

#include <algorithm>

#include "stint/base/overloaded.hpp"
#include "stint/sizing/ladder.hpp"

namespace stint::controller {

using graph::StepIndex;
using graph::TaskIndex;

ReadyQueue::ReadyQueue(graph::Graph& graph, Journal& journal, Budget& budget, Sizer& sizer,
                       CacheLookups& lookups)
    : graph_(graph),
      journal_(journal),
      budget_(budget),
      sizer_(sizer),
      lookups_(lookups),
      backlogs_(graph.workflow().steps.size()) {}

Ranking& ReadyQueue::ranking() {
  // A run with nothing to do never needs it.
  if (!ranking_)
    ranking_.emplace(graph_, journal_, [this](StepIndex step) -> Evidence& { return sizer_.evidence(step); });
  return *ranking_;
}

void ReadyQueue::admit(TaskIndex task, bool is_new) {
  std::vector<Attempt> past = journal_.failed_attempts(graph_.id(task));
  if (is_new && !past.empty()) {
    // What an earlier controller tried says nothing about a task that has been changed since.
    for (Attempt& attempt : past) {
      const auto is_same = graph_.is_same_work(task, attempt.fingerprint);
      if (!is_same) return;
      attempt.counts = *is_same;
      if (!attempt.counts) journal_.update_attempt(attempt);
    }
    std::erase_if(past, [](const Attempt& attempt) { return !attempt.counts; });
  }
  const StepIndex step = graph_.step(task);
  std::string cause = why_give_up(graph_.workflow().steps[step], past);
  const bool was_cancelled = !past.empty() && past.back().outcome == Outcome::cancelled;
  const bool is_retry = !past.empty();
  if (is_retry) past_[task] = std::move(past);
  if (was_cancelled) return graph_.cancel(task);
  if (!cause.empty()) return graph_.fail(task, {std::move(cause)});
  graph_.set_state(task, TaskState::waiting);
  lookups_.note_ready(task, is_retry);
  const std::optional<Rank> rank = ranking().rank(task, is_retry);
  if (!rank) return;
  Backlog& backlog = backlogs_[step];
  if (rank->priority < backlog.last_sized_priority) unsize(backlog);
  backlog.unsized.push(*rank);
  active_.insert(step);
  ++size_;
}

std::optional<Attempt> ReadyQueue::take_last_attempt(TaskIndex task) {
  auto past = past_.extract(task);
  return past ? std::optional(std::move(past.mapped().back())) : std::nullopt;
}

void ReadyQueue::forget_sizes() {
  for (Backlog& backlog : backlogs_) {
    unsize(backlog);
    for (auto all = std::exchange(backlog.unsized, {}); !all.empty(); all.pop())
      graph_.state(all.top().task) == TaskState::waiting ? backlog.unsized.push(all.top()) : void(--size_);
  }
  for (const auto& entry : parked_) {
    for (const auto& waiting : entry.second) active_.insert(waiting.second);
  }
  parked_.clear();
}

bool ReadyQueue::expects_more(StepIndex step) const {
  const graph::StepCounts& counts = graph_.counts(step);
  return counts.open_loops > 0 || counts.tasks[static_cast<std::size_t>(TaskState::waiting)] > size(step);
}

std::vector<StepIndex> ReadyQueue::steps_in_order() {
  // Each task takes at least one of a limit, so no more steps than that can gain by a look.
  std::erase_if(parked_, [](const auto& entry) { return entry.second.empty(); });
  for (auto& [limit, line] : parked_) {
    for (std::int64_t free = budget_.free(limit); free > 0 && !line.empty(); line.erase(line.begin())) {
      free -= size(line.begin()->second) > 0 ? 1 : 0;
      active_.insert(line.begin()->second);
    }
  }
  std::erase_if(active_, [&](StepIndex step) { return size(step) == 0; });
  std::map<Rank, StepIndex> ranked;
  for (const StepIndex step : active_) ranked[first_rank(step)] = step;
  std::vector<StepIndex> steps;
  for (const auto& entry : ranked) steps.push_back(entry.second);
  return steps;
}

Rank ReadyQueue::first_rank(StepIndex step) const {
  const Backlog& backlog = backlogs_[step];
  std::optional<Rank> first = backlog.unsized.empty() ? std::nullopt : std::optional(backlog.unsized.top());
  for (const auto& group : backlog.groups) {
    if (!group.second.empty())
      first = std::min(group.second.front().rank, first.value_or(group.second.front().rank));
  }
  return first.value();
}

bool ReadyQueue::is_awaited_before(const LimitId& limit, const Rank& rank) const {
  const auto line = parked_.find(limit);
  return line != parked_.end() && !line->second.empty() && line->second.begin()->first < rank;
}

void ReadyQueue::park(StepIndex step, const LimitId& limit) {
  if (active_.erase(step) > 0 && size(step) > 0) parked_[limit][first_rank(step)] = step;
}

bool ReadyQueue::is_still_wanted(TaskIndex task) {
  if (graph_.state(task) != TaskState::waiting) return false;
  if (late_successes_.empty() || late_successes_.erase(graph_.id(task)) == 0) return true;
  graph_.reexamine(task);
  return false;
}

bool ReadyQueue::learn_max_parallel(TaskIndex task) {
  const workflow::Step& step = graph_.workflow().steps[graph_.step(task)];
  if (!step.max_parallel || budget_.limits().contains({LimitId::Kind::step, step.name})) return true;
  const auto most = graph_.max_parallel(task);
  if (most) budget_.set({LimitId::Kind::step, step.name}, *most);
  return most.has_value();
}

void ReadyQueue::unsize(Backlog& backlog) {
  for (const auto& group : backlog.groups) {
    for (const Sized& sized : group.second) backlog.unsized.push(sized.rank);
  }
  backlog.last_sized_priority.reset();
  backlog.groups.clear();
  backlog.sized = 0;
}

void ReadyQueue::file(Backlog& backlog, Sized sized, const workflow::Step& step) {
  Shape shape{sized.request, sized.uses, sized.route};
  if (step.pack != 1 && sized.route.kind != Route::Kind::own_job &&
      sized.route.kind != Route::Kind::workers) {
    Request& request = shape.request;
    if (request.mem)
      request.mem = sized.route.needs_job() ? Mebibytes() : sizing::round_to_ladder(*request.mem);
    if (request.time) request.time = std::chrono::minutes(0);
  }
  backlog.groups[std::move(shape)].push_back(std::move(sized));
  ++backlog.sized;
}

bool ReadyQueue::size_ahead(StepIndex step, std::size_t count, Instant now) {
  // Sizing all again after each measurement would cost more than the work, unless jobs are about to go out.
  constexpr std::size_t sizings_per_measurement = 8;
  const workflow::Step& model = graph_.workflow().steps[step];
  Backlog& backlog = backlogs_[step];
  std::erase_if(backlog.groups, [](const auto& group) { return group.second.empty(); });
  const std::size_t revision = sizer_.evidence(step).revision();
  const std::size_t news = revision - backlog.evidence_revision;
  const bool needs_job = !backlog.groups.empty() && backlog.groups.begin()->first.route.needs_job();
  if (news > 0 &&
      (needs_job || news >= backlog.evidence_revision || news * sizings_per_measurement >= backlog.sized)) {
    backlog.evidence_revision = revision;
    unsize(backlog);
  }

  const std::size_t sized_before = backlog.sized;
  while (!backlog.unsized.empty() && backlog.sized < count) {
    const Rank rank = backlog.unsized.top();
    const TaskIndex task = rank.task;
    Sizer::Answer answer = Sizer::Withdrawn{};
    if (is_still_wanted(task) && learn_max_parallel(task)) {
      const auto past = past_.find(task);
      answer = lookups_.is_due(task)
                   ? lookups_.size_of_lookup(task)
                   : sizer_.size(task, past == past_.end() ? std::span<const Attempt>() : past->second, now);
    }
    if (std::holds_alternative<Sizer::NeedsCluster>(answer)) return false;
    backlog.unsized.pop();
    backlog.last_sized_priority = std::max(backlog.last_sized_priority, std::optional(rank.priority));
    if (auto* refusal = std::get_if<Sizer::Refusal>(&answer)) graph_.fail(task, {std::move(refusal->cause)});
    auto* sized = std::get_if<Sized>(&answer);
    if (sized != nullptr) sized->rank = rank;
    sized != nullptr ? file(backlog, std::move(*sized), model) : void(--size_);
  }
  if (backlog.sized > sized_before && model.pack == 1 && sizer_.evidence(step).learns())
    merge_learned_sizes(backlog);
  return true;
}

std::vector<Groups::iterator> ReadyQueue::groups(StepIndex step) {
  std::vector<Groups::iterator> all;
  for (auto group = backlogs_[step].groups.begin(); group != backlogs_[step].groups.end(); ++group) {
    if (!group->second.empty()) all.push_back(group);
  }
  std::ranges::sort(all, {}, [](Groups::iterator group) { return group->second.front().rank; });
  return all;
}

Sized ReadyQueue::take(Groups::iterator group) {
  Sized sized = std::move(group->second.front());
  group->second.pop_front();
  --backlogs_[graph_.step(sized.task)].sized;
  --size_;
  return sized;
}

void ReadyQueue::fail(Groups::iterator group, const std::string& cause) {
  while (!group->second.empty()) {
    if (const TaskIndex task = take(group).task; is_still_wanted(task)) graph_.fail(task, {cause});
  }
}

std::optional<NewAttempt> ReadyQueue::prepare(Sized sized, std::optional<Mebibytes> job_mem,
                                              bool shares_job) {
  const StepIndex step = graph_.step(sized.task);
  const Request& own = sized.request;
  if (!is_still_wanted(sized.task)) return std::nullopt;
  auto work = lookups_.is_due(sized.task) ? graph_.prepare_lookup(sized.task)
                                          : graph_.prepare(sized.task, own, sized.number);
  if (!work) return std::nullopt;
  protocol::TaskSpec& spec = work->spec;
  const bool is_here = sized.route.kind == Route::Kind::machine;
  spec.keep_outputs = sized.keeps_outputs;
  if (spec.cache) lookups_.direct(sized.task, sized.route, *spec.cache);
  spec.share = sized.share();
  spec.sharing = sized.sharing;
  spec.starts_steps = is_here && starts_steps(graph_.workflow().steps[step]);
  if (!is_here && (shares_job || sized.route.pool != 0)) spec.time_limit = own.time;
  if (sizer_.reads_cluster_file(step)) spec.env.emplace_back("STINT_CLUSTER", sizer_.cluster_file());
  // When one rank dies, the others would wait for it until the time limit. But where ranks checkpoint,
  // the first to exit 75 must not cut the others short.
  spec.ends_with_any_rank =
      !is_here && !spec.can_resume && (own.total_cpus() > own.cpus.value_or(1) || !own.sbatch_args.empty());
  Attempt attempt{.task = spec.id,
                  .demand = std::move(sized.uses),
                  .evidence = sizer_.evidence(step).script(),
                  .request = {.mem = job_mem,
                              .time = own.time,
                              .cpus = own.cpus,
                              .gpus = own.gpus,
                              .gpu_type = own.gpu_type,
                              .gres = own.gres,
                              .partition = own.partition},
                  .fingerprint = std::move(work->fingerprint),
                  .is_remake = work->is_remake,
                  .is_resumed = sized.keeps_outputs,
                  .shares_job = shares_job,
                  .why = graph_.why_it_runs(sized.task),
                  .sizing = std::move(sized.sizing),
                  .mem_features = std::move(sized.mem_features),
                  .time_features = std::move(sized.time_features),
                  .gpu_features = std::move(sized.gpu_features),
                  .sharing = std::move(sized.sharing),
                  .outputs = std::move(work->output_keys),
                  .visited_folders = std::move(work->visited_folders),
                  .as_run = std::make_shared<graph::AsRun>(std::move(work->as_run))};
  graph_.set_state(sized.task, TaskState::queued);
  return NewAttempt{{std::move(attempt), sized.task, spec.share}, std::move(spec)};
}

void ReadyQueue::merge_learned_sizes(Backlog& backlog) {
  std::map<Shape, std::map<std::int64_t, std::size_t>> ladders;
  for (const auto& [shape, tasks] : backlog.groups) {
    if (!shape.request.mem || !tasks.front().may_grow || shape.is_probe || !shape.route.needs_job()) continue;
    Shape family = shape;
    family.request.mem.reset();
    ladders[family][shape.request.mem->count()] = tasks.size();
  }
  for (const auto& [family, rungs] : ladders) {
    const std::vector<std::int64_t> targets = sizing::merge_rungs(rungs);
    auto target = targets.begin();
    for (const auto& rung : rungs) {
      Shape from = family;
      Shape to = family;
      from.request.mem = Mebibytes(rung.first);
      to.request.mem = Mebibytes(*target++);
      if (from == to) continue;
      auto moved = backlog.groups.extract(from);
      for (Sized& sized : moved.mapped()) {
        sized.request.mem = to.request.mem;
        sized.sizing +=
            "mem rounded up to " + std::to_string(to.request.mem->count()) + "M, to share a job array\n";
        backlog.groups[to].push_back(std::move(sized));
      }
    }
  }
}

void ReadyQueue::set_probes_aside(StepIndex step, std::size_t count) {
  Backlog& backlog = backlogs_[step];
  std::vector<std::pair<Groups::iterator, std::size_t>> places;
  std::vector<std::vector<double>> features;
  for (auto group = backlog.groups.begin(); group != backlog.groups.end(); ++group) {
    if (group->first.is_probe) return;
    for (std::size_t i = 0; i < group->second.size(); ++i) {
      const Sized& sized = group->second[i];
      places.emplace_back(group, i);
      features.push_back(!sized.gpu_features.empty()   ? sized.gpu_features
                         : !sized.mem_features.empty() ? sized.mem_features
                                                       : sized.time_features);
    }
  }
  std::vector<std::size_t> chosen = sizing::choose_probes(features, count);
  std::sort(chosen.rbegin(), chosen.rend());  // From the back, so that the other places stay true.
  for (const std::size_t index : chosen) {
    const auto [group, position] = places[index];
    Shape shape = group->first;
    shape.is_probe = true;
    backlog.groups[shape].push_front(std::move(group->second[position]));
    group->second.erase(group->second.begin() + static_cast<std::ptrdiff_t>(position));
    if (group->second.empty()) backlog.groups.erase(group);
  }
}

}  // namespace stint::controller
