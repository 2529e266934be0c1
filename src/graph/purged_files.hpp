#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "tasks.hpp"

namespace stint::graph {

class Problems;
class ProjectPaths;
class Selection;

/// Knows the files that are gone, and whose tasks stay done under `missing = "keep"`: purged outputs, and
/// inputs that were archived. With the other setting there are none.
class PurgedFiles {
 public:
  PurgedFiles(const workflow::Workflow& workflow, History& history, const ProjectPaths& project,
              const Tasks& tasks, const Selection& selection, Problems& problems);

  bool are_kept() const { return are_kept_; }
  /// Whether a later step's script may use what this step makes.
  bool is_intermediate(StepIndex step) const { return is_intermediate_[step]; }
  /// Whether the task stays done without an output.
  bool may_lack_outputs(TaskIndex task) const;

  /// For an output that is gone, or a folder that has lost files.
  void add(TaskIndex maker, const std::string& key);
  /// Call it when the task is about to make its outputs again.
  void remove(TaskIndex maker);
  bool has_task(TaskIndex maker) const { return keys_of_.contains(maker); }
  bool has_step(StepIndex step) const { return has_step_[step]; }
  bool has_output(const std::string& key) const { return makers_.contains(key); }
  /// The makers of the purged outputs below a folder.
  std::vector<TaskIndex> makers_within(const std::string& folder) const;

  /// Whether a finished task has used this file, which no task makes. It may still be there.
  bool was_input(const std::string& key) { return are_kept_ && inputs().contains(key); }
  /// Whether such a folder held any file then.
  bool had_files(const std::string& key) const { return !empty_folders_.contains(key); }
  /// Those files below a folder.
  std::vector<std::string> inputs_within(const std::string& folder);
  /// Adds to the sorted matches of a pattern those that are gone.
  void add_matches(const std::string& pattern, std::vector<std::string>& matches);

 private:
  using Keys = std::set<std::string, std::less<>>;

  const Keys& inputs();

  History& history_;
  const ProjectPaths& project_;
  const Tasks& tasks_;
  const Selection& selection_;
  Problems& problems_;
  bool are_kept_;
  std::vector<bool> is_intermediate_;
  std::vector<bool> has_step_;
  std::map<std::string, TaskIndex> makers_;
  std::unordered_map<TaskIndex, std::vector<std::string>> keys_of_;
  Keys made_;  ///< The purged outputs, and the files that were in them.
  std::optional<Keys> inputs_;
  Keys empty_folders_;
  bool has_pointed_out_ = false;
};

}  // namespace stint::graph
