#pragma once

#include <span>
#include <vector>

namespace stint::sizing {

/// A plane through points.
struct Trend {
  double constant = 0;
  std::vector<double> slopes;

  double at(std::span<const double> features) const;
};

struct Point {
  std::vector<double> features;
  double amount = 0;
  double weight = 1;
};

/// Weighted least squares. A feature that never varies gets a slope of 0. Needs at least one point.
Trend fit_trend(const std::vector<Point>& points);

}  // namespace stint::sizing
