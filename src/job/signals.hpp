#pragma once

#include <utility>
#include <vector>

#include "stint/base/files.hpp"
#include "stint/base/units.hpp"

namespace stint::job {

/// Blocks the signals that a job cares about, for good, and reads them in turn.
class Signals {
 public:
  Signals();

  /// Returns early when a signal comes, a child ends or `also` can be read.
  void wait(Duration longest, int also = -1);

  /// The SIGTERM, SIGINT or SIGHUP that told the job to stop, or zero.
  int stop() const { return stop_; }
  /// There was a SIGCONT, which Slurm sends to every process of a job just before SIGTERM.
  bool continued() const { return continued_; }
  void forget_continue() { continued_ = false; }
  /// The SIGUSR1 and SIGUSR2 that came since the last call.
  std::vector<int> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  Descriptor source_;
  int stop_ = 0;
  bool continued_ = false;
  std::vector<int> warnings_;
};

}  // namespace stint::job
