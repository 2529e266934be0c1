#pragma once

#include <deque>
#include <set>

#include "paths.hpp"
#include "recent_files.hpp"
#include "tasks.hpp"

namespace stint::graph {

class Evaluator;
class OutputIndex;
class ProjectPaths;
class SourceStamps;
struct Trace;

/// Looks at the files of tasks before RunDecider asks for them one by one. On a slow filesystem it looks at
/// many at once. On a fast one, a second thread keeps a batch of outputs ahead.
class Prefetcher {
 public:
  Prefetcher(RecentFiles& files, History& history, const ProjectPaths& project, const Tasks& tasks,
             Trace& trace, const OutputIndex& output_index, const SourceStamps& sources,
             Evaluator& evaluator);

  /// Call it as a task joins the queue at this place.
  void note_outputs(std::size_t place, std::vector<std::string> keys);
  /// Call it each time before the first task is taken from the queue.
  void look_ahead(const std::deque<TaskIndex>& queue);

 private:
  void begin_next_batch();
  void add_questions(TaskIndex task, std::vector<RecentFiles::Question>& questions);

  RecentFiles& files_;
  History& history_;
  const ProjectPaths& project_;
  const Tasks& tasks_;
  Trace& trace_;
  const OutputIndex& output_index_;
  const SourceStamps& sources_;
  Evaluator& evaluator_;
  std::size_t tasks_taken_ = 0;
  /// Keys, each with the value that `tasks_taken_` will have at its task's turn.
  std::deque<std::pair<std::size_t, std::string>> outputs_;
  std::size_t tasks_ahead_ = 0;  ///< How many tasks at the front of the queue have been looked ahead for.
  // The long lists of inputs that have been gone through for those.
  std::set<Digest> recorded_lists_;
  std::set<std::shared_ptr<InputList>> shared_lists_;
};

}  // namespace stint::graph
