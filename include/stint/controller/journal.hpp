#pragma once

#include "stint/controller/records.hpp"
#include "stint/protocol/executor.hpp"
#include "stint/sizing/model.hpp"

namespace stint::controller {

struct TaskRow {
  std::string_view id;
  TaskState state;
  std::string_view reason;
  std::string_view detail;
};

/// Outputs that a job has reported, and that this host has not seen yet.
struct UnseenOutputs {
  std::string task;
  std::vector<protocol::MadeFile> files;
};

/// What a controller has found out about the site, and the next one of the same run should not have to.
struct Findings {
  std::optional<std::int64_t> tolerated_jobs;  ///< By the scheduler's submit limit.
  double polled_at = 0;                        ///< By the wall clock.
  Digest environment = 0;                      ///< Options::environment of the run's first controller.
};

/// The controller's memory. Reads see all earlier writes, and `commit` makes those last.
class Journal : public graph::History {
 public:
  virtual void commit() = 0;
  virtual bool has_changes() const = 0;

  virtual void put_task(const TaskRow& row) = 0;

  virtual void put_submission(const Submission& submission) = 0;
  virtual void close_submission(protocol::Token token) = 0;
  virtual std::vector<OpenSubmission> open_submissions() = 0;
  virtual void put_worker(const Worker& worker) = 0;

  virtual void add_attempt(Attempt& attempt) = 0;
  virtual void update_attempt(const Attempt& attempt) = 0;
  /// For one that never started.
  virtual void drop_attempt(const Attempt& attempt) = 0;
  /// The task's ended attempts that count, oldest first.
  virtual std::vector<Attempt> failed_attempts(std::string_view task) = 0;
  /// Of any run.
  virtual std::optional<Attempt> last_started_attempt(std::string_view task) = 0;

  virtual void invalidate(std::string_view task, graph::Invalidation why) = 0;
  /// As `invalidate`, but from the next run on.
  virtual void redo_next_run(std::string_view task, graph::Invalidation why) = 0;
  /// Invalidates the finished tasks that a selector picks, so that `--force` outlasts an interruption.
  virtual void force(std::string_view selector) = 0;

  /// For an output that an attempt has written anew.
  virtual void record_file(std::string_view key, const graph::MadeFile& file,
                           const std::vector<std::string>& link_targets) = 0;
  virtual void put_working_file(std::string_view step, std::string_view key, Digest marks) = 0;
  /// A task has left it alone, so it is a working file only if others have plainly written it in this run.
  virtual void expire_working_file(std::string_view step, std::string_view key) = 0;
  /// With no files, they have all been seen.
  virtual void put_unseen(const UnseenOutputs& outputs) = 0;
  virtual std::vector<UnseenOutputs> unseen() = 0;

  virtual void observe(std::string_view step, sizing::Resource resource,
                       const sizing::Observation& observation) = 0;
  /// The most recent, oldest first.
  virtual std::vector<sizing::Observation> observations(std::string_view step, sizing::Resource resource) = 0;

  /// From `stint limit`. They last until the run finishes.
  virtual void put_limit(const LimitId& limit, std::int64_t amount) = 0;
  virtual LimitAmounts changed_limits() = 0;
  virtual void put_findings(const Findings& findings) = 0;
  virtual Findings findings() = 0;
  virtual void add_calls(const protocol::CallCounts& calls) = 0;
  /// From `stint cancel`. They bind each controller that continues the run. A skip lasts until `force`.
  virtual void put_cancellation(const protocol::CancelRequest& request) = 0;
  /// All of them but skips as one, if there has been any.
  virtual std::optional<protocol::CancelRequest> cancellation() = 0;
  /// Tells `stint cancel` that its request has been carried out, and what went wrong, if anything.
  virtual void answer_cancel(std::string_view trouble) = 0;
};

}  // namespace stint::controller
