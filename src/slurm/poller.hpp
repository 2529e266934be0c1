#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "accounting.hpp"
#include "context.hpp"
#include "site_text.hpp"
#include "turns.hpp"

namespace stint::slurm {

/// Makes views of one cluster's queue from squeue's snapshots, and from accounting where they have gaps.
class Poller {
 public:
  Poller(Context& context, const SiteFacts& facts, std::string cluster);

  void watch(std::vector<protocol::Watch> submissions, bool urgent);
  /// Notes that none of this submission's jobs had ended at `time`.
  void submitted(protocol::Token token, Instant time);
  /// Asks for a view as soon as the budget allows, even if nothing is watched.
  void set_searching(bool searching);
  std::optional<protocol::QueueView> advance();

 private:
  struct Watched {
    protocol::Watch watch;
    Instant id_known_at;
    /// Until then, an element that is not in `started` cannot have run and been purged.
    Instant unpurged_until = Instant::min();
    std::set<int> started;
    std::set<int> listed;  ///< In the latest snapshot.
    /// The ends of elements that squeue does not list.
    std::map<int, protocol::Sighting> ends;
    /// The end of an array's own record, which stands for elements that never got one.
    std::optional<protocol::Sighting> end_of_rest;
  };

  Watched* owner_of(const JobRow& row);
  void begin_view(const Snapshot& snapshot);
  void explain_absences(Watched& watched, const Snapshot& snapshot, Question& question);
  void add_record(const JobRow& row);
  std::optional<protocol::QueueView> finish_view();

  Context& context_;
  const SiteFacts& facts_;
  std::string cluster_;
  Turns turns_;
  Accounting accounting_;
  std::map<protocol::Token, Watched> watched_;
  std::map<protocol::Token, Instant> submitted_at_;  ///< Of those not watched yet.
  bool searching_ = false;
  std::optional<protocol::QueueView> view_;  ///< While it waits for accounting.
  bool asked_ = false;
  bool withheld_last_ = false;
};

}  // namespace stint::slurm
