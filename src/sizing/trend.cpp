#include "trend.hpp"

#include <Eigen/QR>
#include <cmath>
#include <numeric>

namespace stint::sizing {

double Trend::at(std::span<const double> features) const {
  return std::inner_product(slopes.begin(), slopes.end(), features.begin(), constant);
}

Trend fit_trend(const std::vector<Point>& points) {
  const auto rows = static_cast<Eigen::Index>(points.size());
  const auto columns = static_cast<Eigen::Index>(points.front().features.size());
  Eigen::MatrixXd x(rows, columns);
  Eigen::VectorXd y(rows);
  Eigen::VectorXd weights(rows);
  for (Eigen::Index i = 0; i < rows; ++i) {
    for (Eigen::Index j = 0; j < columns; ++j) x(i, j) = points[i].features[j];
    y(i) = points[i].amount;
    weights(i) = points[i].weight;
  }
  weights /= weights.sum();
  Trend trend{.constant = weights.dot(y), .slopes = std::vector<double>(columns)};
  if (columns == 0) return trend;
  y = (y.array() - trend.constant) * weights.array().sqrt();
  Eigen::VectorXd means(columns);
  Eigen::VectorXd scales(columns);
  for (Eigen::Index j = 0; j < columns; ++j) {
    means(j) = weights.dot(x.col(j));
    x.col(j) = (x.col(j).array() - means(j)) * weights.array().sqrt();
    const double spread = x.col(j).norm();
    scales(j) = spread > 1e-9 * std::abs(means(j)) + 1e-100 ? 1 / spread : 0;
    x.col(j) *= scales(j);
  }
  // A slight ridge keeps the rank full, and shares a slope among features that move together.
  constexpr double ridge = 0.01;
  x.conservativeResizeLike(Eigen::MatrixXd::Zero(rows + columns, columns));
  y.conservativeResizeLike(Eigen::VectorXd::Zero(rows + columns));
  for (Eigen::Index j = 0; j < columns; ++j) x(rows + j, j) = ridge;
  const Eigen::VectorXd solution = x.colPivHouseholderQr().solve(y);
  for (Eigen::Index j = 0; j < columns; ++j) {
    trend.slopes[j] = solution(j) * scales(j);
    trend.constant -= trend.slopes[j] * means(j);
  }
  return trend;
}

}  // namespace stint::sizing
