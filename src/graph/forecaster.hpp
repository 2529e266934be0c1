#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "stint/graph/preview.hpp"
#include "tasks.hpp"

namespace stint::graph {

class Acceptor;
class Checker;
class Evaluator;
class Outcomes;
class PurgedFiles;
class Replacer;
class ResourceKeys;
class RunReasons;
class Selection;
class SharedOutputs;
class TempFiles;
class Users;
struct Trace;

/// Tells what would become of the tasks of a graph that has advanced as far as it can without running any.
class Forecaster {
 public:
  Forecaster(const workflow::Workflow& workflow, History& history, Tasks& tasks, Trace& trace,
             Selection& selection, RunReasons& reasons, Users& users, const PurgedFiles& purged,
             TempFiles& temps, Evaluator& evaluator, SharedOutputs& shared, Replacer& replacer,
             Acceptor& acceptor, ResourceKeys& resources, Outcomes& outcomes, Checker& checker);

  /// Call it for the steps in Workflow::order.
  Prediction forecast(TaskIndex task);

 private:
  struct GroupOutlook {
    TaskIndex will_run = nobody;
    bool has_unskipped = false;
  };
  struct StepOutlook {
    std::size_t looks_ahead = 0;
    bool can_be_skipped = false;
    bool passes_on_skips = false;  ///< Reading one of its `let`s can skip the reader.
  };

  void find_possible_remakes();
  Prediction forecast_waiting(TaskIndex task);
  Prediction will_run(TaskIndex task, RunReason why);
  Prediction forecast_accepted(TaskIndex task, bool is_done);
  /// Fails the task if `look` finds a mistake with what is known by now.
  bool fails_on(const std::function<void()>& look, TaskIndex task);
  /// Fails the task, if it is among the first of its step and a mistake lies ahead of it.
  bool fail_early(TaskIndex task);
  GroupOutlook outlook_of(const Group& group);
  /// Nothing if only running can tell which tasks it means.
  std::optional<Match> resolve(TaskIndex task, const workflow::Dependency& dependency);
  bool may_need_skipped_value(TaskIndex task);
  TaskIndex upstream_that_will_run(TaskIndex task);
  Prediction held_back(Forecast forecast, TaskIndex task) const;

  const workflow::Workflow& workflow_;
  History& history_;
  Tasks& tasks_;
  Trace& trace_;
  Selection& selection_;
  RunReasons& reasons_;
  Users& users_;
  const PurgedFiles& purged_;
  TempFiles& temps_;
  Evaluator& evaluator_;
  SharedOutputs& shared_;
  Replacer& replacer_;
  Acceptor& acceptor_;
  ResourceKeys& resources_;
  Outcomes& outcomes_;
  Checker& checker_;
  std::vector<StepOutlook> steps_;
  std::unordered_map<const Group*, GroupOutlook> groups_;
  std::vector<bool> gets_new_version_;
  std::vector<bool> is_never_skipped_;
  std::unordered_set<TaskIndex> may_be_remade_;
};

}  // namespace stint::graph
