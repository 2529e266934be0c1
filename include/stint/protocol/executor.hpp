#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "stint/base/cluster.hpp"
#include "stint/base/outcome.hpp"
#include "stint/base/request.hpp"
#include "stint/protocol/job.hpp"

namespace stint::protocol {

/// Jobs to start. Their manifest is already in the spool.
struct Submission {
  Token token;
  std::string step;  ///< For the jobs' name.
  Request request;
  int jobs = 1;      ///< More than one makes an array, with elements from 0.
  int throttle = 0;  ///< The most that may run at once; 0 for all.
  /// The script checkpoints, so it should get SIGUSR1 some time before the time limit.
  bool warn_before_timeout = false;
  /// Each node of the one job gets a worker, whose element is the node's number.
  bool is_on_each_node = false;
};

/// A submission that the controller still waits for.
struct Watch {
  Token token;
  std::string job_id;   ///< Of the whole submission. Empty if not known yet.
  std::string cluster;  ///< Empty for the default one.
  int jobs = 1;
  std::vector<int> unfinished;  ///< Elements, in order.
  double submitted_at = 0;      ///< By the wall clock.
};

/// Jobs to stop.
struct Cancellation {
  Token token;
  std::string job_id;  ///< Of the whole submission. If empty, the executor finds it by the token.
  std::string cluster;
  std::vector<int> elements;  ///< Empty for the whole submission.
  std::string step;
  bool is_users_wish = false;  ///< Then it waits for no budget.
};

/// The answer to Executor::submit.
struct Reply {
  enum class Kind {
    accepted,
    ambiguous,   ///< The jobs may exist, or come to exist.
    deferred,    ///< Not accepted. Try again once the executor is ready.
    over_limit,  ///< As deferred, but try with fewer jobs.
    rejected,    ///< It will never be accepted.
  };

  Token token;
  Kind kind = Kind::accepted;
  std::string job_id;
  std::string cluster;
  std::string words;  ///< Unless accepted: what happened, for the user.
  std::string hint;
};

/// What the scheduler says of one job.
struct JobStatus {
  enum class Phase {
    pending,
    held,      ///< Pending until someone acts, or in a state that we do not know.
    hopeless,  ///< Pending for a reason that cannot clear, such as a partition's time limit.
    running,   ///< Or about to, or still cleaning up.
    ended,
  };

  JobKey job;
  std::string job_id;  ///< Of the whole submission: `812`, also for `812_3`.
  Phase phase = Phase::pending;
  /// If ended: `ok` or `error` when the job exited by itself, else what killed it.
  Outcome outcome = Outcome::ok;
  std::string words;  ///< The scheduler's reason or state, for people.
  /// If ended: the executor knows that every report the job made is visible here already.
  bool reports_visible = false;
  /// If running: it has given no sign of life yet, and a later view will tell.
  bool is_presumed = false;
  double ended_at = 0;  ///< If ended: when, by the wall clock. Zero if unknown.
};

/// Every job of stint's that one cluster knew at some moment after `not_before`, and those of the
/// watched jobs that only its accounting remembers. It may hold other workflows' jobs.
struct QueueView {
  std::string cluster;
  Instant not_before;
  std::vector<JobStatus> jobs;
};

/// Something that the user should hear, such as a poll that failed.
struct Notice {
  std::string text;
};

/// The answer to Executor::cancel, once it has worked or been given up.
struct Cancelled {
  std::vector<std::string> left;  ///< Jobs that could not be cancelled.
  std::string words;              ///< If there are any, what went wrong, for the user.
};

using ExecutorEvent = std::variant<Reply, QueueView, Notice, Cancelled>;
/// Calls made, by command name.
using CallCounts = std::map<std::string, std::int64_t>;

/// Starts, watches and stops jobs. No method blocks: answers come later, from `advance`.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Whether `submit` may be called now. It is false during a call, a back-off or a rate limit.
  virtual bool ready(Instant now) = 0;
  /// The most jobs in one submission. Valid once `ready` has been true.
  virtual int largest_submission() const = 0;
  /// Where the jobs will go, as far as the request tells. Empty for the default cluster.
  virtual std::string cluster_for(const Request& /*request*/) const { return {}; }
  /// The request as the scheduler will take it, with what `sbatch_args` says of its memory and place filled
  /// in.
  virtual Request as_understood(Request request) const { return request; }
  /// Gives exactly one Reply.
  virtual void submit(const Submission& submission, Instant now) = 0;
  /// Gives exactly one Cancelled.
  virtual void cancel(std::vector<Cancellation> jobs, Instant now) = 0;

  /// Replaces the list of what is in flight. With an empty list, no poll is made.
  /// With `urgent`, as for adopted jobs, the next poll comes as soon as the budget allows.
  virtual void watch(std::vector<Watch> submissions, bool urgent, Instant now) = 0;
  /// Does what is due, and returns what has happened since the last call.
  virtual std::vector<ExecutorEvent> advance(Instant now) = 0;
  /// Whether a command is under way, so that `advance` should be called again soon.
  virtual bool busy() const = 0;

  /// The machines of the cluster that `cluster_for` names. A call starts to read them if they are unknown or
  /// the last reading is old, and it is null until `advance` has done so.
  virtual const Cluster* cluster(Instant now, const std::string& name = {}) = 0;
  /// Whether the end of a killed job's log says that it was killed for its memory.
  virtual bool blames_memory(std::string_view log_tail) const = 0;
  /// Calls made since this was last asked.
  virtual CallCounts take_call_counts() = 0;
};

}  // namespace stint::protocol
