#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stint/protocol/layout.hpp"

namespace stint::protocol {

/// One job's part of a manifest.
struct Assignment {
  JobSettings settings;
  std::vector<TaskSpec> members;
};

/// A place in a job's log.
struct LogPosition {
  JobKey job;
  std::int64_t offset = 0;
};

/// One job's files in its submission's folder, for the job and the controller alike.
/// Nothing here creates that folder, so once the controller removes it, no job can start.
class JobFiles {
 public:
  JobFiles(const Layout& layout, JobKey job);

  static std::string manifest_path(const Layout& layout, Token token);
  /// The elements that a job has claimed or the controller has voided.
  static std::vector<int> claimed_elements(const Layout& layout, Token token);

  /// These give nothing if the manifest is gone.
  std::optional<JobSettings> settings() const;
  std::optional<Assignment> assignment() const;

  /// True for at most one caller, ever.
  bool try_claim(const Claim& claim) const;
  /// Returns the holder if a job was first.
  std::optional<Claim> try_void() const;
  std::optional<Claim> claim() const;

  void revoke() const;
  /// It was revoked, or the submission is closed.
  bool is_revoked() const;
  bool is_closed() const;
  /// Makes this host ask whether another has revoked or claimed the job.
  void revalidate() const;

  /// A job that was handed this work notes where the scheduler's own words about it will appear.
  void note_scheduler_log(LogPosition position) const;
  std::optional<LogPosition> scheduler_log() const;

  std::string progress_path() const { return stem_ + ".progress"; }
  /// A local job has no scheduler to vouch for it, so it beats here.
  std::string heartbeat_path() const { return stem_ + ".beat"; }

 private:
  std::string claim_path() const { return stem_ + ".claim"; }

  int element_;
  std::string folder_;
  std::string manifest_;
  std::string stem_;
};

/// A lingering job's offer to run another submission. It is an empty folder: the controller answers
/// by making a link in it, and the job gives up by removing it, so exactly one of them succeeds.
/// It lies beside the submission's folder, which the controller may remove before the job looks.
class Offer {
 public:
  Offer(const Layout& layout, JobKey job);

  /// For the job. False if it could not be made.
  bool make() const;
  bool is_answered() const;
  /// For the job. Returns the submission that it was given in time, if any.
  std::optional<Token> withdraw() const;
  /// For the controller. False if the job had given up.
  bool answer(std::optional<Token> next) const;

 private:
  std::string folder_;
};

}  // namespace stint::protocol
