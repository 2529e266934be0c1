#pragma once

#include <functional>
#include <unordered_map>

#include "stint/expr/evaluate.hpp"
#include "tasks.hpp"

namespace stint::graph {

class GlobFilter;
class OutputIndex;
class Problems;
class ProjectPaths;
class StepOrder;
class TempView;
struct Trace;

/// `glob()`.
class GlobFunction {
 public:
  /// A template's text, with `*` for each value that depends on a task or a file.
  using PatternOf = std::function<std::string(StepIndex, const expr::Template&)>;

  GlobFunction(const workflow::Workflow& workflow, Files& files, const ProjectPaths& project, Tasks& tasks,
               Trace& trace, StepOrder& order, Problems& problems, OutputIndex& output_index,
               TempView& temp_view, GlobFilter& glob_filter, PatternOf pattern_of);

  expr::Value call(TaskIndex user, const expr::Arguments& arguments);

 private:
  struct Loops {
    std::size_t members_seen = 0;
    std::size_t without_items = 0;
  };

  /// Whether some of a step's tasks were skipped, or some loop of it may have been empty.
  bool has_gaps(StepIndex step);
  /// The matches of a pattern, with the `temp` outputs that would match had they not been deleted.
  std::vector<std::string> matches_of(TaskIndex user, const std::string& pattern, Span span);
  /// Whether a pattern's folder should be there and is not, as when its storage is not mounted.
  bool lacks_folder(TaskIndex user, const std::string& pattern);
  /// Whether a folder may be absent only because the tasks that would make it had nothing to do.
  bool is_left_unmade(TaskIndex user, const std::string& folder);
  bool may_make(StepIndex index, const std::string& folder);

  const workflow::Workflow& workflow_;
  Files& files_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  StepOrder& order_;
  Problems& problems_;
  OutputIndex& output_index_;
  TempView& temp_view_;
  GlobFilter& glob_filter_;
  PatternOf pattern_of_;
  std::unordered_map<StepIndex, Loops> loops_;
};

}  // namespace stint::graph
