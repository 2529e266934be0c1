#pragma once

#include <deque>
#include <unordered_map>
#include <utility>

#include "tasks.hpp"

namespace stint::graph {

class Evaluator;
class Expander;
class Outcomes;
class OutputClaims;
class Prefetcher;
class RunDecider;
class Selection;
class TempFiles;
class TempSpace;

/// Moves on each task that has nothing left to wait for, until it is done, skipped, failed or ready to run.
class Examiner {
 public:
  Examiner(Tasks& tasks, const Selection& selection, TempSpace& space, TempFiles& temps, Evaluator& evaluator,
           Expander& expander, OutputClaims& claims, Outcomes& outcomes, RunDecider& decider,
           Prefetcher& prefetcher);

  /// Examines every task that can move on.
  void advance();
  bool is_idle() const { return !tasks_.has_queued() && ready_.empty(); }
  std::vector<TaskIndex> take_ready() { return std::exchange(ready_, {}); }
  /// Takes back a task that was ready.
  void reexamine(TaskIndex task);

  /// Leaves a task in this state until `release`, since an earlier controller's attempt is in flight.
  void adopt(const std::string& id, TaskState state);
  void release(const std::string& id);

 private:
  struct Adopted {
    TaskState state;
    TaskIndex task = nobody;
  };

  void examine(TaskIndex task);
  /// Evaluates `when`, claims the outputs, and waits for the tasks that this one names.
  void await_dependencies(TaskIndex task);
  /// Finishes a task that is up to date, and hands out one that is not.
  void decide_to_run(TaskIndex task);

  Tasks& tasks_;
  const Selection& selection_;
  TempSpace& space_;
  TempFiles& temps_;
  Evaluator& evaluator_;
  Expander& expander_;
  OutputClaims& claims_;
  Outcomes& outcomes_;
  RunDecider& decider_;
  Prefetcher& prefetcher_;
  /// Their files are looked at only once all other tasks have moved on, and so have claimed their outputs.
  std::deque<TaskIndex> to_decide_;
  std::vector<TaskIndex> ready_;
  std::unordered_map<std::string, Adopted> adopted_;
};

}  // namespace stint::graph
