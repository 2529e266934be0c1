#pragma once

#include <deque>
#include <queue>
#include <unordered_set>

#include "cache_lookups.hpp"
#include "sizer.hpp"
#include "submissions.hpp"

namespace stint::controller {

/// What tasks must have in common to go out together.
struct Shape {
  Request request;  ///< Where they share jobs, only a class of `mem`, and whether there is a `time`.
  Demand uses;
  Route route;
  bool is_probe = false;

  auto operator<=>(const Shape&) const = default;
};
using Groups = std::map<Shape, std::deque<Sized>>;

/// Holds the tasks that are ready, in the order in which they should start. They are sized as late as can be,
/// so as to gain from all that has finished.
class ReadyQueue {
 public:
  ReadyQueue(graph::Graph& graph, Journal& journal, Budget& budget, Sizer& sizer, CacheLookups& lookups);

  /// Takes a ready task, or fails it if its failed attempts rule out another.
  /// It `is_new` unless it comes back from an attempt that this controller made.
  void admit(graph::TaskIndex task, bool is_new);
  /// Its success was reported after it had been given up for lost.
  void note_late_success(const std::string& task) { late_successes_.insert(task); }
  /// Sizes are worked out again, since a limit has changed.
  void forget_sizes();
  /// The attempt that made a task fail, if one did. Given once.
  std::optional<Attempt> take_last_attempt(graph::TaskIndex task);

  bool is_empty() const { return size_ == 0; }
  std::size_t size(graph::StepIndex step) const {
    return backlogs_[step].unsized.size() + backlogs_[step].sized;
  }
  std::size_t sized(graph::StepIndex step) const { return backlogs_[step].sized; }
  /// Whether the step has tasks that are not ready yet, or may get some.
  bool expects_more(graph::StepIndex step) const;
  /// The steps that have tasks, less those that wait for a limit that is still full.
  std::vector<graph::StepIndex> steps_in_order();
  void park(graph::StepIndex step, const LimitId& limit);
  /// Whether a parked step waits for `jobs`, `cpus`, `mem` or `gpus`.
  bool waits_for_run_limit() const {
    return !parked_.empty() && parked_.begin()->first.kind < LimitId::Kind::pool;
  }
  /// Whether a parked step that ranks before this waits for the limit.
  bool is_awaited_before(const LimitId& limit, const Rank& rank) const;
  /// That of the step's first task. It must have one.
  Rank first_rank(graph::StepIndex step) const;
  Ranking& ranking();

  /// Sizes up to `count` of the step's first tasks. False if the cluster must be read first.
  bool size_ahead(graph::StepIndex step, std::size_t count, Instant now);
  /// The sized tasks, by the rank of each group's first.
  std::vector<Groups::iterator> groups(graph::StepIndex step);
  /// Moves tasks that span the features into groups of their own, unless some are there already.
  void set_probes_aside(graph::StepIndex step, std::size_t count);
  /// Takes the group's first task. An empty group stays until `size_ahead`.
  Sized take(Groups::iterator group);
  void fail(Groups::iterator group, const std::string& cause);
  /// Makes an attempt in a job with this much memory. Nothing if the task turns out not to need running.
  std::optional<NewAttempt> prepare(Sized sized, std::optional<Mebibytes> job_mem, bool shares_job);

 private:
  struct Backlog {
    std::priority_queue<Rank, std::vector<Rank>, std::greater<>> unsized;
    Groups groups;
    std::size_t sized = 0;
    std::size_t evidence_revision = 0;
    std::optional<double> last_sized_priority;
  };

  /// False if a task that was waiting here is no longer to be submitted.
  bool is_still_wanted(graph::TaskIndex task);
  /// False if the graph has taken the task back.
  bool learn_max_parallel(graph::TaskIndex task);
  void unsize(Backlog& backlog);
  static void file(Backlog& backlog, Sized sized, const workflow::Step& step);
  static void merge_learned_sizes(Backlog& backlog);

  graph::Graph& graph_;
  Journal& journal_;
  Budget& budget_;
  Sizer& sizer_;
  CacheLookups& lookups_;
  std::vector<Backlog> backlogs_;
  std::optional<Ranking> ranking_;
  std::set<graph::StepIndex> active_;
  std::map<LimitId, std::map<Rank, graph::StepIndex>> parked_;
  std::size_t size_ = 0;
  std::unordered_map<graph::TaskIndex, std::vector<Attempt>> past_;
  std::unordered_set<std::string> late_successes_;
};

}  // namespace stint::controller
