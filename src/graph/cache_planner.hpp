#pragma once

#include <map>

#include "makers.hpp"
#include "outliner.hpp"
#include "stint/shell/mentions.hpp"

namespace stint::graph {

class RunReasons;
class SourceStamps;

/// Tells the job of a `cache` task what its key must cover. The job reads those files, and makes the key.
class CachePlanner {
 public:
  CachePlanner(const workflow::Workflow& workflow, const Options& options, Files& files, History& history,
               const ProjectPaths& project, Tasks& tasks, StepOrder& order, const RunReasons& reasons,
               const OutputIndex& output_index, SourceStamps& sources, Evaluator& evaluator);

  /// `steady` is the task as it is rendered for every attempt. Throws ExprError if no key could be trusted.
  protocol::CacheSpec plan(TaskIndex task, const Outline& outline, const std::vector<UsedPath>& paths,
                           const protocol::TaskSpec& steady);
  /// Whether the store has, or is getting, an entry with this recipe. Only a job can tell if the key is the
  /// same.
  bool has_recipe(const protocol::CacheSpec& spec);
  /// Call it before an attempt replaces these outputs, to note what a success must match to keep its version.
  void note_outputs(TaskIndex task, const std::vector<std::string>& keys);

 private:
  using Inputs = std::map<std::string, protocol::CacheInput>;

  void refuse_unpinned(TaskIndex task, const protocol::TaskSpec& steady) const;
  void add_used(TaskIndex task, const Outline& outline, const UsedPath& path, Inputs& inputs);
  /// What reruns leave out: patterns, the host's own files, and files that the script also writes.
  void add_mentions(TaskIndex task, const Outline& outline, const std::vector<UsedPath>& paths,
                    Inputs& inputs);
  /// A program may open any output of the tasks that make its inputs, or that it comes after.
  void add_upstream_outputs(TaskIndex task, const std::vector<UsedPath>& paths, Inputs& inputs);
  /// Whether a folder that the script names holds nothing that the task could be reading.
  bool is_only_a_place(TaskIndex task, const Outline& outline, const std::string& folder);

  const workflow::Workflow& workflow_;
  const Options& options_;
  Files& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  StepOrder& order_;
  const RunReasons& reasons_;
  const OutputIndex& output_index_;
  SourceStamps& sources_;
  Evaluator& evaluator_;
  std::string store_;  ///< Absolute, or empty.
  std::map<StepIndex, shell::MentionFinder> finders_;
};

}  // namespace stint::graph
