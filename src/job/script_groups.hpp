#pragma once

#include <array>
#include <atomic>
#include <memory>

namespace stint::job {

/// The process groups of the scripts that a worker's slots run. Copies share one table, also across a fork.
/// It may forget a group, since it only saves a slot from looking at its neighbours' processes.
class ScriptGroups {
 public:
  ScriptGroups();

  void replace(int old_group, int new_group);
  bool contains(int group) const { return place_of(group) == group; }

 private:
  using Table = std::array<std::atomic<int>, 4096>;

  std::atomic<int>& place_of(int group) const {
    return (*table_)[static_cast<unsigned>(group) % table_->size()];
  }

  std::shared_ptr<Table> table_;
};

}  // namespace stint::job
