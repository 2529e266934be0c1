#include "axis.hpp"

#include <algorithm>
#include <cmath>

namespace stint::sizing {
namespace {

constexpr double largest_feature = 1e30;

double squared_error(const Trend& trend, const std::vector<Point>& points) {
  double sum = 0;
  for (const Point& point : points) {
    const double error = point.amount - trend.at(point.features);
    sum += point.weight * error * error;
  }
  return sum;
}

/// Scales the slopes so that their absolute values add up to 1. Every feature keeps a small weight.
Trend as_mean(Trend trend) {
  double sum = 0;
  double size = 0;
  for (double& slope : trend.slopes) {
    slope += std::copysign(0.01, slope);
    sum += slope;
    size += std::abs(slope);
  }
  for (double& slope : trend.slopes) slope /= std::copysign(size, sum);
  trend.constant = 0;
  return trend;
}

}  // namespace

double Axis::Range::finite(double value) const {
  return std::isnan(value) ? high : std::clamp(value, -largest_feature, largest_feature);
}

double Axis::Range::log(double value) const {
  return std::log(std::max({finite(value) + shift, (low + shift) / 16, 1 / largest_feature}));
}

Axis::Range Axis::range_of(const std::vector<Point>& points, std::size_t feature) {
  std::vector<double> values;
  for (const Point& point : points) {
    if (!std::isnan(point.features[feature])) values.push_back(Range().finite(point.features[feature]));
  }
  if (values.empty()) return {};
  std::sort(values.begin(), values.end());
  Range range{.low = values.front(), .high = values.back()};
  if (range.low <= 0) {
    const auto next = std::upper_bound(values.begin(), values.end(), range.low);
    range.shift = (next == values.end() ? 1 : *next - range.low) - range.low;
  }
  return range;
}

Axis::Axis(std::vector<Point> points) : least_amount_(points.front().amount) {
  const std::size_t width = points.front().features.size();
  for (std::size_t i = 0; i < width; ++i) ranges_.push_back(range_of(points, i));
  trend_ = as_mean({.slopes = std::vector<double>(width, 1)});
  if (width == 0 || points.size() < width + 2) return;

  // Both fits are of relative errors, so that they can be compared.
  std::vector<Point> logs;
  double mean_log = 0;
  for (Point& point : points) {
    Point& log = logs.emplace_back(Point{.amount = std::log(point.amount)});
    for (std::size_t i = 0; i < width; ++i) {
      log.features.push_back(ranges_[i].log(point.features[i]));
      point.features[i] = ranges_[i].finite(point.features[i]);
    }
    point.weight = 1 / (point.amount * point.amount);
    mean_log += log.amount / static_cast<double>(points.size());
    least_amount_ = std::min(least_amount_, point.amount);
  }
  const double variation = squared_error({mean_log}, logs);
  if (variation < 1e-9) return;
  const Trend linear = fit_trend(points);
  const Trend power = fit_trend(logs);
  const double error = squared_error(linear, points);
  const double unexplained = error / variation;
  is_linear_ = unexplained < 0.002 || (unexplained < 0.1 && error < squared_error(power, logs) / 4);
  trend_ = is_linear_ ? linear : as_mean(power);
}

double Axis::position(std::span<const double> features) const {
  double sum = trend_.constant;
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    sum += trend_.slopes[i] * (is_linear_ ? ranges_[i].finite(features[i]) : ranges_[i].log(features[i]));
  }
  return is_linear_ ? std::log(std::max(sum, least_amount_ / 2)) : sum;
}

double Axis::novelty(std::span<const double> features) const {
  double farthest = 0;
  for (std::size_t i = 0; i < ranges_.size() && ranges_.size() > 1; ++i) {
    farthest = std::max(farthest, ranges_[i].log(features[i]) - ranges_[i].log(ranges_[i].high));
  }
  return farthest;
}

}  // namespace stint::sizing
