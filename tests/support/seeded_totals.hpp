#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <vector>

#include "stint/sizing/totals.hpp"

namespace stint::testing {

/// In GiB. The steps' kinds are their positions.
inline constexpr std::array<double, 5> step_costs{3, 4, 5, 6, 8};
inline constexpr std::uint64_t driver_kind = step_costs.size();
inline constexpr double driver_cost = 0.5;

/// Readings with 5% noise of a device that has from none to six tasks, of any steps.
inline std::vector<sizing::Total> seeded_totals(unsigned seed, int count) {
  std::mt19937 random(seed);
  std::normal_distribution<double> noise(1, 0.05);
  std::vector<sizing::Total> totals;
  for (int reading = 0; reading < count; ++reading) {
    sizing::Total& total = totals.emplace_back(sizing::Total{{{driver_kind, 1}}, driver_cost});
    for (auto tasks = random() % 7; tasks > 0; --tasks) {
      const std::size_t step = random() % step_costs.size();
      ++total.counts[step];
      total.amount += step_costs.at(step);
    }
    total.amount *= noise(random);
  }
  return totals;
}

/// The largest relative error in any step's cost.
inline double worst_error(const std::vector<sizing::Total>& totals) {
  double worst = 0;
  for (std::size_t step = 0; step < step_costs.size(); ++step) {
    const double fitted = sizing::fit_cost(totals, step).value_or(sizing::FittedCost()).amount;
    worst = std::max(worst, std::abs(fitted / step_costs.at(step) - 1));
  }
  return worst;
}

/// Every other reading becomes its rise over the one before, still set against all that was running.
inline std::vector<sizing::Total> with_differences(std::vector<sizing::Total> totals) {
  for (std::size_t i = 1; i < totals.size(); i += 2)
    totals[i].amount = std::abs(totals[i].amount - totals[i - 1].amount);
  return totals;
}

}  // namespace stint::testing
