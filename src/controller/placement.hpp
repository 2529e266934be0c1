#pragma once

#include "ready_queue.hpp"
#include "start_failures.hpp"
#include "tracker.hpp"

namespace stint::controller {

/// What each way of placing tasks works with.
struct PlacementParts {
  graph::Graph& graph;
  const Ports& ports;
  const Options& options;
  Tracker& tracker;
  Budget& budget;
  Sizer& sizer;
  ReadyQueue& ready;
  StartFailures& failures;

  const workflow::Step& step(graph::StepIndex index) const { return graph.workflow().steps[index]; }
};

/// What kept tasks from going out.
struct Holdup {
  std::optional<LimitId> limit;
  bool is_brief = false;  ///< Only time, or an executor's answer.
};

/// Submits workers that are born with their tasks, in as few arrays as the limits allow.
class JobArrays {
 public:
  explicit JobArrays(const PlacementParts& parts)
      : parts_(parts), pacing_(parts.graph.workflow().steps.size()) {}

  /// Submits one array of the step's tasks, if it can.
  bool submit_next(graph::StepIndex step, Holdup& holdup, Instant now);

 private:
  struct Pacing {
    std::optional<Instant> held_since;
    std::optional<Instant> probing_since;
    std::size_t probes_sent = 0;
    Instant sent_at;
  };

  /// How many more tasks may go out to gather evidence, or nothing if there is enough of it.
  std::optional<std::size_t> probes_allowed(graph::StepIndex step, Instant now);
  /// Whether to wait a little for a larger array.
  bool holds_back(graph::StepIndex step, bool is_cramped, Instant now);
  bool submit_group(graph::StepIndex step, Groups::iterator group, std::optional<std::size_t> probes,
                    Holdup& holdup, Instant now);
  /// Takes the tasks of up to `jobs` jobs. A job asks for its tasks' largest memory and their summed time.
  NewSubmission take_jobs(graph::StepIndex step, Groups::iterator group, std::size_t pack, std::size_t jobs);

  PlacementParts parts_;
  std::vector<Pacing> pacing_;
};

/// Gives tasks to the workers that are running, and takes them back for one that has run dry.
class Feeder {
 public:
  explicit Feeder(const PlacementParts& parts) : parts_(parts) {}

  /// Returns whether any task went out. With `may_send_ahead`, short ones also go to a worker that is full.
  bool feed(graph::StepIndex step, Groups::iterator group, bool may_send_ahead, Holdup& holdup);
  void rebalance();

 private:
  /// Whether the worker could run it, once it has room.
  bool suits(const Allocation& worker, const Sized& task) const;
  bool give(Allocation& worker, Groups::iterator group, bool is_ahead, Holdup& holdup);

  PlacementParts parts_;
};

/// Asks for the workers that are born with no task, and lets go of those that are not needed.
class Provisioner {
 public:
  explicit Provisioner(const PlacementParts& parts) : parts_(parts) {}

  /// For tasks that no running worker has room for. Returns whether it did anything.
  bool provide(graph::StepIndex step, Groups::iterator group, Holdup& holdup, Instant now);
  void dismiss_spare_workers();

 private:
  bool start_on_machine(Groups::iterator group, Holdup& holdup, Instant now);
  bool submit_packs(graph::StepIndex step, Groups::iterator group, Holdup& holdup, Instant now);

  PlacementParts parts_;
  std::map<Digest, Instant> asked_at_;  ///< By origin.
};

/// Finds a place for each ready task in turn: an idle worker, or a new allocation.
class Placement {
 public:
  explicit Placement(const PlacementParts& parts)
      : parts_(parts), arrays_(parts), feeder_(parts), provisioner_(parts) {}

  /// Returns whether it did anything.
  bool place(Instant now);
  /// Whether the last `place` left tasks that only time, or an executor's answer, holds back.
  bool is_delaying() const { return is_delaying_; }

 private:
  bool place_in_workers(graph::StepIndex step, std::set<Digest>& full_pools, Holdup& holdup, Instant now);

  PlacementParts parts_;
  JobArrays arrays_;
  Feeder feeder_;
  Provisioner provisioner_;
  bool is_delaying_ = false;
};

}  // namespace stint::controller
