#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stint/slurm/shared_poll_folder.hpp"

namespace stint::slurm {

/// At most this many calls in any span of this length.
struct Allowance {
  int calls = 0;
  Duration window{60};
};

/// Rations the Slurm commands of all controllers that share a poll folder.
///
/// A call needs a ticket, which is a file `call.N`. With an allowance of K calls, ticket N may be made once
/// ticket N-K is a window old. A ticket's age counts from the end of its call.
class CallBudget {
 public:
  enum class Priority {
    exempt,
    work,
    poll,  ///< It waits while any controller has other calls to make.
  };

  CallBudget(SharedPollFolder& poll_folder, int calls_per_minute);

  /// The scheduler's own limit, which holds beside the site's.
  void set_scheduler_allowance(std::optional<Allowance> allowance) { scheduler_allowance_ = allowance; }
  /// Whether a submission could get a ticket now. If not, polls are held back for a few seconds.
  bool has_room(Instant now);
  /// Nothing if the call must wait. The ticket is empty if none is needed.
  std::optional<std::string> take(Priority priority, Instant now);
  void note_end(const std::string& ticket);

 private:
  bool is_unlimited() const { return !site_allowance_ && !scheduler_allowance_; }
  /// The tickets in the poll folder, in order.
  std::vector<std::uint64_t> list_tickets();
  bool allows(std::uint64_t ticket, Instant now);
  void remove_old(const std::vector<std::uint64_t>& tickets);

  SharedPollFolder& poll_folder_;
  std::optional<Allowance> site_allowance_;
  std::optional<Allowance> scheduler_allowance_;
  bool had_room_ = false;
  Instant next_check_at_ = Instant::min();
  std::uint64_t awaited_ticket_ = 0;
  Instant awaited_since_;
};

}  // namespace stint::slurm
