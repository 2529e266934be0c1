#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "paths.hpp"
#include "trace.hpp"

namespace stint::graph {

class OutputChecker;
class OutputIndex;
class Problems;
class ProjectPaths;
class RunReasons;
class Users;

/// Deletes `temp` outputs once their users are done, and has them remade for a user that must run again.
/// An output that a later task removed, as `gzip` does, is treated as a deleted one.
class TempFiles {
 public:
  using OutputsOf = std::function<std::vector<DeclaredPath>(TaskIndex)>;

  TempFiles(const workflow::Workflow& workflow, Files& files, History& history, const ProjectPaths& project,
            Tasks& tasks, Trace& trace, Problems& problems, RunReasons& reasons, OutputIndex& output_index,
            OutputChecker& output_checker, Users& users, OutputsOf outputs_of);

  /// Whether tasks of this step may run again only to bring back a file.
  bool can_remake(StepIndex step) const { return can_remake_[step]; }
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
  /// Call it when a task has settled.
  void release(TaskIndex task);
  /// Examines a helper task that waits for a maker's users. Once they are done, its `temp` outputs can go.
  void sweep(TaskIndex sweeper);
  /// Deletes the `temp` outputs whose users are all done.
  void delete_spent();

 private:
  /// False if there is nothing to wait for.
  bool await_remake(TaskIndex maker, bool needs_temp);
  void start_sweep(TaskIndex maker);
  /// Returns whether it was deleted or set aside.
  bool try_delete(const std::string& key);

  const workflow::Workflow& workflow_;
  Files& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  Problems& problems_;
  RunReasons& reasons_;
  OutputIndex& output_index_;
  OutputChecker& output_checker_;
  Users& users_;
  OutputsOf outputs_of_;
  std::vector<bool> can_remake_;
  std::vector<bool> has_consumed_;
  bool exist_ = false;
  std::map<std::string, TaskIndex> by_key_;
  std::unordered_map<TaskIndex, std::vector<TaskIndex>> held_by_;
  std::unordered_map<TaskIndex, std::uint32_t> holds_on_;
  /// A remake rewrites all of a task's outputs, so it waits for the tasks that are reading them.
  std::unordered_map<TaskIndex, std::vector<TaskIndex>> makers_read_by_;
  std::unordered_map<TaskIndex, std::uint32_t> readers_of_;
  std::unordered_set<TaskIndex> held_up_by_readers_;
  std::vector<TaskIndex> spent_;
  std::map<std::string, TaskIndex> linked_;  ///< No longer needed, but a link still leads there.
};

}  // namespace stint::graph
