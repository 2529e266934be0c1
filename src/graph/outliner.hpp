#pragma once

#include <unordered_map>

#include "paths.hpp"
#include "tasks.hpp"

namespace stint::graph {

class Evaluator;
class NeedsTable;
class Surroundings;
struct Trace;

/// What the workflow says of a task, before any file is looked at.
struct Outline {
  Fingerprint fingerprint;  ///< Without `used`.
  InputLists inputs;
  std::vector<DeclaredPath> outputs;
  expr::List holes;   ///< The values in `run`. One that changes with the attempt is missing.
  expr::List values;  ///< The texts, lists and tables that go into `run` or `env` in any way.
  std::string conda;
  std::string container;
};

/// What is kept from one task's outline to the next.
struct OutlineCache {
  /// For a part of a comprehension, an expression that gives its value for every item.
  std::unordered_map<const expr::Node*, expr::Node> item_lists;
  /// The last list or table that a part of an expression gave, and its digest.
  std::unordered_map<const expr::Node*, std::pair<expr::Value, Digest>> digests;
};

/// Works out the outline of a task. A change to its digests reruns the finished work of every user.
class Outliner {
 public:
  Outliner(const workflow::Workflow& workflow, const Options& options, Tasks& tasks, Trace& trace,
           NeedsTable& needs, Surroundings& surroundings, Evaluator& evaluator);

  /// Leaves the files that the task uses in the trace.
  Outline of(TaskIndex task);

 private:
  Digest sum_of(const std::vector<DeclaredPath>& paths) const;

  const workflow::Workflow& workflow_;
  const Options& options_;
  Tasks& tasks_;
  Trace& trace_;
  NeedsTable& needs_;
  Surroundings& surroundings_;
  Evaluator& evaluator_;
  OutlineCache cache_;
};

}  // namespace stint::graph
