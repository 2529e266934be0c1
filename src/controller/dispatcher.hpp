#pragma once

#include <deque>
#include <unordered_set>

#include "packing.hpp"

namespace stint::controller {

/// Holds the tasks that are ready, and submits them in as few calls as the limits allow.
class Dispatcher {
 public:
  Dispatcher(graph::Graph& graph, const Ports& ports, Tracker& tracker, Budget& budget, Sizer& sizer,
             const Options& options);

  /// Takes a ready task, or fails it if its failed attempts rule out another.
  /// It `is_new` unless it comes back from an attempt that this controller made.
  void admit(graph::TaskIndex task, bool is_new);
  /// Returns whether it did anything.
  bool dispatch(Instant now);
  /// Gives ready tasks to lingering jobs, and lets go of those that will get none.
  bool reuse_jobs(Instant now);

  /// Its success was reported after it had been given up for lost.
  void note_late_success(const std::string& task) { late_successes_.insert(task); }
  /// From now on, this step's tasks fail without an attempt.
  void abandon(graph::StepIndex step, std::string cause);
  /// Sizes are worked out again, since a limit has changed.
  void forget_sizes();

  bool is_empty() const;
  /// Whether the last `dispatch` left tasks that only time, or an executor's answer, holds back.
  bool is_delaying() const { return is_delaying_; }
  /// The attempt that made a task fail, if one did. Given once.
  std::optional<Attempt> take_last_attempt(graph::TaskIndex task);

 private:
  /// What tasks must have in common to share an array.
  struct Shape {
    Request request;
    Demand uses;
    bool runs_alone = false;
    bool is_probe = false;

    auto operator<=>(const Shape&) const = default;
  };
  using Groups = std::map<Shape, std::deque<Sized>>;

  struct Backlog {
    std::deque<graph::TaskIndex> unsized;
    Groups groups;
    std::size_t sized = 0;
    std::size_t evidence_revision = 0;
    std::optional<Instant> held_since;
    std::optional<Instant> probing_since;
    std::size_t probes_sent = 0;
    Instant sent_at;
    std::string abandoned;

    std::size_t size() const { return unsized.size() + sized; }
  };

  const workflow::Step& step_at(graph::StepIndex step) const { return graph_.workflow().steps[step]; }
  /// False if the graph has taken the task back.
  bool learn_max_parallel(graph::TaskIndex task);
  /// False if a task that was waiting here is no longer to be submitted.
  bool is_still_wanted(graph::TaskIndex task);
  void unsize(Backlog& backlog);
  /// Sizes the front of the backlog. False if the cluster must be read first.
  bool size_ahead(graph::StepIndex step, Instant now);
  void merge_learned_sizes(Backlog& backlog);
  /// Tasks to a job, or nothing while that is not known.
  std::optional<std::size_t> pack_of(graph::StepIndex step, Instant now);
  /// How many more tasks may go out to gather evidence, or nothing if there is enough of it.
  std::optional<std::size_t> probes_allowed(graph::StepIndex step, bool needs_times, Instant now);
  /// Moves tasks that span the features into groups of their own, unless some are there already.
  static void set_probes_aside(Backlog& backlog, std::size_t count);
  bool dispatch_step(graph::StepIndex step, Instant now);
  bool dispatch_group(graph::StepIndex step, Groups::iterator group, std::size_t pack,
                      std::optional<std::size_t> probes, Instant now);
  /// Whether to wait a little for a larger batch.
  bool holds_back(graph::StepIndex step, bool is_cramped, Instant now);
  Packs take(Backlog& backlog, Groups::iterator group, std::size_t pack, std::size_t most_jobs);
  /// Nothing if none of the tasks turns out to need running.
  std::optional<Tracker::Launch> prepare(graph::StepIndex step, Packs packs, bool is_hand_over = false);
  bool reuse_job(const Lingerer& lingerer, graph::StepIndex step, Instant now);

  graph::Graph& graph_;
  const Ports& ports_;
  Tracker& tracker_;
  Budget& budget_;
  Sizer& sizer_;
  const Options& options_;
  std::vector<Backlog> backlogs_;
  std::unordered_map<graph::TaskIndex, std::vector<Attempt>> past_;
  std::unordered_set<std::string> late_successes_;

  bool is_delaying_ = false;
};

}  // namespace stint::controller
