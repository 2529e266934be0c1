#pragma once

#include "stint/runner/loop.hpp"
#include "stint/store/store.hpp"

// What the commands do with the run loop.
namespace stint::runner {

class Display : public controller::Observer {
 public:
  /// The workflow has been found fit to run.
  virtual void started() = 0;
  /// Called after each turn. Returns how soon it wants to be called again, or nothing to stop as a signal
  /// does.
  virtual std::optional<Duration> refresh(const controller::Controller& controller, Instant now) = 0;
};

struct RunOptions : controller::Options {
  /// Tasks that are not in the graph stay listed, since only some were asked for.
  bool is_partial = false;
  /// Under scrontab each call is a job, and Slurm kills what a job leaves running.
  bool stays_for_local_tasks = false;
  /// A signal cancels the run, unless it is the SIGUSR1 with which a wrapper job hands it over.
  bool cancels_on_signal = false;
};

/// Whether a signal has come that cancels the run.
bool is_cancelling(const RunOptions& options, const Environment& environment);

enum class Ending { succeeded, failed, work_remains, stopped_by_signal };

/// Runs the graph until it ends, and leaves the state committed and published.
Ending run(store::Store& store, graph::Graph& graph, Environment& environment, Display& display,
           const RunOptions& options);

/// Cancels tasks in flight, where no controller is alive. Returns what went wrong, if anything.
std::string cancel(store::Store& store, Environment& environment, const std::string& folder,
                   Duration file_wait, const protocol::CancelRequest& request);

}  // namespace stint::runner
