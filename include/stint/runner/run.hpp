#pragma once

#include "stint/controller/controller.hpp"
#include "stint/runner/session.hpp"
#include "stint/runner/sleeper.hpp"

// The loops that give the controller, or the tracker alone, the real clock.
namespace stint::runner {

class Display : public controller::Observer {
 public:
  /// The workflow has been found fit to run.
  virtual void started() = 0;
  /// Called after each turn. Returns how soon it wants to be called again.
  virtual Duration refresh(const controller::Controller& controller, Instant now) = 0;
};

struct RunOptions {
  bool all_local = false;
  bool continues_run = false;
  /// Stop as soon as nothing more can be done without waiting for jobs.
  bool once = false;
  /// Tasks that are not in the graph stay listed, since only some were asked for.
  bool is_partial = false;
};

enum class Ending { succeeded, failed, work_remains, stopped_by_signal };

/// Runs the graph until it ends, and leaves the state committed and published.
Ending run(Session& session, graph::Graph& graph, Display& display, Sleeper& sleeper,
           const RunOptions& options);

/// Cancels tasks in flight, where no controller is alive. Returns what went wrong, if anything.
std::string cancel(Session& session, const controller::Tracker::Options& options,
                   const std::vector<std::string>& selectors, Sleeper& sleeper);

/// A database that was restored from a copy lacks the latest jobs, and their tasks must not run twice at
/// once. This revokes those jobs, and returns when they must have stopped, or on a signal.
void outwait_forgotten_jobs(Session& session, controller::Observer& observer, Sleeper& sleeper);

}  // namespace stint::runner
