#pragma once

#include "monitor.hpp"

namespace stint::controller {

/// Joins the parts that follow attempts from their submission to their outcome. None of them knows the
/// workflow, so that `stint cancel` can use them alone.
class Tracker {
 public:
  /// Takes over what an earlier controller left in flight.
  Tracker(Ports ports, const std::string& folder, Duration file_wait, bool is_fresh_run, Instant now);

  /// Hears the executors and, with `read_inbox`, the workers, and acts on what is due.
  void listen(Instant now, bool read_inbox);
  Events take_events() { return std::exchange(events_, {}); }
  void commit(Instant now);
  bool needs_commit() const { return has_messages_ || submissions_.needs_commit(); }
  /// Whether some job's fate will be decided by waiting a little, with no further poll.
  bool is_deciding() const;

  ActiveWork& work() { return work_; }
  const ActiveWork& work() const { return work_; }
  Submissions& submissions() { return submissions_; }
  bool awaits_answer() const { return submissions_.awaits_answer(); }
  Cancellations& cancellations() { return cancellations_; }

 private:
  Ports ports_;
  Events events_;
  ActiveWork work_;
  AttemptRecorder recorder_;
  Submissions submissions_{ports_, work_, events_};
  Cancellations cancellations_{ports_, work_, submissions_, recorder_};
  Monitor monitor_;
  bool has_messages_ = false;
  Instant refreshed_at_ = Instant::min();
};

}  // namespace stint::controller
