#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "stint/base/sharing.hpp"

// Memory that tasks share. docs/sizing-method.md has the method and the reasons.
namespace stint::sizing {

/// The admission rule, for a worker's memory and for each of its GPUs.
class Pool {
 public:
  /// How many deviations of the total its margin covers. A GPU has no eviction to fall back on.
  static constexpr double memory_caution = 0.7;
  static constexpr double gpu_caution = 3;

  explicit Pool(double caution = memory_caution) : caution_(caution) {}

  void add(const ExpectedUse& use);
  void remove(const ExpectedUse& use);
  /// What is in use now. Any more than was expected stays set aside until a task has left.
  void measure(Mebibytes used);

  /// The expected use of all tasks and one common margin, but no more than their own requests would take.
  Mebibytes set_aside() const;
  bool admits(const ExpectedUse& use, Mebibytes capacity) const;
  /// Whether the tasks could not all have what they asked for, or have come to use.
  bool is_overcommitted(Mebibytes capacity) const;

 private:
  double caution_;
  // In MiB.
  std::int64_t mean_ = 0;
  std::int64_t requested_ = 0;
  std::int64_t unexpected_ = 0;
  double variance_ = 0;
  bool has_lost_task_ = false;  ///< Since the last measurement.
};

/// What is kept free above this much use, so that an eviction comes before the kernel's kill.
Mebibytes headroom(Mebibytes used);

/// A running task of a memory pool.
struct Evictable {
  PooledMemory claim;
  Mebibytes used;
  double cpu_seconds = 0;  ///< What it has held so far, and would need again.
};

/// The position of the task that costs least to lose, if the pool is short. `used` is all that is in use.
std::optional<std::size_t> choose_eviction(const Pool& pool, std::span<const Evictable> tasks, Mebibytes used,
                                           Mebibytes capacity);
/// What is reserved for a task's next attempt.
Mebibytes reservation_after_eviction(const PooledMemory& claim, Mebibytes peak);

}  // namespace stint::sizing
