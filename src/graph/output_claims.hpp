#pragma once

#include "paths.hpp"
#include "tasks.hpp"

namespace stint::graph {

class Evaluator;
class OutputIndex;
class ProjectPaths;
class StepOrder;
class TempFiles;
struct Trace;

/// Enters the outputs of tasks in the OutputIndex, and refuses those that would harm other files.
class OutputClaims {
 public:
  OutputClaims(const ProjectPaths& project, Tasks& tasks, Trace& trace, StepOrder& order,
               OutputIndex& output_index, TempFiles& temps, Evaluator& evaluator);

  /// Throws Clash if an output is, or holds, something that is not this task's to replace. Returns the keys,
  /// unless it had claimed them before.
  std::vector<std::string> claim(TaskIndex task);
  /// Likewise, but it gives up in silence on a mistake, or on a path that is not known yet.
  void claim_if_known(TaskIndex task);
  /// Throws Clash, since outputs are moved away before a task runs.
  void refuse_inputs_among_outputs(TaskIndex task, const std::vector<DeclaredPath>& inputs);

 private:
  void refuse_special_folders(TaskIndex task, const DeclaredPath& output, const std::string& key) const;
  [[noreturn]] void refuse_overlap(TaskIndex task, TaskIndex other, const DeclaredPath& output,
                                   std::string_view how) const;
  /// A task may write inside the output folder of a step that it depends on.
  void check_nesting(TaskIndex task, const DeclaredPath& output, const std::string& key);
  void refuse_earlier_reader(TaskIndex task, const DeclaredPath& output, const std::string& key);

  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  StepOrder& order_;
  OutputIndex& output_index_;
  TempFiles& temps_;
  Evaluator& evaluator_;
};

}  // namespace stint::graph
