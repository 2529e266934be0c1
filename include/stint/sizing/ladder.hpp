#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "stint/base/units.hpp"

// Size classes: tasks with equal requests can share a job array.
namespace stint::sizing {

/// The next rung at or above. Rungs are 1.6% to 3.1% apart.
Mebibytes round_to_ladder(Mebibytes amount);
/// The next rung at or above. Rungs are 12% to 25% apart, since unused time is not charged.
std::chrono::minutes round_to_ladder(std::chrono::minutes amount);

/// For each entry, in order, the rung that its tasks should ask for: its own, or a higher one of
/// the map where one sbatch call fewer is worth the waste.
std::vector<std::int64_t> merge_rungs(const std::map<std::int64_t, std::size_t>& tasks_at_rung);

}  // namespace stint::sizing
