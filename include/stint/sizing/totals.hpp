#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

// What each kind of task costs, where only the total of several can be seen.
namespace stint::sizing {

/// All that was in use on a device at one moment. It is never a difference between two readings.
struct Total {
  /// The tasks that were there, by kind. The driver is a kind too, and each reading has one of it.
  std::map<std::uint64_t, int> counts;
  double amount = 0;
};

struct FittedCost {
  /// If the readings cannot tell this kind from others, the most that they allow.
  double amount = 0;
  double error = 0;  ///< One standard error.
  bool is_determined = false;
};

/// By non-negative least squares. Nothing for a kind that is in no reading.
std::optional<FittedCost> fit_cost(std::span<const Total> totals, std::uint64_t kind);

}  // namespace stint::sizing
