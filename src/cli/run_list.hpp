#pragma once

#include "standing.hpp"
#include "stint/expr/value.hpp"

// Several runs side by side, for `stint ls` and `stint status`.
namespace stint::cli {

struct ListedRun {
  std::string name;
  store::Run run;
  RunState state = RunState::not_started;
  graph::StepCounts counts;
  RunTimes times;
  // Of every time that it was run.
  store::Cost cost;
  protocol::CallCounts calls;
};

/// Oldest first. One whose state cannot be read is warned of, and left out.
std::vector<ListedRun> list_runs(const std::vector<protocol::Layout>& layouts);
protocol::CallCounts calls_of(const std::vector<ListedRun>& runs);

enum class Folders { shown, hidden };
std::string tabulate(const std::vector<ListedRun>& runs, Folders folders);
expr::Value as_json(const std::vector<ListedRun>& runs);

}  // namespace stint::cli
