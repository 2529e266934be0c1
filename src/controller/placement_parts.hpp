#pragma once

#include "ready_queue.hpp"
#include "reservations.hpp"
#include "start_failures.hpp"
#include "tracker.hpp"

namespace stint::controller {

/// What each way of placing tasks works with.
struct PlacementParts {
  graph::Graph& graph;
  const Ports& ports;
  const Options& options;
  Tracker& tracker;
  Budget& budget;
  Sizer& sizer;
  ReadyQueue& ready;
  StartFailures& failures;
  Reservations& reservations;

  const workflow::Step& step(graph::StepIndex index) const { return graph.workflow().steps[index]; }
};

/// What kept tasks from going out.
struct Holdup {
  std::optional<LimitId> limit;
  bool is_outranked = false;  ///< The step has come to tasks that must let another step go first.
  bool is_brief = false;      ///< Only time, or an executor's answer.
};

}  // namespace stint::controller
