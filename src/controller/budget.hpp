#pragma once

#include <limits>

#include "active_work.hpp"

namespace stint::controller {

/// The run's limits, and how much of them is free.
class Budget {
 public:
  static constexpr std::int64_t unlimited = std::numeric_limits<std::int32_t>::max();
  static constexpr std::int64_t no_limit = std::numeric_limits<std::int64_t>::max() / 2;

  /// How many jobs with some demand could run at once: now, and with nothing else in flight.
  struct Room {
    std::int64_t free = unlimited;
    std::int64_t full = unlimited;
    std::optional<LimitId> obstacle;  ///< A limit that leaves none free.
  };

  /// `job_cap` is the site's, which holds whatever `jobs` is set to.
  Budget(const ActiveWork& work, LimitAmounts limits, std::optional<std::int64_t> job_cap,
         std::optional<std::int64_t> tolerated_jobs)
      : work_(work),
        configured_(limits),
        limits_(std::move(limits)),
        job_cap_(job_cap.value_or(unlimited)),
        tolerated_jobs_(tolerated_jobs.value_or(unlimited)) {}

  std::int64_t limit(const LimitId& id) const;
  std::int64_t free(const LimitId& id) const { return limit(id) - work_.usage(id); }
  void set(const LimitId& id, std::int64_t amount) { limits_[id] = amount; }
  /// Until `clear_reservations`, no more of it is handed out.
  void reserve(const LimitId& id) { reserved_.insert(id); }
  void clear_reservations() { reserved_.clear(); }
  const LimitAmounts& limits() const { return limits_; }

  /// `jobs` is left out, since it counts queued jobs too.
  Room room_for(const Demand& demand) const;
  /// The limit that keeps that allocation from taking one more attempt with this demand.
  std::optional<LimitId> obstacle(const Allocation& allocation, const Demand& demand) const;
  /// Why this demand can never be met. Empty if it can, though perhaps only once a limit that was
  /// lowered with `set` is raised again.
  std::string why_never(const Demand& demand) const;

  /// While the scheduler's own limit is in the way, `jobs` is lower than it was set to.
  std::int64_t tolerated_jobs() const { return tolerated_jobs_; }
  void note_refusal(std::int64_t jobs, Instant now);
  void note_acceptance(Instant now);

 private:
  const ActiveWork& work_;
  LimitAmounts configured_;
  LimitAmounts limits_;
  std::set<LimitId> reserved_;
  std::int64_t job_cap_;
  std::int64_t tolerated_jobs_;
  Instant refused_at_;
};

inline const LimitId jobs_limit{LimitId::Kind::jobs};

/// What an allocation with this request takes of the run's limits.
Demand demand_of(const Request& request);

}  // namespace stint::controller
