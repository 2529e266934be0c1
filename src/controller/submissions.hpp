#pragma once

#include "attempt_recorder.hpp"

namespace stint::controller {

struct NewAttempt {
  LiveAttempt live;
  protocol::TaskSpec spec;
};

struct NewSubmission {
  Submission submission;
  Digest origin = 0;
  protocol::WorkerSettings settings;
  protocol::Resources capacity;                ///< Of each allocation.
  std::vector<std::vector<NewAttempt>> tasks;  ///< Those that each worker is born with.
};

/// All that goes out to executors and workers. Nothing goes out before it is committed, because sbatch can
/// time out, or we can be killed, after a job already exists.
class Submissions {
 public:
  Submissions(const Ports& ports, ActiveWork& work, Events& events)
      : ports_(ports), work_(work), events_(events) {}

  /// Takes over what an earlier controller left in flight.
  void adopt(Instant now);
  LiveSubmission& submit(NewSubmission given, Instant now);
  // These three go out at the next commit.
  void give(Allocation& allocation, NewAttempt attempt);
  void order(Allocation& allocation, protocol::Order::Kind kind, int member = 0);
  /// Has the executor end these jobs.
  void end_jobs(LiveSubmission& submission, std::vector<int> elements, bool is_users_wish = false);
  void end_orphan(Venue venue, protocol::Cancellation job) {
    unsent_ends_.emplace_back(venue, std::move(job));
  }

  void receive(const protocol::Reply& reply, Instant now);
  void receive(const protocol::Cancelled& answer);
  void learn_job_id(LiveSubmission& submission, const std::string& job_id);
  /// Tells the executors what to poll for, if that has changed.
  void update_watch(Instant now);

  /// Commits, sends what waited for that, and tidies what only the journal needs to remember now.
  void commit(Instant now);
  bool has_unsent() const { return !unsent_orders_.empty() || !unsent_ends_.empty(); }
  bool needs_commit() const;
  bool awaits_answer() const;

 private:
  protocol::TaskSpec enlist(Allocation& allocation, NewAttempt attempt);

  const Ports& ports_;
  ActiveWork& work_;
  Events& events_;
  std::map<protocol::JobKey, std::vector<protocol::Order>> unsent_orders_;
  std::vector<std::pair<Venue, protocol::Cancellation>> unsent_ends_;
  /// Jobs to end that have no id until the executor answers.
  std::map<protocol::Token, std::vector<int>> end_once_answered_;
  int answers_awaited_ = 0;
  int unconfirmed_in_a_row_ = 0;
  std::optional<std::uint64_t> watched_revision_;
  bool poll_is_urgent_ = false;
};

}  // namespace stint::controller
