#pragma once

#include "stint/controller/controller.hpp"

namespace stint::controller {

/// How a task gets to a worker.
struct Route {
  enum class Kind {
    own_job,     ///< A worker is born with it, and with nothing else.
    shared_job,  ///< A worker is born with it, and may run others in turn: `pack = N` and `reuse`.
    automatic_pack,
    workers,
    machine,
  };

  Kind kind = Kind::own_job;
  /// Running workers of this pool may be given the task, or with `pack = N`, its own worker joins this pool.
  Digest pool = 0;

  bool needs_job() const { return kind == Kind::own_job || kind == Kind::shared_job; }
  auto operator<=>(const Route&) const = default;
};

/// What bears on a task's route, beside its step and its request.
struct Circumstances {
  bool lacked_memory = false;
  bool lacked_time = false;
  /// No worker could hold it, or it would gain nothing from one.
  bool shuns_workers = false;
  std::optional<std::chrono::minutes> longest_job;
};

Route route_to_machine(const Options& options);
/// The one place that chooses.
Route route_of(const workflow::Step& step, const Request& request, const Circumstances& circumstances,
               const Options& options);
/// How many of the step's tasks to size, for running workers to choose from. Zero if none can go to one.
std::size_t lookahead_for_workers(const workflow::Step& step, const Options& options);

/// How long a worker that runs tasks in turn, or one on this machine, waits for its next task.
inline constexpr Duration short_idle{3};

/// Whether a task would use a fair part of a worker that runs one at a time.
bool is_fair_use(const protocol::Resources& share, const protocol::Resources& capacity);
/// How many tasks of this run time make a job, for `pack = "auto"`.
std::size_t automatic_pack(Duration typical, std::size_t tasks);
inline constexpr Duration automatic_pack_time{300};
inline constexpr std::size_t fewest_automatic_packs = 16;

}  // namespace stint::controller
