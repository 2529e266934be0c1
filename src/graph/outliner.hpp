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
  std::vector<DeclaredPath> inputs;
  std::vector<DeclaredPath> outputs;
  expr::List holes;   ///< The values in `run`. One that changes with the attempt is missing.
  expr::List values;  ///< The texts and tables that go into `run` or `env` in any way.
  std::string conda;
  std::string container;
};

/// For a part of a comprehension, an expression that gives its value for every item.
using ItemLists = std::unordered_map<const expr::Node*, expr::Node>;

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
  ItemLists item_lists_;
};

}  // namespace stint::graph
