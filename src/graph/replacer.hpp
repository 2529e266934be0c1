#pragma once

#include "output_checker.hpp"
#include "paths.hpp"
#include "stint/graph/run_reason.hpp"
#include "tasks.hpp"

namespace stint::graph {

class Evaluator;
class Makers;
class OutputIndex;
class Problems;
class ProjectPaths;
class RunReasons;
class Selection;
struct Trace;

struct Replacement {
  std::vector<protocol::OutputSpec> outputs;
  std::optional<SetAside> sets_aside;  ///< The first file that is kept under another name.
};

/// Decides what becomes of the files at a task's output paths. stint destroys only what it made, and only if
/// that is unchanged.
class Replacer {
 public:
  Replacer(const Options& options, Files& files, History& history, const ProjectPaths& project, Tasks& tasks,
           Trace& trace, Selection& selection, Problems& problems, RunReasons& reasons,
           OutputIndex& output_index, OutputChecker& output_checker, Makers& makers, Evaluator& evaluator);

  /// What the job may do with those files. Throws ExprError if one stops the task, and Pending while an
  /// earlier controller's job may be writing there.
  Replacement plan(TaskIndex task, const std::vector<DeclaredPath>& outputs);
  /// Moves away what a killed attempt left, once no other attempt will follow.
  void set_unfinished_aside(TaskIndex task);

 private:
  /// An earlier controller's job may be writing there, under the name that its step had then.
  void await_other_writers(TaskIndex task, const std::string& key);
  /// Whether it lies in a folder that a task made, and that no task has claimed since.
  bool lies_in_leftover(const std::string& key);
  [[noreturn]] void refuse_foreign(TaskIndex task, const DeclaredPath& output, const Condition& found);

  const Options& options_;
  Files& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  Selection& selection_;
  Problems& problems_;
  RunReasons& reasons_;
  OutputIndex& output_index_;
  OutputChecker& output_checker_;
  Makers& makers_;
  Evaluator& evaluator_;
};

}  // namespace stint::graph
