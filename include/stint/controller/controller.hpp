#pragma once

#include <functional>
#include <memory>
#include <set>

#include "stint/controller/journal.hpp"
#include "stint/graph/graph.hpp"
#include "stint/protocol/spool.hpp"

namespace stint::controller {

/// Everything outside the controller. It touches no clock, file, process or database but through these.
struct Ports {
  Journal& journal;
  protocol::Spool& spool;
  graph::Files& files;
  protocol::Executor& scheduler;
  protocol::Executor& machine;
  std::function<std::uint64_t()> random;
  std::function<double()> wall_clock;  ///< No verdict rests on it.
  std::function<void()> verify_lock;   ///< Throws if another controller has taken over.
  bool is_named_run = false;

  protocol::Executor& executor(Venue venue) const { return venue == Venue::machine ? machine : scheduler; }
  /// For anything that changes the spool.
  protocol::Spool& own_spool() const {
    verify_lock();
    return spool;
  }
};

/// Hears what the user should know of.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void submitted(const Submission& submission) = 0;
  virtual void attempt_ended(const Attempt& attempt) = 0;
  /// `last` is the attempt that settled it, or null if it failed before any.
  virtual void task_failed(graph::TaskIndex task, const Attempt* last) = 0;
  virtual void notice(const std::string& text) = 0;
};

/// What a task of one step has used.
struct Observed {
  std::string step;
  sizing::Resource resource;
  sizing::Observation observation;
};

struct Options {
  Venue venue = Venue::scheduler;  ///< Of the steps without `local`.
  protocol::Resources machine;
  std::vector<std::string> machine_gpus;
  int allocation_nodes =
      0;  ///< If not zero, "this machine" is the nodes of the job that the controller runs in.
  std::string host;
  /// Of the program and the variables that workers inherit. Tasks go only to workers that have the same.
  Digest environment = 0;
  /// Failed tasks of earlier controllers stay failed.
  bool continues_run = false;
  /// This controller will not stay, so it holds nothing back, and asks for no worker that needs it.
  bool run_once = false;
  std::string cluster_file;  ///< Where `$STINT_CLUSTER` is written.
  /// What the workflow's other runs have measured since the last call. It may be empty.
  std::function<std::vector<Observed>()> borrow_observations;
};

/// Whether its script calls srun or mpirun.
bool starts_steps(const workflow::Step& step);

/// What the run loop drives. Time reaches it as an argument.
class Activity {
 public:
  virtual ~Activity() = default;
  /// Does all that is due. Returns whether anything happened.
  virtual bool turn(Instant now, bool read_inbox) = 0;
  virtual bool is_finished() const = 0;
  /// Whether a turn soon would do more even if no worker reported.
  virtual bool has_work_in_hand() const = 0;
  /// Whether a worker may be about to wait for its next task.
  virtual bool feeds_workers() const = 0;
  /// Whether so many jobs are in flight, with no worker to feed, that one report is not worth a turn.
  virtual bool takes_reports_in_bulk() const { return false; }
};

/// Runs a graph.
class Controller : public Activity {
 public:
  /// Adopts what is in flight and examines the graph. Throws if the workflow cannot be run,
  /// in which case nothing has been submitted.
  static std::unique_ptr<Controller> start(graph::Graph& graph, const Ports& ports, Observer& observer,
                                           Options options, Instant now);

  /// Commits now. `turn` does so at most twice a second.
  virtual void commit(Instant now) = 0;
  /// Submits no more, and stops the tasks on this machine. The rest are left to the next controller.
  virtual void wind_down() = 0;
  /// As `stint cancel` with no task.
  virtual void cancel_all() = 0;
  /// Whether leaving now would put off a verdict, which the next controller would have to start over.
  virtual bool is_deciding() const = 0;
  /// Whether an executor has yet to answer a submission or a cancellation.
  virtual bool awaits_answer() const = 0;
  virtual bool has_tasks_here() const = 0;
  virtual std::vector<const Submission*> submissions() const = 0;
  /// Counts everything anew, and throws std::logic_error if the books disagree.
  virtual void check_invariants() const = 0;
};

/// Cancels tasks where no controller is alive. It needs no workflow, so it works while that is broken.
class Canceller : public Activity {
 public:
  /// No selectors means every task.
  static std::unique_ptr<Canceller> start(const Ports& ports, const std::string& folder, Duration file_wait,
                                          const protocol::CancelRequest& request, Instant now);
  /// What went wrong, if anything.
  virtual std::string trouble() const = 0;
};

/// For a run with no controller: applies the reports that wait to the journal, which should be a copy, so
/// that it shows the tasks as they are now. The workers in `dead` are known to have ended.
void catch_up(const Ports& ports, const std::string& folder, const std::set<protocol::JobKey>& dead);

/// For `stint plan`: whether a task of a step with `workers` needs nothing that only a job of its own gives.
bool may_use_worker(const workflow::Step& step, const Request& request);

/// For `stint plan`: the request that a task would be submitted with now, if that is known.
class Estimator {
 public:
  Estimator(graph::Graph& graph, Journal* journal);
  ~Estimator();
  std::optional<Request> request(graph::TaskIndex task);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stint::controller
