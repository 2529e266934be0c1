#pragma once

#include <unordered_map>

#include "output_index.hpp"

namespace stint::graph {

class ProjectPaths;
class StepOrder;
struct Trace;

/// A path that a task declares as an input, or names.
struct UsedPath {
  /// Where a path is used in several ways, the first of these counts.
  enum class Role { declared, written, program, argument, prefix };

  std::string key;
  Role role = Role::argument;
  Span span;
  OutputOwner maker;  ///< If a task that comes before this one makes it.
  bool is_in_long_list = false;
};

inline bool looks_like_number(std::string_view word) {
  return word.find_first_not_of("0123456789.-+e") == std::string_view::npos;
}

/// Finds the task that makes a path, and has the task that uses the path wait for it.
class Makers {
 public:
  Makers(const workflow::Workflow& workflow, History& history, const ProjectPaths& project, Tasks& tasks,
         Trace& trace, StepOrder& order, OutputIndex& output_index);

  /// Sets `path.maker`, and has the task wait for it. False if it is an output of this task or of a later
  /// one. With `asks_history`, it also looks for a maker that has not claimed its outputs yet.
  bool find(TaskIndex task, UsedPath& path, bool asks_history);
  /// A sum over the earlier steps that have outputs in a declared folder. The task waits for them.
  Digest versions_within(TaskIndex task, const std::string& folder);
  /// Throws Pending if `find` or `versions_within` has left the task waiting.
  void stop_if_waiting() const;
  /// Takes the outputs of the workflow's steps out of a declared folder's stamp.
  void drop_outputs(const std::string& folder, Stamp& stamp);
  /// The key and the record of the output of an earlier run that is, or holds, this path.
  std::optional<std::pair<std::string, MadeFile>> made_around(std::string_view key);

 private:
  /// Whether the task may wait for the other step without waiting for itself.
  bool can_follow(TaskIndex task, StepIndex step);
  Match await_step(StepIndex step);
  [[noreturn]] void refuse_unawaited_input(TaskIndex reader, TaskIndex maker, std::string_view path,
                                           Span span) const;

  const workflow::Workflow& workflow_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  StepOrder& order_;
  OutputIndex& output_index_;
  /// For each declared folder, the steps that made files there in earlier runs.
  std::unordered_map<std::string, std::vector<StepIndex>> past_steps_within_;
};

}  // namespace stint::graph
