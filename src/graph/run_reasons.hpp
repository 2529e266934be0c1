#pragma once

#include <unordered_map>

#include "stint/graph/graph.hpp"
#include "stint/graph/run_reason.hpp"

namespace stint::graph {

/// Why each task has to run. A task with no entry has never run, so a first run stores nothing here.
class RunReasons {
 public:
  void set(TaskIndex task, RunReason reason) { reasons_[task] = std::move(reason); }
  void set_aside(TaskIndex task, SetAside aside) { reasons_[task].sets_aside = std::move(aside); }
  void erase(TaskIndex task) { reasons_.erase(task); }

  bool has(TaskIndex task) const { return reasons_.contains(task); }
  RunReason of(TaskIndex task) const {
    const auto found = reasons_.find(task);
    return found == reasons_.end() ? RunReason() : found->second;
  }

 private:
  std::unordered_map<TaskIndex, RunReason> reasons_;
};

}  // namespace stint::graph
