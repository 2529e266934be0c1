#pragma once

#include <vector>

// Amounts and positions in this file are natural logarithms, so a difference of 0.01 is 1%.
namespace stint::sizing {

/// A past attempt.
struct Sample {
  double position = 0;  ///< On an Axis.
  double amount = 0;
  double seconds = 0;
  bool is_guessed = false;  ///< It was killed, so its amount may raise a forecast but sets no trend.
};

/// A probability distribution of what one task will need. Each past attempt votes for its own
/// amount, moved along the local trend. Near and recent ones count for more, and each vote is
/// spread out with a heavy tail.
class Forecast {
 public:
  /// `samples` are oldest first, and not all guessed. `usual_slope` is what the trend is thought to
  /// be before any evidence, and `doubt` widens the spread.
  Forecast(const std::vector<Sample>& samples, double position, double usual_slope, double doubt);

  double typical() const { return typical_; }
  double slope() const { return slope_; }
  double seconds() const { return seconds_; }
  /// A need above this is unlikely.
  double plausible() const { return typical_ + votes_.back().excess + 2 * spread_; }
  /// As multiples of the typical amount, and not as logarithms.
  struct Moments {
    double mean = 0;
    double deviation = 0;
  };
  Moments moments() const;
  /// The request that reserves the least over the task's life, on average, if a kill doubles it and
  /// also costs `kill_price` times what a typical task uses.
  double cheapest_request(double kill_price) const;

 private:
  struct Vote {
    double excess = 0;  ///< Over `typical_`.
    double share_of_tasks = 0;
    double share_of_time = 0;
  };

  void pool(std::vector<Vote> votes);
  double expected_cost(double excess, double kill_price) const;

  std::vector<Vote> votes_;  ///< From the lowest.
  double typical_ = 0;
  double slope_ = 0;
  double spread_ = 0;
  double seconds_ = 0;
};

}  // namespace stint::sizing
