#pragma once

#include <map>
#include <set>
#include <vector>

#include "script_groups.hpp"
#include "stint/base/units.hpp"
#include "stint/job/process.hpp"

namespace stint::job {

/// Lists this process and all below it. It must be a subreaper, so that none can leave.
class Descendants {
 public:
  explicit Descendants(ScriptGroups groups = {}) : groups_(std::move(groups)) {}

  /// Call it when a script has been started. `outsider` is a child that does not count.
  void begin(int script, int outsider);
  /// This process comes first, and each of the others after its parent. The memory of one that has just
  /// been forked is what it has beyond its parent's.
  std::vector<ProcessStatus> list();
  /// The same, for frequent samples. It mostly looks only at the ids that it knows or that are new, and so
  /// may miss a process for up to a second.
  std::vector<ProcessStatus> glance();

 private:
  /// Picks ours from some processes.
  std::vector<ProcessStatus> arrange(const ProcessStatus& self, std::multimap<int, ProcessStatus> by_parent);

  ScriptGroups groups_;
  int script_ = 0;
  std::vector<int> known_;  ///< Ours, as last seen.
  int newest_ = 0;          ///< The last id that the kernel had given out by then.
  Instant must_list_at_;
  /// Processes that are not ours, such as those older than this one, and so need no second look.
  std::set<int> elders_;
  Instant listed_at_;
};

}  // namespace stint::job
