#include "stint/sizing/ladder.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace stint::sizing {
namespace {

/// Rounds up to a number with this many significant binary digits, so round sizes stay as they are.
std::int64_t keep_bits(std::int64_t amount, int bits) {
  if (amount <= 0 || amount > std::numeric_limits<std::int64_t>::max() / 2) return amount;
  const int width = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(amount)));
  const std::int64_t step = std::int64_t{1} << std::max(width - bits, 0);
  return divide_up(amount, step) * step;
}

/// One sbatch call is worth as much as this share of one task's request.
constexpr double worth_of_a_call = 0.25;

}  // namespace

Mebibytes round_to_ladder(Mebibytes amount) { return Mebibytes(keep_bits(amount.count(), 6)); }

std::chrono::minutes round_to_ladder(std::chrono::minutes amount) {
  // Counting in quarters of an hour puts rungs on 30m, 1h and 2h, where partitions have their limits.
  constexpr std::int64_t quarter = 15;
  const std::int64_t minutes = amount.count();
  if (minutes <= 0) return amount;
  if (minutes <= quarter) return std::chrono::minutes(std::min(keep_bits(minutes, 3), quarter));
  const std::int64_t step = minutes <= 4 * quarter ? 5 : quarter;
  return std::chrono::minutes(keep_bits((minutes - 1) / step + 1, 3) * step);
}

std::vector<std::int64_t> merge_rungs(const std::map<std::int64_t, std::size_t>& tasks_at_rung) {
  std::vector<std::int64_t> targets;
  std::int64_t target = 0;
  for (auto entry = tasks_at_rung.rbegin(); entry != tasks_at_rung.rend(); ++entry) {
    const auto rung = static_cast<double>(entry->first);
    const double waste = (static_cast<double>(target) - rung) * static_cast<double>(entry->second);
    const bool near = static_cast<double>(target) <= 1.1 * rung;
    if (targets.empty() || !near || waste > worth_of_a_call * rung) target = entry->first;
    targets.push_back(target);
  }
  std::reverse(targets.begin(), targets.end());
  return targets;
}

}  // namespace stint::sizing
