#pragma once

#include <deque>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "context.hpp"

namespace stint::slurm {

/// Runs scancel: one call at a time, each for many jobs, with a few retries.
class Canceller {
 public:
  explicit Canceller(Context& context) : context_(context) {}

  /// Notes that a submission is no array, since scancel finds no element 0 in such a job.
  void set_lone(protocol::Token token) { lone_.insert(token); }
  void cancel(std::vector<protocol::Cancellation> jobs);
  /// Whether jobs with neither id nor name must be found on this cluster before they can be cancelled.
  bool is_searching(const std::string& cluster) const;
  void search(const protocol::QueueView& view);
  void advance();

 private:
  /// The arguments of one call: job ids, or else one job name.
  struct Batch {
    std::string cluster;
    std::vector<std::string> targets;
    bool by_name = false;
  };

  /// One call of `cancel`.
  struct Order {
    std::deque<Batch> batches;
    std::vector<protocol::Cancellation> unidentified;
    Instant placed_at;
    bool is_users_wish = false;
    int failures = 0;  ///< In a row.
    Instant paused_until = Instant::min();
    protocol::Cancelled answer;
  };

  static void add(Order& order, const protocol::Cancellation& job);
  void start_call(Order& order);
  void finish_call(const CommandResult& result);
  static void give_up_search(Order& order);

  Context& context_;

  std::set<protocol::Token> lone_;
  std::list<Order> orders_;
  std::optional<CommandId> call_;
  Batch batch_;             ///< What `call_` cancels,
  Order* order_ = nullptr;  ///< and for whom.
};

}  // namespace stint::slurm
