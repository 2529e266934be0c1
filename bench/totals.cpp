// How well each step's GPU memory is told from a device's totals alone, over 1,000 seeds.

#include <fmt/core.h>

#include <algorithm>

#include "support/seeded_totals.hpp"

int main() {
  using namespace stint::testing;
  constexpr unsigned seeds = 1000;
  for (const bool mixes : {false, true}) {
    std::vector<double> errors;
    for (unsigned seed = 0; seed < seeds; ++seed) {
      const auto totals = seeded_totals(seed, 50);
      errors.push_back(worst_error(mixes ? with_differences(totals) : totals));
    }
    std::ranges::sort(errors);
    fmt::print(
        "{}: all five costs within 10% in {} of {} seeds; the worst cost is off by {:.1f}% at the median\n",
        mixes ? "with differences mixed in" : "50 totals",
        std::ranges::upper_bound(errors, 0.1) - errors.begin(), seeds, 100 * errors[seeds / 2]);
  }
}
