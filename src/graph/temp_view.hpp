#pragma once

#include <functional>

#include "tasks.hpp"

namespace stint::graph {

class OutputIndex;
class ProjectPaths;
class PurgedFiles;
class StepOrder;
class TempFiles;

/// Lets `glob`, `read`, `size` and `exists` see `temp` outputs that have been deleted, and
/// files that have been purged. Its methods throw
/// Pending where that takes a remake.
class TempView {
 public:
  TempView(Files& files, History& history, const ProjectPaths& project, Tasks& tasks, StepOrder& order,
           OutputIndex& output_index, PurgedFiles& purged, TempFiles& temps);

  /// The finished task whose `temp` output this path is or lies in, if there is one.
  std::vector<TaskIndex> maker_of(const std::string& path);
  /// The finished tasks before `user` whose `temp` outputs a pattern can reach, sorted.
  std::vector<TaskIndex> makers_under(TaskIndex user, const std::string& pattern);
  /// The record of a `temp` output. A path inside a deleted folder has no record, so the folder is remade.
  std::optional<MadeFile> deleted(const std::string& path);
  /// What `look` says of the `temp` outputs of `makers`. A small answer is saved, so that a run with nothing
  /// to do need not remake them just to ask again.
  std::optional<std::string> look_at(const std::vector<TaskIndex>& makers, std::string_view question,
                                     const std::function<std::optional<std::string>()>& look);
  /// What `look` says of one file, which may be any output that is gone.
  std::optional<std::string> read(const std::string& path,
                                  const std::function<std::optional<std::string>()>& look);
  /// Whether it is an input that has been archived, if it is not there.
  bool is_archived(const std::string& path);
  /// Adds to the sorted matches of a pattern the purged and archived ones.
  void add_purged(const std::string& pattern, std::vector<std::string>& matches);

 private:
  std::string note_of(const std::vector<TaskIndex>& makers, std::string_view question) const;
  /// Saves the answer if it is small.
  std::optional<std::string> keep(const std::string& note, std::optional<std::string> answer);
  bool can_reach(std::string_view pattern, const std::string& temp);

  Files& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  StepOrder& order_;
  OutputIndex& output_index_;
  PurgedFiles& purged_;
  TempFiles& temps_;
};

}  // namespace stint::graph
