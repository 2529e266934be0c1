#include "ranking.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

/// What a step of unknown length counts as, so that such ways are compared by their steps.
constexpr Duration time_of_a_step{1};
/// Shorter tasks keep the order in which they were found, since their times differ mostly by chance.
constexpr Duration shortest_timed{0.1};

}  // namespace

Ranking::Ranking(graph::Graph& graph, Journal& journal,
                 const std::function<Evidence&(graph::StepIndex)>& evidence)
    : graph_(graph), journal_(journal), steps_(graph.workflow().steps.size()) {
  const workflow::Workflow& workflow = graph.workflow();
  const auto for_each_upstream = [&](graph::StepIndex step, const auto& visit) {
    for (const workflow::Dependency& dependency : workflow.steps[step].dependencies) {
      if (const graph::StepIndex other = workflow.references[dependency.reference].target; other != step)
        visit(steps_[other]);
    }
  };
  for (const graph::StepIndex step : workflow.order) {
    const workflow::Step& model = workflow.steps[step];
    StepFacts& facts = steps_[step];
    has_temp_ |= model.has_temp;
    facts.time = model.run ? evidence(step).longest_time() : Duration(0);
    facts.has_run = facts.time > shortest_timed;
    const auto& limit = model.amount("time");
    if (!facts.time && limit && limit->value.is(expr::Value::Kind::duration))
      facts.time = Duration(limit->value.amount());
    for_each_upstream(
        step, [&](const StepFacts& before) { facts.depth = std::max(facts.depth, before.depth + 1); });
  }
  for (auto step = workflow.order.rbegin(); step != workflow.order.rend(); ++step) {
    const Duration way = steps_[*step].time.value_or(time_of_a_step) + steps_[*step].way_after;
    for_each_upstream(*step, [&](StepFacts& before) { before.way_after = std::max(before.way_after, way); });
  }
}

std::optional<Rank> Ranking::rank(graph::TaskIndex task, bool is_retry) {
  const StepFacts& facts = steps_[graph_.step(task)];
  const auto priority = graph_.workflow().steps[graph_.step(task)].priority ? graph_.priority(task) : 0;
  if (!priority) return std::nullopt;
  // Later steps first, so that each dataset's temporary files are gone before more are made.
  if (has_temp_) return Rank{-*priority, -static_cast<float>(facts.depth), !is_retry, task};
  const auto last = facts.has_run ? journal_.last_success(graph_.id(task)) : std::nullopt;
  const Duration own = last ? Duration(last->end - last->begin) : facts.time.value_or(time_of_a_step);
  return Rank{-*priority, -static_cast<float>((own + facts.way_after).count()), !is_retry, task};
}

}  // namespace stint::controller
