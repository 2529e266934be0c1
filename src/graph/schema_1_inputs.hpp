#pragma once

#include "outliner.hpp"

namespace stint::graph {

class OutputIndex;
class ProjectPaths;
class SourceStamps;
class TempFiles;

/// Schema 1 kept one digest for all of a task's inputs. It is worked out once more for each such record, so
/// that an input that was edited around the upgrade still counts. The record then gets its present form.
class Schema1Inputs {
 public:
  Schema1Inputs(Files& files, History& history, const ProjectPaths& project, Tasks& tasks,
                OutputIndex& output_index, SourceStamps& sources, TempFiles& temps);

  bool are_unchanged(TaskIndex task, const Outline& outline, Digest recorded);

 private:
  Files& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  OutputIndex& output_index_;
  SourceStamps& sources_;
  TempFiles& temps_;
};

}  // namespace stint::graph
