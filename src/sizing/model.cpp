#include "stint/sizing/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "trend.hpp"

namespace stint::sizing {
namespace {

constexpr std::size_t probes_wanted = 3;

std::vector<double> tamed(std::span<const double> features) {
  std::vector<double> result;
  for (const double x : features) result.push_back(std::isnan(x) ? 0 : std::clamp(x, -1e30, 1e30));
  return result;
}

}  // namespace

struct Model::Fit {
  std::size_t evidence = 0;
  Trend trend;
  double offset = 0;
};

void Model::observe(const Observation& observation) {
  if (!(observation.amount > 0 && observation.amount < 1e30)) return;
  history_.push_back(observation);
  history_.back().features = tamed(observation.features);
  if (history_.size() > remembered) history_.pop_front();
  if (observation.script == script_ && !observation.lower_bound) ++completed_;
  if (fit_ && ++unfitted_ > fit_->evidence / 8) fit_.reset();
}

const Model::Fit& Model::fit_for(std::size_t feature_count) const {
  if (fit_ && fit_->trend.slopes.size() == feature_count) return *fit_;
  std::vector<Point> points;
  for (const Observation& past : history_) {
    if (past.features.size() != feature_count || (!wants_probes() && past.script != script_)) continue;
    points.push_back({past.features, past.amount});
  }
  Fit fit{.evidence = points.size()};
  if (!points.empty()) fit.trend = fit_trend(points);
  for (const Point& point : points) {
    fit.offset = std::max(fit.offset, point.amount - fit.trend.at(point.features));
  }
  fit_ = std::make_shared<Fit>(std::move(fit));
  unfitted_ = 0;
  return *fit_;
}

Estimate Model::estimate(double guess, std::span<const double> features) const {
  const Fit& fit = fit_for(features.size());
  if (fit.evidence == 0) return {guess, 0};
  const double need = std::clamp(fit.trend.at(tamed(features)) + fit.offset, 0.0, 1e15);
  const double amount =
      resource_ == Resource::time
          ? need * 1.5 + 300
          : std::max(need * (1.02 + 0.25 / static_cast<double>(fit.evidence)), 128 * bytes_per_mib);
  return {amount, fit.evidence};
}

bool Model::wants_probes() const { return completed_ < probes_wanted; }

std::string Model::explain(double guess, std::span<const double> features) const {
  return fmt::format("learned from {}", count_of(estimate(guess, features).evidence, "attempt"));
}

}  // namespace stint::sizing
