#pragma once

#include <limits>

#include "stint/controller/tracker.hpp"

namespace stint::controller {

/// The run's limits, and how much of them is free. The tracker knows what is held.
class Budget {
 public:
  static constexpr std::int64_t unlimited = std::numeric_limits<std::int32_t>::max();
  static constexpr const char* machine_cpus = "CPUs of this machine";
  static constexpr const char* machine_mem = "memory of this machine";

  /// How many jobs with some demand could run at once: now, and with nothing else in flight.
  struct Room {
    std::int64_t free = unlimited;
    std::int64_t full = unlimited;
  };

  Budget(const Tracker& tracker, workflow::Limits limits, std::optional<std::int64_t> tolerated_jobs = {})
      : tracker_(tracker),
        configured_(limits),
        limits_(std::move(limits)),
        tolerated_jobs_(tolerated_jobs.value_or(unlimited)) {}

  std::optional<std::int64_t> limit(std::string_view name) const;
  void set(const std::string& name, std::int64_t amount) { limits_[name] = amount; }
  /// The limits of which more is held than they allow.
  std::vector<std::string> exceeded() const;

  /// `jobs` is left out, since it counts queued jobs too. `released` is about to be given back.
  Room room_for(const Demand& demand, const Demand& released = {}) const;
  /// Why this demand can never be met. Empty if it can, though perhaps only once a limit that was
  /// lowered with `set` is raised again.
  std::string why_never(const Demand& demand) const;

  /// The site's, which holds whatever `jobs` is set to.
  void cap_jobs(std::int64_t most) { job_cap_ = most; }
  /// The `jobs` limit, or less while the scheduler's own limit is in the way.
  std::int64_t job_window() const;
  std::int64_t free_jobs() const { return job_window() - tracker_.usage("jobs"); }
  std::int64_t tolerated_jobs() const { return tolerated_jobs_; }
  void note_refusal(std::int64_t jobs, Instant now);
  void note_acceptance(Instant now);

 private:
  const Tracker& tracker_;
  workflow::Limits configured_;
  workflow::Limits limits_;
  std::int64_t tolerated_jobs_;
  std::int64_t job_cap_ = unlimited;
  Instant refused_at_;
};

}  // namespace stint::controller
