#pragma once

#include <vector>

#include "stint/workflow/workflow.hpp"

namespace stint::graph {

/// Which steps depend on which, however indirectly.
class StepOrder {
 public:
  explicit StepOrder(const workflow::Workflow& workflow)
      : workflow_(workflow), before_(workflow.steps.size()) {}

  /// Whether `later` depends on `earlier`. A step that selects from itself is before itself.
  bool is_before(workflow::StepIndex earlier, workflow::StepIndex later) {
    std::vector<bool>& found = before_[later];
    if (!found.empty()) return found[earlier];
    found.resize(before_.size());
    for (std::vector<workflow::StepIndex> left{later}; !left.empty();) {
      const workflow::Step& step = workflow_.steps[left.back()];
      left.pop_back();
      for (const workflow::Dependency& dependency : step.dependencies) {
        const workflow::StepIndex target = workflow_.references[dependency.reference].target;
        if (!found[target]) left.push_back(target);
        found[target] = true;
      }
    }
    return found[earlier];
  }

 private:
  const workflow::Workflow& workflow_;
  std::vector<std::vector<bool>> before_;  ///< Each is filled when it is first needed.
};

}  // namespace stint::graph
