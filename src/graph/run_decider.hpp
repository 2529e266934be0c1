#pragma once

#include "makers.hpp"
#include "outliner.hpp"
#include "trace.hpp"

namespace stint::graph {

class Acceptor;
class Evaluator;
class InputChecker;
class InputFinder;
class OutputClaims;
class PurgedFiles;
class Replacer;
class RunReasons;
class Selection;
class SharedOutputs;
class Software;
class Staleness;
class TempFiles;

/// Decides whether a task whose dependencies are done has to run, and if so, checks that it can.
class RunDecider {
 public:
  RunDecider(History& history, Tasks& tasks, Trace& trace, Selection& selection, RunReasons& reasons,
             const PurgedFiles& purged, TempFiles& temps, Evaluator& evaluator, OutputClaims& claims,
             InputChecker& input_checker, InputFinder& inputs, Outliner& outliner, Staleness& staleness,
             SharedOutputs& shared, Replacer& replacer, Acceptor& acceptor, Software& software);

  /// Returns the task's version if it is done already. Otherwise it records why the task runs. Throws
  /// ExprError if it must not run, and Pending if it must first wait for a file or for its software.
  std::optional<Digest> decide(TaskIndex task);

 private:
  /// Returns the version of that success if it still counts. Otherwise it records why not.
  std::optional<Digest> compare_with_last_success(TaskIndex task, const Outline& outline);
  /// Checks that the task can read its inputs and replace its outputs, and keeps the `temp` files that it
  /// reads.
  void check_files(TaskIndex task, const Outline& outline, FileUses uses);

  /// The tasks whose purged outputs are among these paths, or lie in them.
  std::vector<TaskIndex> purged_makers(TaskIndex task, const std::vector<UsedPath>& paths) const;

  History& history_;
  Tasks& tasks_;
  Trace& trace_;
  Selection& selection_;
  RunReasons& reasons_;
  const PurgedFiles& purged_;
  TempFiles& temps_;
  Evaluator& evaluator_;
  OutputClaims& claims_;
  InputChecker& input_checker_;
  InputFinder& inputs_;
  Outliner& outliner_;
  Staleness& staleness_;
  SharedOutputs& shared_;
  Replacer& replacer_;
  Acceptor& acceptor_;
  Software& software_;
};

}  // namespace stint::graph
