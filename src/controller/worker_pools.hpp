#pragma once

#include "pool_forecast.hpp"

namespace stint::controller {

/// Keeps the right number of workers for the steps with `workers`: it asks for them, and lets them go.
class WorkerPools {
 public:
  explicit WorkerPools(const PlacementParts& parts) : parts_(parts) {}

  void begin_pass();
  /// No running worker had room for these tasks.
  void note_waiting(Groups::iterator group);
  /// `others_wait` if some job waits for a limit that workers hold. Returns whether any task was failed.
  bool adjust(bool others_wait, bool& is_delaying, Instant now);

 private:
  struct Pool {
    Sized sample;
    std::vector<Groups::iterator> waiting;
    Instant asked_at = Instant::min();
    Instant forecast_at = Instant::min();
    PoolForecast forecast;
  };

  /// Returns whether it must wait for room under the run's limits.
  bool grow(Digest id, Pool& pool, bool& is_delaying, Instant now);
  /// Whether some waiting task could run in it.
  bool is_wanted(const Pool& pool, const Allocation& worker) const;
  void submit(Digest id, const std::string& name, const WorkerOrder& order, Instant now);
  void shrink(Digest id, const Pool& pool, bool others_wait);

  PlacementParts parts_;
  std::map<Digest, Pool> pools_;
};

}  // namespace stint::controller
