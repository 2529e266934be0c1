#pragma once

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "stint/base/files.hpp"
#include "stint/base/host.hpp"
#include "stint/base/units.hpp"
#include "witness.hpp"

namespace stint::job {

/// Blocks the signals that a job cares about, for good, and reads them in turn.
class Signals {
 public:
  explicit Signals(bool has_witness);

  /// Returns early when a signal comes, a child ends or one of `also` can be read. Returns those that can.
  std::set<int> wait(Duration longest, const std::vector<int>& also = {});

  /// The SIGTERM, SIGINT or SIGHUP that told the job to stop, or zero.
  int stop() const { return stop_; }
  /// There was a SIGCONT, which Slurm sends just before the SIGTERM that ends a job.
  bool continued() const { return continued_; }
  void forget_continue() { continued_ = false; }
  /// Whether the SIGTERM that the job got has reached its scripts as well. It may wait a moment to see.
  bool term_reached_all();
  /// The id of the job's one child that is no script's. Negative if there is none.
  int witness() const { return witness_ ? witness_->pid() : -1; }
  /// When `wait` last returned, by a clock that stands still while the job is suspended, as Slurm's does.
  Instant running_time() const { return woke_at_ - suspended_; }
  /// The SIGUSR1 and SIGUSR2 that came since the last call.
  std::vector<int> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  Descriptor source_;
  std::optional<Witness> witness_;
  Instant woke_at_ = steady_now();
  Duration suspended_{0};
  int stop_ = 0;
  bool continued_ = false;
  std::vector<int> warnings_;
};

}  // namespace stint::job
