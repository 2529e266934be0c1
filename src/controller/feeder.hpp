#pragma once

#include "placement_parts.hpp"

namespace stint::controller {

/// Whether the worker, once it runs and has room, could run the task to its end.
bool suits(const PlacementParts& parts, const Allocation& worker, const Sized& task);

/// Gives tasks to the workers that are running, and takes them back for one that has room first.
class Feeder {
 public:
  explicit Feeder(const PlacementParts& parts);

  /// Returns whether any task went out. With `may_send_ahead`, short ones also go to a worker that is full.
  bool feed(graph::StepIndex step, Groups::iterator group, double lowest_priority, bool may_send_ahead,
            Holdup& holdup);
  void rebalance();
  /// Reorders neighbouring steps of one priority and depth that share GPUs, so that small tasks fill the gaps
  /// that large ones leave. A step that still runs at its guess so gets measured early, too.
  void put_large_gpu_shares_first(std::vector<graph::StepIndex>& steps, Instant now);

 private:
  bool give(Allocation& worker, Groups::iterator group, double lowest_priority, bool is_ahead,
            Holdup& holdup);

  PlacementParts parts_;
  bool has_gpu_steps_;
};

}  // namespace stint::controller
