#pragma once

#include "placement_parts.hpp"

namespace stint::controller {

/// Asks for the workers of this machine and of `pack = "auto"`, and lets go of spare ones that run tasks in
/// turn.
class Provisioner {
 public:
  explicit Provisioner(const PlacementParts& parts) : parts_(parts) {}

  /// For tasks that no running worker has room for. Returns whether it did anything.
  bool provide(graph::StepIndex step, Groups::iterator group, Holdup& holdup, Instant now);
  void dismiss_spare_workers();
  /// The nodes of our own job are paid for anyway, so their workers stay for as long as a controller lives.
  void keep_allocation_workers(Instant now);

 private:
  bool start_on_machine(Groups::iterator group, Holdup& holdup, Instant now);
  bool submit_packs(graph::StepIndex step, Groups::iterator group, Holdup& holdup, Instant now);

  PlacementParts parts_;
  std::map<Digest, Instant> asked_at_;  ///< By origin.
  Instant told_to_stay_at_;
};

}  // namespace stint::controller
