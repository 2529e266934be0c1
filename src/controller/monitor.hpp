#pragma once

#include "cancellations.hpp"

namespace stint::controller {

/// Applies what workers and executors say. A worker's own report outranks anything that the scheduler says.
class Monitor {
 public:
  /// In a fresh run, jobs found cancelled at the start were cancelled before it, and do not count against it.
  Monitor(const Ports& ports, Duration file_wait, bool is_fresh_run, ActiveWork& work,
          Submissions& submissions, Cancellations& cancellations, AttemptRecorder& recorder, Events& events)
      : ports_(ports),
        file_wait_(file_wait),
        is_fresh_run_(is_fresh_run),
        work_(work),
        submissions_(submissions),
        cancellations_(cancellations),
        recorder_(recorder),
        events_(events) {}

  void receive(const protocol::Message& message, Instant now);
  void receive(const protocol::ExecutorEvent& event, Venue venue, Instant now);
  /// Settles the attempts of a job that has ended, unless their reports may still come.
  void judge(Allocation& allocation, Instant now);
  /// Gives up on the submissions that have shown no sign of existing in time.
  void resolve_unconfirmed(Instant now);

 private:
  /// The allocation that a report is from, which is now known to run. Null if it is closed.
  Allocation* hear_from(protocol::JobKey key, const std::string& job_id);
  void receive(const protocol::Ended& report);
  void receive_late(const protocol::Ended& report);
  void receive(const protocol::WorkerStarted& report);
  void receive(const protocol::WorkerEnded& report);
  void receive(const protocol::Reply& reply, Instant now);
  void receive(const protocol::QueueView& view, Venue venue, Instant now);
  void consider(Allocation& allocation, const protocol::JobStatus& status, Instant now);
  void note_exit(Allocation& allocation, ExitEvidence evidence);
  /// Returns the elements that no job had claimed.
  std::vector<int> reject(const std::vector<Allocation*>& allocations, const FailureCause& cause);
  void judge_unclaimed(Allocation& allocation, const Verdict& verdict);
  void judge_killed(Allocation& allocation, const Verdict& verdict, const std::set<int>& running);

  const Ports& ports_;
  Duration file_wait_;
  bool is_fresh_run_;
  ActiveWork& work_;
  Submissions& submissions_;
  Cancellations& cancellations_;
  AttemptRecorder& recorder_;
  Events& events_;
  /// Voided after an sbatch that may have worked after all.
  std::set<protocol::Token> possible_orphans_;
};

}  // namespace stint::controller
