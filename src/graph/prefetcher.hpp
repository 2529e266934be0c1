#pragma once

#include <deque>

#include "recent_files.hpp"
#include "tasks.hpp"

namespace stint::graph {

class Evaluator;
class OutputIndex;
class ProjectPaths;
class SourceStamps;
struct Trace;

/// On a slow filesystem, looks at the files of many tasks at once, before RunDecider asks for them one by
/// one.
class Prefetcher {
 public:
  Prefetcher(RecentFiles& files, History& history, const ProjectPaths& project, const Tasks& tasks,
             Trace& trace, const OutputIndex& output_index, const SourceStamps& sources,
             Evaluator& evaluator);

  /// Call it each time before the first task is taken from the queue.
  void look_ahead(const std::deque<TaskIndex>& queue);

 private:
  void add_questions(TaskIndex task, std::vector<RecentFiles::Question>& questions);

  RecentFiles& files_;
  History& history_;
  const ProjectPaths& project_;
  const Tasks& tasks_;
  Trace& trace_;
  const OutputIndex& output_index_;
  const SourceStamps& sources_;
  Evaluator& evaluator_;
  std::size_t tasks_ahead_ = 0;  ///< How many tasks at the front of the queue have been looked ahead for.
};

}  // namespace stint::graph
