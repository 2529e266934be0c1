#pragma once

#include <deque>
#include <set>

#include "outliner.hpp"
#include "recipes.hpp"

namespace stint::graph {

class OutputIndex;
class Problems;

/// Has tasks wait until their image is pulled or their conda environment is built.
class Software {
 public:
  Software(const workflow::Workflow& workflow, const Options& options, Files& files,
           const ProjectPaths& project, Tasks& tasks, Trace& trace, Problems& problems,
           OutputIndex& output_index, Evaluator& evaluator);

  /// The files from which a `conda` is built. None unless it is an environment file.
  std::vector<std::string> files_of(const std::string& conda, Span span);

  /// What a task or an open loop will need, or null. Nothing if that depends on tasks that have not run.
  /// Throws ExprError.
  std::optional<const Recipe*> recipe_ahead(TaskIndex task);
  /// With the task's modules and variables.
  Recipe with_setup(TaskIndex task, Recipe recipe);

  /// In a run, throws Pending until the task's software is there, and ExprError if installing it failed.
  void await(TaskIndex task, const Outline& outline);
  /// As `await`, and then puts the local path in place of the address or the file.
  void localize(TaskIndex task, protocol::TaskSpec& spec);
  /// Wakes the tasks whose wait is over.
  void collect();
  bool is_awaited() const;
  /// As in "waits for the image ...". Empty if the task waits for none.
  std::string describe_wait(TaskIndex task) const;

 private:
  struct Installation {
    Recipe recipe;
    std::vector<TaskIndex> waiters;
    std::optional<Installer::News> end;

    /// Some sites have Apptainer only on their compute nodes.
    bool is_left_to_tasks() const { return end && end->lacks_tool && recipe.kind == Recipe::Kind::image; }
  };

  /// What must be installed for these values of a task's keys, or null. Throws ExprError.
  const Recipe* recipe_for(TaskIndex task, const std::string& container, const std::string& conda);
  bool may_yet_be_made(TaskIndex user, const std::string& file) const;
  bool is_there(const Recipe& recipe);
  void await(TaskIndex task, const Recipe& recipe);

  const workflow::Workflow& workflow_;
  const Options& options_;
  Files& files_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  Problems& problems_;
  OutputIndex& output_index_;
  Evaluator& evaluator_;
  Recipes recipes_;
  std::set<std::string> targets_there_;
  std::deque<Installation> installations_;  ///< By their numbers.
  /// By target and modules, since one step may have the tool where another lacks it.
  std::map<std::pair<std::string, std::vector<std::string>>, std::size_t> numbers_;
  std::unordered_map<TaskIndex, std::size_t> awaited_;
};

}  // namespace stint::graph
