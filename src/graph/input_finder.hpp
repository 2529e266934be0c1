#pragma once

#include "makers.hpp"
#include "outliner.hpp"
#include "stint/shell/mentions.hpp"

namespace stint::graph {

class OutputChecker;
class OutputIndex;
class ProjectPaths;
class RecentFiles;
class Software;
class SourceStamps;
class Surroundings;
class ValueTexts;

/// Finds what a task uses: the paths that it declares or names, variables, and its environment.
class InputFinder {
 public:
  InputFinder(const workflow::Workflow& workflow, const Options& options, RecentFiles& files,
              History& history, const ProjectPaths& project, Tasks& tasks, OutputIndex& output_index,
              OutputChecker& output_checker, Makers& makers, SourceStamps& sources,
              Surroundings& surroundings, Software& software, ValueTexts& texts);

  /// Throws Pending until their makers are done. Leaves out the outputs of this task and of later ones.
  std::vector<UsedPath> await_paths(TaskIndex task, const Outline& outline);
  /// What is left to check of a task, if another of its step has just passed with the same long list of plain
  /// files. Otherwise nothing.
  std::optional<Outline> without_plain_lists(const Outline& outline) const;
  /// Call it once the task's paths have passed every check.
  void note_plain_lists(const Outline& checked);
  /// These paths as they are now, with the variables and the environment.
  std::vector<Input> inputs_now(TaskIndex task, const Outline& outline, const std::vector<UsedPath>& paths);
  /// Records the files that a script writes inside a folder that it declares, such as a log. They are no part
  /// of that input.
  void note_side_files(const std::vector<UsedPath>& paths);
  /// An output that a background command of the script names. Empty if there is none.
  std::string background_output(TaskIndex task, const Outline& outline);

 private:
  const shell::MentionFinder& finder_of(TaskIndex task);
  std::vector<UsedPath> paths_of(TaskIndex task, const Outline& outline);

  const Options& options_;
  RecentFiles& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  OutputIndex& output_index_;
  OutputChecker& output_checker_;
  Makers& makers_;
  SourceStamps& sources_;
  Surroundings& surroundings_;
  Software& software_;
  ValueTexts& texts_;
  std::vector<std::optional<shell::MentionFinder>> finders_;  ///< By step.
};

/// How an input of this kind is looked at.
inline StampAs stamp_role(Input::Kind kind) {
  return kind == Input::Kind::declared || kind == Input::Kind::consumed ? StampAs::input
                                                                        : StampAs::named_file;
}

}  // namespace stint::graph
