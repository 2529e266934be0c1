#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "context.hpp"

namespace stint::slurm {

/// The names of one cluster's files in the poll folder.
class PollFileNames {
 public:
  explicit PollFileNames(const std::string& cluster);

  /// What the names of all files of one kind start with.
  std::string prefix(std::string_view kind) const;
  std::string file(std::string_view kind, std::uint64_t number) const;
  /// Nothing if the file is of another kind or cluster.
  std::optional<std::uint64_t> number(std::string_view kind, std::string_view name) const;

 private:
  std::string cluster_;
};

/// The lines of one successful squeue call, in which only stint's jobs have their names.
struct QueueListing {
  std::uint64_t turn = 0;
  Instant not_before;  ///< The call began after this.
  std::string lines;
};

/// One cluster's squeue calls, which all controllers that share a poll folder make by turns.
///
/// Whoever creates `turn.N` makes call N, touches that file while the call lasts, and publishes the answer
/// as `queue.N`. Turn N+1 may be taken an interval after that, or after the touching stopped.
class SharedSqueue {
 public:
  SharedSqueue(Context& context, std::string cluster);

  /// This controller takes no turn before `time`, though it uses those of others.
  void postpone_until(Instant time);
  /// Gives a new listing if there is one. Without `wanted`, it only finishes a call that it has begun.
  std::optional<QueueListing> advance(bool wanted);

 private:
  std::optional<QueueListing> check();
  std::uint64_t latest_turn(const std::vector<std::string>& files) const;
  Duration time_to_next_turn();
  void take_next_turn();
  std::optional<QueueListing> finish_own_call(const CommandResult& result);
  std::optional<QueueListing> receive(std::string_view answer);

  Context& context_;
  std::string cluster_;
  PollFileNames names_;

  std::uint64_t turn_ = 0;             ///< The latest turn that we know of.
  std::optional<Instant> not_before_;  ///< That turn began after this.
  bool answered_ = false;              ///< We have read its answer.
  Instant changed_at_;                 ///< When we first saw that turn, or its answer.
  Duration interval_;                  ///< The interval, or more while Slurm struggles.
  int failures_ = 0;                   ///< Failed polls in a row, whoever made them.
  bool failure_reported_ = false;

  std::optional<Instant> checked_at_;
  Instant next_check_at_ = Instant::min();
  Instant postponed_until_ = Instant::min();
  Instant own_next_poll_at_ =
      Instant::min();  ///< An interval after our own last call, in case the poll folder is lost.

  std::optional<CommandId> call_;
  Instant touched_at_;
  Instant seen_running_at_;  ///< The call is timed up to this, since the controller itself may have stalled.
};

}  // namespace stint::slurm
