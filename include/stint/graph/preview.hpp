#pragma once

#include "stint/graph/graph.hpp"
#include "stint/graph/run_reason.hpp"

namespace stint::graph {

/// What a run would do with a task.
enum class Forecast { will_run, may_run, accepted, will_fail, up_to_date, skipped };

struct Prediction {
  Forecast forecast = Forecast::up_to_date;
  std::optional<RunReason> reason;  ///< If it will run, may run, or will be accepted.
  std::string obstacle;             ///< Why it will fail or be skipped.
};

/// Its reason or its obstacle, in words. Empty for a task that is up to date.
std::string describe(const Prediction& prediction);

/// What `stint prepare` can install, and what it cannot know yet.
struct SoftwareNeeds {
  std::vector<Recipe> recipes;
  std::vector<StepIndex> steps_not_known;
};

class Forecaster;

/// Tells what running a graph would do, for `check`, `plan` and `explain`. It runs and writes nothing.
class Preview {
 public:
  explicit Preview(Graph& graph);
  ~Preview();

  /// Evaluates all that can be for every task, and throws DiagnosticError for whatever fails.
  void check_every_task();
  /// Warnings of what will fail tasks that are still waiting. Only the first tasks of each step are looked
  /// at.
  std::vector<Diagnostic> mistakes_ahead();

  /// Call it once the graph has advanced, for the steps in Workflow::order. It may fail the task in the
  /// graph.
  Prediction forecast(TaskIndex task);
  /// Whether it is a loop whose list is not known yet.
  bool is_open_loop(TaskIndex task) const;
  /// Whether `missing = "keep"` would take away this reason of the task's.
  bool is_for_purged_file(TaskIndex task, const RunReason& reason);
  /// Whether running it would replace a finished result, its own or one at its paths.
  bool has_earlier_result(TaskIndex task);
  /// The id of the task that makes the first of these paths that any task makes. Empty if there is none.
  std::string maker_of(const std::vector<std::string>& paths);
  /// A digest of those values in its script that are known by now.
  Digest known_values(TaskIndex task);
  /// For the tasks that are not skipped. Call it once the graph has advanced. Throws DiagnosticError.
  SoftwareNeeds software_needs();
  /// What its job would be told to do. Nothing unless every value is known.
  std::optional<Work> work(TaskIndex task, const Request& granted);

 private:
  Graph& graph_;
  Parts& parts_;
  std::unique_ptr<Forecaster> forecaster_;
};

}  // namespace stint::graph
