#pragma once

#include <string>
#include <vector>

#include "stint/slurm/executor.hpp"

namespace stint::slurm {

/// One thing that `stint doctor` has found out.
struct Finding {
  /// With a `problem`, workflows will not run.
  enum class Level { ok, warning, problem };

  Level level = Level::ok;
  std::string topic;
  std::string text;
  std::string advice;  ///< What to do. Empty only if all is well and there is nothing to do.
};

struct SiteCheck {
  std::vector<Finding> findings;
  Cluster cluster;  ///< Empty if it could not be read.
};

/// Slurm's programs, version, limits, accounting and hold on memory. It waits for each answer.
SiteCheck check_site(const Options& options, Commands& commands, SharedPollFolder& poll_folder);

}  // namespace stint::slurm
