#pragma once

#include "makers.hpp"

namespace stint::graph {

class OutputChecker;
class ProjectPaths;
class PurgedFiles;
class Selection;
class SourceStamps;
struct Trace;

/// Checks that a task that is about to run can use its inputs.
class InputChecker {
 public:
  InputChecker(Files& files, History& history, const ProjectPaths& project, Tasks& tasks, Trace& trace,
               Selection& selection, OutputChecker& output_checker, SourceStamps& sources,
               PurgedFiles& purged);

  /// Throws ExprError for an input that does not exist, or that the task must not use as it is.
  void check(TaskIndex task, const std::vector<UsedPath>& paths);

 private:
  /// Throws unless the output that a path is, or lies in, is fit for this task.
  void check_made_input(TaskIndex task, const UsedPath& path);
  bool exists(const UsedPath& path);
  void refuse_archived(const UsedPath& path);
  /// A task that goes through a folder would leave out the files that are gone, and not fail.
  void refuse_partly_archived(TaskIndex task, const UsedPath& folder);

  Files& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  Selection& selection_;
  OutputChecker& output_checker_;
  SourceStamps& sources_;
  PurgedFiles& purged_;
};

}  // namespace stint::graph
