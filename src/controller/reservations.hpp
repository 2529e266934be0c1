#pragma once

#include "budget.hpp"

namespace stint::controller {

/// Keeps a large task from starving. Smaller ones may pass it a few times, and then what it waits for is kept
/// from them until it fits.
class Reservations {
 public:
  Reservations(const ActiveWork& work, Budget& budget) : work_(work), budget_(budget) {}

  void begin_pass();
  /// The task waits for a limit, or for room in a worker that could hold it, or both.
  void note_waiting(graph::TaskIndex task, const std::optional<LimitId>& limit,
                    const Allocation* worker = nullptr);
  void end_pass();
  bool is_awaited_by_another(const LimitId& limit, graph::TaskIndex task) const;
  bool is_reserved(const Allocation& worker) const { return workers_.contains(worker.worker.key); }

 private:
  const ActiveWork& work_;
  Budget& budget_;
  std::map<graph::TaskIndex, std::size_t> times_passed_;
  std::map<graph::TaskIndex, std::size_t> waiting_;  ///< With the attempts that were in flight at its turn.
  std::map<LimitId, graph::TaskIndex> first_waiters_;
  std::set<protocol::JobKey> workers_;
};

}  // namespace stint::controller
