#include <algorithm>
#include <cmath>
#include <limits>

#include "stint/sizing/model.hpp"

namespace stint::sizing {
namespace {

using Position = std::vector<double>;

/// Each feature scaled to run from 0 to 1. One that is absent or not finite is 0.
std::vector<Position> normalized(const std::vector<Position>& features) {
  std::size_t width = 0;
  for (const Position& point : features) width = std::max(width, point.size());
  std::vector<Position> points(features.size(), Position(width));
  for (std::size_t axis = 0; axis < width; ++axis) {
    const auto known = [axis](const Position& point) {
      return axis < point.size() && std::isfinite(point[axis]);
    };
    // Halves, since the range of two finite numbers can overflow.
    double low = std::numeric_limits<double>::max();
    double high = -low;
    for (const Position& point : features) {
      if (!known(point)) continue;
      low = std::min(low, point[axis] / 2);
      high = std::max(high, point[axis] / 2);
    }
    for (std::size_t i = 0; i < points.size() && high > low; ++i) {
      if (known(features[i])) points[i][axis] = (features[i][axis] / 2 - low) / (high - low);
    }
  }
  return points;
}

double squared_distance(const Position& a, const Position& b) {
  double sum = 0;
  for (std::size_t axis = 0; axis < a.size(); ++axis) sum += (a[axis] - b[axis]) * (a[axis] - b[axis]);
  return sum;
}

}  // namespace

// The largest task, and then always the one farthest from those chosen.
std::vector<std::size_t> choose_probes(const std::vector<Position>& features, std::size_t count) {
  const std::vector<Position> points = normalized(features);
  std::vector<double> merit;
  for (const Position& point : points) merit.push_back(squared_distance(point, Position(point.size())));
  std::vector<std::size_t> chosen;
  while (chosen.size() < std::min(count, points.size())) {
    const auto best = static_cast<std::size_t>(std::max_element(merit.begin(), merit.end()) - merit.begin());
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double distance = squared_distance(points[i], points[best]);
      merit[i] = chosen.empty() ? distance : std::min(merit[i], distance);
    }
    merit[best] = -1;
    chosen.push_back(best);
  }
  return chosen;
}

}  // namespace stint::sizing
