#include "stint/sizing/totals.hpp"

#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <vector>

namespace stint::sizing {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double negligible = 1e-9;

/// The least-squares solution that uses only these columns.
VectorXd solve_with(const MatrixXd& a, const VectorXd& b, const std::vector<Index>& columns) {
  VectorXd x = VectorXd::Zero(a.cols());
  if (columns.empty()) return x;
  MatrixXd part(a.rows(), std::ssize(columns));
  for (Index i = 0; i < part.cols(); ++i) part.col(i) = a.col(columns[static_cast<std::size_t>(i)]);
  Eigen::ColPivHouseholderQR<MatrixXd> qr(part.rows(), part.cols());
  const VectorXd solution = qr.setThreshold(negligible).compute(part).solve(b);
  for (Index i = 0; i < part.cols(); ++i) x(columns[static_cast<std::size_t>(i)]) = solution(i);
  return x;
}

/// Lawson and Hanson's active-set method. The columns have unit length.
VectorXd solve_non_negative(const MatrixXd& a, const VectorXd& b) {
  VectorXd x = VectorXd::Zero(a.cols());
  std::vector<Index> free;
  for (Index round = 0; round < 3 * a.cols(); ++round) {
    VectorXd gradient = a.transpose() * (b - a * x);
    for (const Index column : free) gradient(column) = 0;
    Index best = 0;
    if (gradient.maxCoeff(&best) <= negligible) break;
    free.push_back(best);
    // Go towards the unconstrained solution, and hold at zero each cost that gets there.
    for (double step = 0; step < 1;) {
      const VectorXd target = solve_with(a, b, free);
      step = 1;
      for (const Index column : free) {
        if (target(column) < 0) step = std::min(step, x(column) / (x(column) - target(column)));
      }
      x += step * (target - x);
      std::erase_if(free, [&](Index column) { return x(column) <= negligible; });
    }
  }
  return x.cwiseMax(0);
}

/// The length of the part of a column that no mix of the others gives.
double distinctness(const MatrixXd& a, Index column) {
  std::vector<Index> others;
  for (Index i = 0; i < a.cols(); ++i) {
    if (i != column) others.push_back(i);
  }
  const VectorXd own = a.col(column);
  return (own - a * solve_with(a, own, others)).norm();
}

/// The most that a kind can cost: all of a total, less what is known to be others'.
double most_allowed(std::span<const Total> totals, std::uint64_t kind) {
  std::map<std::uint64_t, double> seen_alone;
  for (const Total& total : totals) {
    if (total.counts.size() != 1) continue;
    const double each = total.amount / total.counts.begin()->second;
    double& least = seen_alone.try_emplace(total.counts.begin()->first, each).first->second;
    least = std::min(least, each);
  }
  double most = 0;
  for (const Total& total : totals) {
    if (!total.counts.contains(kind)) continue;
    double left = total.amount;
    for (const auto& [other, count] : total.counts)
      left -= other != kind && seen_alone.contains(other) ? count * seen_alone.at(other) : 0;
    most = std::max(most, left / total.counts.at(kind));
  }
  return most;
}

}  // namespace

std::optional<FittedCost> fit_cost(std::span<const Total> totals, std::uint64_t kind) {
  std::map<std::uint64_t, Index> columns;
  double largest = 1;
  for (const Total& total : totals) {
    for (const auto& entry : total.counts) columns.try_emplace(entry.first, std::ssize(columns));
    largest = std::max(largest, total.amount);
  }
  if (!columns.contains(kind)) return std::nullopt;
  MatrixXd a = MatrixXd::Zero(std::ssize(totals), std::ssize(columns));
  VectorXd b(a.rows());
  for (Index row = 0; row < a.rows(); ++row) {
    const Total& total = totals[static_cast<std::size_t>(row)];
    // Noise grows with the total.
    const double weight = 1 / std::max(total.amount, largest / 100);
    for (const auto& [other, count] : total.counts) a(row, columns.at(other)) = weight * count;
    b(row) = weight * total.amount;
  }
  const Index column = columns.at(kind);
  const double length = a.col(column).norm();
  for (Index i = 0; i < a.cols(); ++i) a.col(i).normalize();

  const double distinct = distinctness(a, column);
  if (distinct < std::sqrt(negligible)) return FittedCost{most_allowed(totals, kind)};
  const VectorXd x = solve_non_negative(a, b);
  const double noise = (b - a * x).norm() / std::sqrt(std::max<Index>(1, a.rows() - a.cols()));
  return FittedCost{x(column) / length, noise / distinct / length, true};
}

}  // namespace stint::sizing
