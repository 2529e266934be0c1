#pragma once

#include <bitset>
#include <unordered_map>

#include "stint/workflow/workflow.hpp"

namespace stint::graph {

/// What can make the value of an expression differ between the tasks of a step.
struct Needs {
  std::bitset<128> variables;  ///< Those that it names, or that a step in it is matched on.
  bool has_step_let = false;
  /// It asks about the task itself, or about files in a way that depends on when it asks.
  bool is_per_task = false;
  bool has_local = false;       ///< It uses a comprehension's variable.
  bool has_free_local = false;  ///< It uses the variable of a comprehension around it.
};

/// Works out the needs of each expression once.
class NeedsTable {
 public:
  explicit NeedsTable(const workflow::Workflow& workflow) : workflow_(workflow) {}

  /// `step` is the step that holds it, or null for [let].
  const Needs& of(const expr::Node& node, const workflow::Step* step);

 private:
  const workflow::Workflow& workflow_;
  std::unordered_map<const expr::Node*, Needs> known_;
};

}  // namespace stint::graph
