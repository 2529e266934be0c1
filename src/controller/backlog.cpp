// How ready tasks wait in the dispatcher: sized as late as can be, and grouped by what they ask for.
#include <algorithm>
#include <utility>

#include "dispatcher.hpp"
#include "stint/base/overloaded.hpp"
#include "stint/sizing/ladder.hpp"

namespace stint::controller {
namespace {

using graph::StepIndex;
using graph::TaskIndex;

// How far ahead tasks are sized: enough to fill an array, and little enough to do again.
constexpr std::size_t lookahead = 2'000;
constexpr std::size_t lookahead_for_packs = 20'000;

}  // namespace

void Dispatcher::admit(TaskIndex task, bool is_new) {
  std::vector<Attempt> past = ports_.journal.failed_attempts(graph_.id(task));
  if (is_new && !past.empty()) {
    // What an earlier controller tried says nothing about a task that has been changed since.
    for (Attempt& attempt : past) {
      const auto is_same = graph_.is_same_work(task, attempt.fingerprint);
      if (!is_same) return;
      attempt.counts = *is_same;
      if (!attempt.counts) ports_.journal.update_attempt(attempt);
    }
    std::erase_if(past, [](const Attempt& attempt) { return !attempt.counts; });
  }
  const bool is_retry = !past.empty();
  std::string cause = why_give_up(step_at(graph_.step(task)), past);
  const bool was_cancelled = is_retry && past.back().outcome == Outcome::cancelled;
  if (is_retry) past_[task] = std::move(past);
  if (was_cancelled) return graph_.cancel(task);

  Backlog& backlog = backlogs_[graph_.step(task)];
  if (cause.empty()) cause = backlog.abandoned;
  if (!cause.empty()) return graph_.fail(task, {std::move(cause)});
  graph_.set_state(task, TaskState::waiting);
  backlog.unsized.insert(is_retry ? backlog.unsized.begin() : backlog.unsized.end(), task);
}

std::optional<Attempt> Dispatcher::take_last_attempt(TaskIndex task) {
  auto past = past_.extract(task);
  return past ? std::optional(std::move(past.mapped().back())) : std::nullopt;
}

void Dispatcher::abandon(StepIndex step, std::string cause) {
  Backlog& backlog = backlogs_[step];
  unsize(backlog);
  for (const TaskIndex task : std::exchange(backlog.unsized, {})) {
    if (is_still_wanted(task)) graph_.fail(task, {cause});
  }
  backlog.abandoned = std::move(cause);
}

void Dispatcher::forget_sizes() {
  for (Backlog& backlog : backlogs_) unsize(backlog);
}

bool Dispatcher::is_empty() const {
  return std::all_of(backlogs_.begin(), backlogs_.end(),
                     [](const Backlog& backlog) { return backlog.size() == 0; });
}

bool Dispatcher::is_still_wanted(TaskIndex task) {
  if (graph_.state(task) != TaskState::waiting) return false;
  if (late_successes_.empty() || late_successes_.erase(graph_.id(task)) == 0) return true;
  graph_.reexamine(task);
  return false;
}

void Dispatcher::unsize(Backlog& backlog) {
  std::vector<TaskIndex> tasks;
  for (const auto& group : backlog.groups) {
    for (const Sized& sized : group.second) tasks.push_back(sized.task);
  }
  std::sort(tasks.begin(), tasks.end());
  backlog.unsized.insert(backlog.unsized.begin(), tasks.begin(), tasks.end());
  backlog.groups.clear();
  backlog.sized = 0;
}

bool Dispatcher::size_ahead(StepIndex step, Instant now) {
  Backlog& backlog = backlogs_[step];
  const std::size_t revision = sizer_.evidence(step).revision();
  if (std::exchange(backlog.evidence_revision, revision) != revision) unsize(backlog);

  const bool packs = step_at(step).pack != 1;
  const auto file = [&](Sized& sized) {
    Shape shape{sized.request, sized.uses, packs && sized.runs_alone};
    if (packs && !sized.runs_alone) {
      if (shape.request.mem) shape.request.mem = Mebibytes();
      if (shape.request.time) shape.request.time = std::chrono::minutes(0);
    }
    backlog.groups[std::move(shape)].push_back(std::move(sized));
    ++backlog.sized;
  };
  bool needs_cluster = false;
  bool has_sized = false;
  while (!needs_cluster && !backlog.unsized.empty() &&
         backlog.sized < (packs ? lookahead_for_packs : lookahead)) {
    const TaskIndex task = backlog.unsized.front();
    Sizer::Answer answer = Sizer::Withdrawn{};
    if (is_still_wanted(task) && learn_max_parallel(task)) {
      const auto past = past_.find(task);
      answer = sizer_.size(task, past == past_.end() ? std::span<const Attempt>() : past->second, now);
    }
    std::visit(Overloaded{file, [&](Sizer::NeedsCluster) { needs_cluster = true; }, [](Sizer::Withdrawn) {},
                          [&](Sizer::Refusal& refusal) { graph_.fail(task, {std::move(refusal.cause)}); }},
               answer);
    if (!needs_cluster) backlog.unsized.pop_front();
    has_sized = true;
  }
  if (has_sized && !packs && sizer_.evidence(step).learns()) merge_learned_sizes(backlog);
  return !needs_cluster;
}

bool Dispatcher::learn_max_parallel(TaskIndex task) {
  const std::string name = limit_of_step(step_at(graph_.step(task)).name);
  if (!step_at(graph_.step(task)).max_parallel || budget_.limit(name)) return true;
  const auto most = graph_.max_parallel(task);
  if (most) budget_.set(name, *most);
  return most.has_value();
}

void Dispatcher::merge_learned_sizes(Backlog& backlog) {
  std::map<Shape, std::map<std::int64_t, std::size_t>> ladders;
  for (const auto& [shape, tasks] : backlog.groups) {
    if (!shape.request.mem || !tasks.front().may_grow || shape.is_probe) continue;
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

void Dispatcher::set_probes_aside(Backlog& backlog, std::size_t count) {
  std::vector<std::pair<Groups::iterator, std::size_t>> places;
  std::vector<std::vector<double>> features;
  for (auto group = backlog.groups.begin(); group != backlog.groups.end(); ++group) {
    if (group->first.is_probe) return;
    for (std::size_t i = 0; i < group->second.size(); ++i) {
      const Sized& sized = group->second[i];
      places.emplace_back(group, i);
      features.push_back(sized.mem_features.empty() ? sized.time_features : sized.mem_features);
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
