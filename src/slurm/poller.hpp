#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "accounting.hpp"
#include "context.hpp"
#include "shared_squeue.hpp"
#include "site_reader.hpp"

namespace stint::slurm {

/// Reports the state of the watched jobs on one cluster, from squeue, and from sacct for those it has
/// forgotten.
class Poller {
 public:
  Poller(Context& context, SiteReader& site, std::string cluster);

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
    std::set<int> listed;  ///< In the latest listing.
    /// The ends of elements that squeue does not list.
    std::map<int, protocol::JobStatus> ends;
    /// How the array itself ended. That holds for elements that never got a record of their own.
    std::optional<protocol::JobStatus> end_of_rest;
  };

  /// An answer of squeue that has not become a view yet.
  struct Listed {
    QueueListing listing;
    std::vector<JobRow> rows;
    bool needs_limits = false;
    Instant awaits_limits_until;
  };

  Watched* owner_of(const JobRow& row);
  void begin_view(const QueueListing& listing, std::vector<JobRow>& rows);
  void account_for_unlisted(Watched& watched, const QueueListing& listing, AccountingQuery& query);
  void add_record(const JobRow& row);
  std::optional<protocol::QueueView> finish_view();

  Context& context_;
  SiteReader& site_;
  std::string cluster_;
  SharedSqueue squeue_;
  Accounting accounting_;
  std::map<protocol::Token, Watched> watched_;
  std::map<protocol::Token, Instant> submitted_at_;  ///< Of those not watched yet.
  std::optional<Listed> listed_;
  bool searching_ = false;
  std::optional<protocol::QueueView> view_;  ///< While it waits for accounting.
  bool asked_ = false;
  bool withheld_last_ = false;
};

}  // namespace stint::slurm
