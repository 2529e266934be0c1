#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stint/protocol/job.hpp"

namespace stint::protocol {

/// How long a job of this age goes without looking whether it is revoked. It looks often at first, when a
/// mistaken run is most likely to be cancelled.
inline Duration revocation_interval(Duration age) { return std::clamp(age / 4, Duration(2), Duration(60)); }
/// By then a job of this age has seen its revocation, and has killed its script.
inline Duration time_to_obey_revocation(Duration age) { return revocation_interval(age) + Duration(5); }

/// The controller's end of the files that it shares with its jobs.
class Spool {
 public:
  virtual ~Spool() = default;

  /// Makes the submission's folder, with its manifest, and the folder for its logs.
  virtual void open(const Manifest& manifest) = 0;
  /// Removes the submission's folder, so that a job that starts later finds nothing to run, and one
  /// that still runs is revoked. Its log folder goes too if that is empty.
  virtual void close(Token token) = 0;
  virtual std::vector<Token> open_tokens() = 0;
  /// Those of these tasks that the worker was born with or has been sent.
  virtual std::map<int, TaskSpec> tasks_of(JobKey job, const std::set<int>& members) = 0;

  /// Takes the job's claim, so that it can never run. Returns the holder if a job was first.
  /// Voiding twice, or voiding a submission that was never opened, succeeds.
  virtual std::optional<Claim> try_void(JobKey job) = 0;
  /// The job that holds the claim, if one does.
  virtual std::optional<Claim> claim_of(JobKey job) = 0;
  virtual void send(JobKey job, const std::vector<Order>& orders) = 0;

  /// Messages in the inbox that this spool has not returned before, each job's in the order sent.
  /// With `refresh`, this host's cached listing of the inbox is dropped first.
  virtual std::vector<Message> collect(bool refresh) = 0;
  /// Removes what `collect` has returned. Call it only once that is committed.
  virtual void acknowledge() = 0;
  /// The last few kilobytes of the job's log.
  virtual std::string log_tail(JobKey job) = 0;
};

}  // namespace stint::protocol
