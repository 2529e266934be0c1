#pragma once

#include <set>
#include <vector>

#include "stint/job/process.hpp"

namespace stint::job {

/// Lists this process and all below it. It must be a subreaper, so that none can leave.
class Descendants {
 public:
  /// `outsider` is a child that does not count.
  explicit Descendants(int outsider = -1) : elders_{outsider} {}

  /// This process comes first, and each of the others after its parent.
  std::vector<ProcessStatus> list();

 private:
  /// Processes that are not ours, such as those older than this one, and so need no second look.
  std::set<int> elders_;
};

}  // namespace stint::job
