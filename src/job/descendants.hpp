#pragma once

#include <set>
#include <vector>

#include "stint/base/units.hpp"
#include "stint/job/process.hpp"

namespace stint::job {

/// Lists this process and all below it. It must be a subreaper, so that none can leave.
class Descendants {
 public:
  /// Call it before each script. `outsider` is a child that does not count.
  void begin(int outsider);
  /// This process comes first, and each of the others after its parent. The memory of one that has just
  /// been forked is what it has beyond its parent's.
  std::vector<ProcessStatus> list();

 private:
  /// Processes that are not ours, such as those older than this one, and so need no second look.
  std::set<int> elders_;
  Instant listed_at_;
};

}  // namespace stint::job
