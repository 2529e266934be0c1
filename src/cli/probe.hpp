#pragma once

#include "project.hpp"
#include "stint/slurm/checkup.hpp"

namespace stint::cli {

struct ProbeResult {
  std::vector<slurm::Finding> findings;
  bool gave_up = false;  ///< The job had not ended when the wait did.
  int stop_signal = 0;   ///< The signal that cut the wait short, if one did.
};

/// Runs one small job the way that a workflow's would run, in scratch folders that it removes.
/// A job that has not ended after `patience` is cancelled.
ProbeResult probe_site(const Project& project, const workflow::Settings& settings, bool is_slurm,
                       Duration patience);

}  // namespace stint::cli
