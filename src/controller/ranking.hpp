#pragma once

#include <functional>

#include "evidence.hpp"

namespace stint::controller {

/// Where a ready task stands in line. The least goes first.
struct Rank {
  double priority = 0;  ///< Negated, as `way` is.
  float way = 0;        ///< Seconds from its start to the end of the graph.
  bool is_first_try = true;
  graph::TaskIndex task = 0;

  auto operator<=>(const Rank&) const = default;
};

/// Knows how long the way is from each step to the end of the graph.
class Ranking {
 public:
  Ranking(graph::Graph& graph, Journal& journal, const std::function<Evidence&(graph::StepIndex)>& evidence);

  /// Nothing if the graph has taken the task back.
  std::optional<Rank> rank(graph::TaskIndex task, bool is_retry);
  /// By past run times, or else by `time`. Nothing if neither is known.
  std::optional<Duration> time_of(graph::StepIndex step) const { return steps_[step].time; }
  Duration way_after(graph::StepIndex step) const { return steps_[step].way_after; }
  /// The steps on the longest way to this one.
  std::size_t depth(graph::StepIndex step) const { return steps_[step].depth; }

 private:
  struct StepFacts {
    std::optional<Duration> time;
    bool has_run = false;
    Duration way_after{0};
    std::size_t depth = 0;
  };

  graph::Graph& graph_;
  Journal& journal_;
  std::vector<StepFacts> steps_;
  bool has_temp_ = false;
};

}  // namespace stint::controller
