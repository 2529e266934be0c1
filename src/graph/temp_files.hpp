#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "paths.hpp"
#include "purged_files.hpp"
#include "trace.hpp"

namespace stint::graph {

class OutputChecker;
class OutputIndex;
class Problems;
class ProjectPaths;
class RecentFiles;
class RunReasons;
class TempSpace;
class Users;

/// Deletes `temp` outputs once their users are done, and has them remade for a user that must run again.
/// An output that a later task removed, as `gzip` does, is treated as a deleted one. One that
/// has been purged is remade in the same way, and then stays.
class TempFiles {
 public:
  using OutputsOf = std::function<std::vector<DeclaredPath>(TaskIndex)>;

  TempFiles(const workflow::Workflow& workflow, RecentFiles& files, History& history,
            const ProjectPaths& project, Tasks& tasks, Trace& trace, Problems& problems, RunReasons& reasons,
            OutputIndex& output_index, OutputChecker& output_checker, Users& users, PurgedFiles& purged,
            TempSpace& space, OutputsOf outputs_of, Siblings* siblings);

  /// Whether tasks of this step may run again only to bring back a file.
  bool can_remake(StepIndex step) const { return has_deletions_[step] || purged_.has_step(step); }
  bool exist() const { return exist_; }
  /// Whether a reader has removed this output of this step.
  bool is_consumed(StepIndex step, std::string_view path) const;
  bool has_deleted(TaskIndex maker);

  void add(std::string key, TaskIndex maker) { by_key_.emplace(std::move(key), maker); }
  /// By their keys.
  const std::map<std::string, TaskIndex>& makers() const { return by_key_; }

  /// Keeps the files that a task is about to read. Throws Pending if a remake must come first.
  void hold(TaskIndex task, FileUses uses);
  /// Call it when a task will read no more, however it has ended.
  void stop_reading(TaskIndex task);
  /// Throws Pending after asking for a remake, unless these have all their `temp` outputs.
  void remake(const std::vector<TaskIndex>& makers);
  /// Likewise, for their purged outputs.
  void remake_purged(const std::vector<TaskIndex>& makers);
  /// Call it when a task has settled.
  void release(TaskIndex task);
  /// Examines a helper task that waits for a maker's users. Once they are done, its `temp` outputs can go.
  void sweep(TaskIndex sweeper);
  /// Deletes the `temp` outputs whose users are all done.
  void delete_spent();
  bool is_deletion_due() const { return !spent_.empty(); }

 private:
  /// What a task reads. It holds a group as one thing, so that N tasks after N others cost N, and not N * N.
  struct Reading {
    std::vector<TaskIndex> tasks;
    std::vector<const Group*> groups;
  };
  /// Counts the tasks that have each maker in their Reading.
  class Counts {
   public:
    /// Does nothing if the task has been added already.
    void add(TaskIndex task, Reading reading);
    /// Returns the makers that no task has any more.
    std::vector<TaskIndex> remove(TaskIndex task);
    bool has(TaskIndex maker) const { return of_task_.contains(maker); }

   private:
    std::unordered_map<TaskIndex, Reading> reading_of_;
    std::unordered_map<TaskIndex, std::uint32_t> of_task_;
    std::unordered_map<const Group*, std::uint32_t> of_group_;
  };
  struct GroupRemakes {
    std::size_t generation = 0;  ///< Of the files, when the group's outputs were last looked for.
    std::vector<TaskIndex> unfinished;
  };

  /// Which of a maker's outputs a user needs.
  enum class Need { present, temp, purged, all };

  bool needs_remake(TaskIndex maker, Need need);
  void request_remake(TaskIndex maker, TaskIndex user);
  /// Each is false if there is nothing to wait for.
  bool await_remake(TaskIndex maker, Need need);
  bool await_remakes(const Group& makers);
  void start_sweep(TaskIndex maker);
  /// Tells TempSpace of the outputs of a finished task.
  void measure(TaskIndex maker);
  /// Returns whether it was deleted or set aside.
  bool try_delete(const std::string& key);

  const workflow::Workflow& workflow_;
  RecentFiles& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  Problems& problems_;
  RunReasons& reasons_;
  OutputIndex& output_index_;
  OutputChecker& output_checker_;
  Users& users_;
  PurgedFiles& purged_;
  TempSpace& space_;
  OutputsOf outputs_of_;
  Siblings* siblings_;               ///< May be null.
  std::vector<bool> has_deletions_;  ///< By step: it has `temp` outputs, or one that a reader removed.
  std::vector<bool> has_consumed_;
  bool exist_ = false;
  std::map<std::string, TaskIndex> by_key_;
  Counts holders_;  ///< Their makers' `temp` outputs must not be deleted.
  /// A remake rewrites all of a task's outputs, so it waits for the tasks that are reading them.
  Counts readers_;
  std::unordered_map<const Group*, GroupRemakes> remakes_;
  std::unordered_set<TaskIndex> being_swept_;
  std::unordered_set<TaskIndex> held_up_by_readers_;
  std::vector<TaskIndex> spent_;
  std::map<std::string, TaskIndex> linked_;  ///< No longer needed, but a link still leads there.
};

}  // namespace stint::graph
