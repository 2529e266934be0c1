#pragma once

#include <span>
#include <vector>

#include "trend.hpp"

namespace stint::sizing {

/// Maps a task's features to one number, such that tasks with close numbers have similar needs.
/// A position is a logarithm: of a linear trend where one fits closely, or much the best, and otherwise of a
/// weighted geometric mean of the features.
class Axis {
 public:
  /// Needs at least one point. Amounts are positive, and features may be anything.
  explicit Axis(std::vector<Point> points);

  double position(std::span<const double> features) const;
  /// How far, as a logarithm, the features lie outside the range seen. The position may not show it.
  double novelty(std::span<const double> features) const;
  bool is_linear() const { return is_linear_; }

 private:
  struct Range {
    double low = 1;
    double high = 1;
    double shift = 0;  ///< Makes every value seen positive.

    /// A value that is not a number is taken for the largest seen, which errs on the safe side.
    double finite(double value) const;
    double log(double value) const;
  };

  static Range range_of(const std::vector<Point>& points, std::size_t feature);

  std::vector<Range> ranges_;
  Trend trend_;
  bool is_linear_ = false;
  double least_amount_ = 0;
};

}  // namespace stint::sizing
