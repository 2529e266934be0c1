#pragma once

#include "paths.hpp"
#include "tasks.hpp"

namespace stint::graph {

class Evaluator;
class Outliner;
class OutputChecker;
class ProjectPaths;
class Staleness;
struct Trace;

/// Carries out `--accept`.
class Acceptor {
 public:
  Acceptor(Files& files, History& history, const ProjectPaths& project, Tasks& tasks, Trace& trace,
           OutputChecker& output_checker, Evaluator& evaluator, Outliner& outliner, Staleness& staleness);

  /// Throws ExprError unless the outputs that `--accept` needs are there.
  void require_outputs(const std::vector<DeclaredPath>& outputs);
  /// Whether accepting these outputs leaves the tasks that used them done.
  bool are_as_recorded(const std::vector<DeclaredPath>& outputs);
  /// Records the task's outputs as they are.
  Acceptance accept(TaskIndex task);

 private:
  Files& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  OutputChecker& output_checker_;
  Evaluator& evaluator_;
  Outliner& outliner_;
  Staleness& staleness_;
};

}  // namespace stint::graph
