#pragma once

#include "submissions.hpp"

namespace stint::controller {

/// Takes work back. A job's claim is taken first, so that one which the scheduler misses still runs nothing.
class Cancellations {
 public:
  Cancellations(const Ports& ports, ActiveWork& work, Submissions& submissions, AttemptRecorder& recorder)
      : ports_(ports), work_(work), submissions_(submissions), recorder_(recorder) {}

  /// Closes those of these allocations that no job has claimed, as AttemptRecorder::close does.
  /// Returns their elements.
  std::vector<int> void_unclaimed(const std::vector<Allocation*>& allocations,
                                  const std::optional<Verdict>& verdict = std::nullopt);
  /// Takes back what has not started of these allocations, which are of one submission, at no cost to its
  /// tasks.
  void withdraw(const std::vector<Allocation*>& allocations);
  /// Asks a running worker for one task back.
  void withdraw(Allocation& allocation, int member);
  /// Lets an idle worker go, or takes back one that is still to start.
  void dismiss(const std::vector<Allocation*>& workers);

  /// No selectors means every task.
  void cancel(const protocol::CancelRequest& request);
  /// With `counts`, their tasks end as cancelled. Otherwise they go again at no cost.
  void stop(const std::function<bool(const Allocation&, const Attempt&)>& is_meant, bool counts,
            bool spares_workers);

 private:
  const Ports& ports_;
  ActiveWork& work_;
  Submissions& submissions_;
  AttemptRecorder& recorder_;
};

inline const Verdict cancelled_verdict{Outcome::cancelled, {FailureCause::Kind::cancelled}};

}  // namespace stint::controller
