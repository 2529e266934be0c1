#pragma once

#include "project.hpp"
#include "stint/runner/run.hpp"

namespace stint::cli {

struct RunReport {
  runner::Ending ending;
  int signal = 0;
  graph::StepCounts total;       ///< Of the tasks that were asked for.
  std::size_t scripts_done = 0;  ///< The done tasks of steps that have a `run`.
  std::size_t tasks_run = 0;
  std::size_t tasks_restored = 0;  ///< Of those.
  Duration elapsed{0};
};

/// What a run ends by saying: its failures, its counts, its use of memory and of Slurm, and what to do next.
std::string summarize(const Project& project, store::Store& store, const workflow::Workflow& workflow,
                      const RunReport& report);

/// Runs the `on_exit` command with `summary` on its standard input. A failure is only warned of.
void notify(const std::string& command, const std::string& folder, std::string_view summary, int exit_status);

}  // namespace stint::cli
