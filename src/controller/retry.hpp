#pragma once

#include <span>

#include "stint/controller/records.hpp"
#include "stint/workflow/workflow.hpp"

// What follows from a task's failed attempts, which are given oldest first.
namespace stint::controller {

/// Automatic retries, which do not use up `retries`.
inline constexpr int most_node_failures = 5;
inline constexpr int most_preemptions = 50;
inline constexpr int most_losses = 3;
inline constexpr int most_growths = 12;
inline constexpr int most_evictions = 50;

/// Why there is to be no further attempt. Empty if there may be one.
std::string why_give_up(const workflow::Step& step, std::span<const Attempt> past);
/// `task.attempt`. What befell the job, and not the task, does not raise it.
int attempt_number(std::span<const Attempt> past);

struct Ceilings {
  std::optional<Mebibytes> mem;
  std::string mem_source;  ///< As in "`max_mem`".
  std::optional<std::chrono::minutes> time;
  std::string time_source;

  /// Each does nothing if the ceiling is as low already.
  void lower_mem(std::optional<Mebibytes> most, std::string_view source);
  void lower_time(std::optional<std::chrono::minutes> most, std::string_view source);
};

struct Growth {
  std::string explanation;  ///< A line for each amount that grew.
  std::string dead_end;     ///< If not empty, why the task must fail.
};

/// Doubles what an attempt was killed for the lack of, and raises the memory of one that was evicted. One
/// that asked for no memory had `default_mem`.
Growth grow(Request& request, const workflow::Step& step, std::span<const Attempt> past,
            const Ceilings& ceilings, std::optional<Mebibytes> default_mem);

}  // namespace stint::controller
