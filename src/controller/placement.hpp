#pragma once

#include "feeder.hpp"
#include "job_arrays.hpp"
#include "provisioner.hpp"
#include "worker_pools.hpp"

namespace stint::controller {

/// Finds a place for each ready task in turn: an idle worker, or a new allocation.
class Placement {
 public:
  explicit Placement(const PlacementParts& parts)
      : parts_(parts), arrays_(parts), feeder_(parts), provisioner_(parts), pools_(parts) {}

  /// Returns whether it did anything.
  bool place(Instant now);
  /// Whether the last `place` left tasks that only time, or an executor's answer, holds back.
  bool is_delaying() const { return is_delaying_; }

 private:
  /// Tasks whose priority is below `lowest` are left, since another step has better ones.
  bool place_in_workers(graph::StepIndex step, double lowest, std::set<Digest>& full_pools, Holdup& holdup,
                        Instant now);

  PlacementParts parts_;
  JobArrays arrays_;
  Feeder feeder_;
  Provisioner provisioner_;
  WorkerPools pools_;
  bool is_delaying_ = false;
};

}  // namespace stint::controller
