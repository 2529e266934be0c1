#pragma once

#include "stint/controller/controller.hpp"

namespace stint::controller {

/// How a task gets to a worker.
struct Route {
  enum class Kind {
    own_job,     ///< A worker is born with it, and with nothing else.
    shared_job,  ///< A worker is born with it, and may run others in turn: `pack = N` and `reuse`.
    automatic_pack,
    machine,
  };

  Kind kind = Kind::own_job;
  /// Running workers of this pool may be given the task, or with `pack = N`, its own worker joins this pool.
  Digest pool = 0;

  bool needs_job() const { return kind == Kind::own_job || kind == Kind::shared_job; }
  auto operator<=>(const Route&) const = default;
};

/// The one place that chooses. A task that `was_killed` for its size gets a job of its own.
Route route_of(const workflow::Step& step, const Request& request, bool was_killed,
               std::optional<std::chrono::minutes> longest_job, const Options& options);

/// How long a worker that runs tasks in turn, or one on this machine, waits for its next task.
inline constexpr Duration short_idle{3};

/// Whether a task would use a fair part of a worker that runs one at a time.
bool is_fair_use(const protocol::Resources& share, const protocol::Resources& capacity);
/// How many tasks of this run time make a job, for `pack = "auto"`.
std::size_t automatic_pack(Duration typical, std::size_t tasks);
inline constexpr Duration automatic_pack_time{300};
inline constexpr std::size_t fewest_automatic_packs = 16;

}  // namespace stint::controller
