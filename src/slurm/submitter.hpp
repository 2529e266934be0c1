#pragma once

#include <limits>
#include <optional>
#include <set>

#include "context.hpp"
#include "site_text.hpp"

namespace stint::slurm {

/// Runs sbatch: one call at a time, within the submit rate, and with a pause after each failure.
class Submitter {
 public:
  explicit Submitter(Context& context);

  bool ready() const { return !call_ && context_.now() >= std::max(paused_until_, next_allowed_at()); }
  /// As far as refusals have shown.
  int largest_array() const { return largest_array_; }
  /// When the latest call began.
  Instant started_at() const { return started_at_; }

  /// `cluster` is the last reading, if there is one.
  void submit(const protocol::Submission& submission, const SiteFacts& facts, const Cluster* cluster);
  std::optional<protocol::Reply> advance();

 private:
  Instant next_allowed_at() const;
  /// Whether this unknown error has come so often, and for so long, that it must be a refusal.
  bool has_persisted(const std::string& words);

  Context& context_;
  std::optional<CommandId> call_;
  protocol::Submission submission_;
  Instant started_at_;
  /// The token bucket, as the moment at which it will be full again.
  Instant refilled_at_ = Instant::min();
  Instant paused_until_ = Instant::min();
  struct UnknownError {
    std::string words;
    Instant since;
    int times = 0;
  } unknown_error_;
  std::set<std::vector<std::string>> refused_lists_;  ///< Of other partitions.
  int failures_ = 0;
  int largest_array_ = std::numeric_limits<int>::max();
};

}  // namespace stint::slurm
