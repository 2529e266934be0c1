#pragma once

#include "placement_parts.hpp"

namespace stint::controller {

/// Submits workers that are born with their tasks, in as few arrays as the limits allow.
class JobArrays {
 public:
  explicit JobArrays(const PlacementParts& parts)
      : parts_(parts), pacing_(parts.graph.workflow().steps.size()) {}

  /// Submits one array of the step's tasks, if it can.
  bool submit_next(graph::StepIndex step, Holdup& holdup, Instant now);

 private:
  struct Pacing {
    std::optional<Instant> held_since;
    std::optional<Instant> probing_since;
    std::size_t probes_sent = 0;
    Instant sent_at;
  };

  /// How many more tasks may go out to gather evidence, or nothing if there is enough of it.
  std::optional<std::size_t> probes_allowed(graph::StepIndex step, Instant now);
  /// Whether to wait a little for a larger array.
  bool holds_back(graph::StepIndex step, bool is_cramped, Instant now);
  bool submit_group(graph::StepIndex step, Groups::iterator group, std::optional<std::size_t> probes,
                    Holdup& holdup, Instant now);
  /// Takes the tasks of up to `jobs` jobs. A job asks for its tasks' largest memory and their summed time.
  NewSubmission take_jobs(graph::StepIndex step, Groups::iterator group, std::size_t pack, std::size_t jobs);

  PlacementParts parts_;
  std::vector<Pacing> pacing_;
};

}  // namespace stint::controller
