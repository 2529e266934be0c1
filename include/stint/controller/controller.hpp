#pragma once

#include <memory>

#include "stint/controller/tracker.hpp"

namespace stint::controller {

/// Hears what the user should know of.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void submitted(const Batch& batch, const protocol::Submission& submission) = 0;
  virtual void attempt_ended(const Attempt& attempt) = 0;
  /// `last` is the attempt that settled it, or null if it failed before any.
  virtual void task_failed(graph::TaskIndex task, const Attempt* last) = 0;
  virtual void notice(const std::string& text) = 0;
};

struct Options {
  bool all_local = false;
  int machine_cpus = 1;
  Mebibytes machine_mem;
  /// Failed tasks of earlier controllers stay failed.
  bool continues_run = false;
  /// Nothing is held back to make a batch larger, since this controller will not stay.
  bool is_brief = false;
  std::string cluster_file;  ///< Where `$STINT_CLUSTER` is written.
};

/// Joins the graph, the sizing and the tracker. Time reaches it as an argument.
class Controller {
 public:
  /// Adopts what is in flight and examines the graph. Throws if the workflow cannot be run,
  /// in which case nothing has been submitted.
  Controller(graph::Graph& graph, const Ports& ports, Observer& observer, Options options, Instant now);
  ~Controller();

  /// Does all that is due. Returns whether anything happened.
  bool turn(Instant now, bool read_inbox = true);
  /// Commits now. `turn` does so at most twice a second.
  void commit(Instant now);
  /// Submits no more, and stops local jobs. Slurm jobs are left to the next controller.
  void wind_down(Instant now);

  /// Nothing is in flight, and nothing more can start.
  bool is_finished() const;
  /// Whether a turn soon would do more even if no job reported.
  bool has_work_in_hand() const;
  /// Whether leaving now would put off a verdict, which the next controller would have to start over.
  bool is_deciding() const;
  /// Whether a job may be about to wait for a hand-over.
  bool expects_hand_over() const;
  const Tracker& tracker() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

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
