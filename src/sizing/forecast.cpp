#include "forecast.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace stint::sizing {
namespace {

// docs/sizing-method.md says how these were chosen.
constexpr double neighbours_per_root = 1.5;  // Times the square root of the number of samples.
constexpr double least_reach = 0.16;
constexpr double recency_boost = 3;
constexpr double recency_span = 12;  // In samples.
constexpr double even_share = 0.2;   // The part of a kill's risk that comes from all samples alike.
constexpr double prior_slope_error = 0.2;
constexpr double prior_noise = 0.03;
constexpr double prior_samples = 0.25;
constexpr double low_outlier = 0.15;
constexpr double noise_in_spread = 0.8;
constexpr double slope_error_in_spread = 0.7;
constexpr double least_spread = 0.002;
constexpr double most_spread = 0.5;
constexpr double most_spreads_of_margin = 9;

double square(double x) { return x * x; }

/// The chance that Student's t with two degrees of freedom, scaled to simplify, is above `z`.
double tail(double z) { return 0.5 - 0.5 * z / std::sqrt(1 + z * z); }

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

/// A weight for each sample. They add up to the number of samples that count as near.
std::vector<double> relevance(const std::vector<Sample>& samples, double position) {
  std::vector<double> distances;
  for (const Sample& sample : samples) {
    if (!sample.is_guessed) distances.push_back(std::abs(sample.position - position));
  }
  const auto count = static_cast<double>(distances.size());
  const auto edge =
      distances.begin() + std::lround(std::min(neighbours_per_root * std::sqrt(count) - 0.5, count - 1));
  std::nth_element(distances.begin(), edge, distances.end());
  const double reach = *edge + least_reach;

  std::vector<double> weights;
  double near = 0;
  auto age = static_cast<double>(samples.size());
  for (const Sample& sample : samples) {
    const double closeness = 1 / square(1 + square((sample.position - position) / reach));
    near += closeness;
    weights.push_back(closeness * (1 + recency_boost / square(1 + --age / recency_span)));
  }
  const double scale = near / sum_of(weights);
  for (double& weight : weights) weight *= scale;
  return weights;
}

struct Line {
  double position = 0;  ///< With `amount`, the samples' centre.
  double amount = 0;
  double slope = 0;
  double slope_variance = 0;
  double noise_variance = 0;

  double at(double where) const { return amount + slope * (where - position); }
  double error_of(const Sample& sample) const { return sample.amount - at(sample.position); }
};

double noise_variance(double squared_errors, double count) {
  return (squared_errors + prior_samples * square(prior_noise)) / (std::max(count - 1, 0.0) + prior_samples);
}

/// Bayesian regression, so that one sample, or many at one position, still gives a slope.
Line fit_line(const std::vector<Sample>& samples, const std::vector<double>& weights, double usual_slope) {
  const double count = sum_of(weights);
  Line line{.noise_variance = square(prior_noise)};
  for (std::size_t i = 0; i < samples.size(); ++i) {
    line.position += weights[i] * samples[i].position / count;
    line.amount += weights[i] * samples[i].amount / count;
  }
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double x = samples[i].position - line.position;
    const double y = samples[i].amount - line.amount;
    xx += weights[i] * x * x;
    xy += weights[i] * x * y;
    yy += weights[i] * y * y;
  }
  // The slope and the noise depend on each other.
  for (int round = 0; round < 2; ++round) {
    line.slope_variance = 1 / (xx / line.noise_variance + 1 / square(prior_slope_error));
    line.slope = line.slope_variance * (xy / line.noise_variance + usual_slope / square(prior_slope_error));
    const double errors = std::max(yy - 2 * line.slope * xy + square(line.slope) * xx, 0.0);
    line.noise_variance = noise_variance(errors + line.slope_variance * xx, count);
  }
  return line;
}

/// A line that follows the upper samples, since a task that needed little puts no request at risk.
Line fit_upper_line(const std::vector<Sample>& samples, std::vector<double> weights, double usual_slope) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (samples[i].is_guessed) weights[i] = 0;
  }
  // The nearest counts in full, or else a task far from them all would be left with the prior slope.
  const double scale = std::min(*std::max_element(weights.begin(), weights.end()), 1.0);
  for (double& weight : weights) weight /= scale;
  const double count = sum_of(weights);
  const Line first = fit_line(samples, weights, usual_slope);
  std::vector<double> upper = weights;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    upper[i] /= 1 + square(std::min(first.error_of(samples[i]), 0.0) / low_outlier);
  }
  Line line = fit_line(samples, upper, usual_slope);
  double above = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    above += weights[i] * square(std::max(line.error_of(samples[i]), 0.0));
  }
  line.noise_variance = (line.noise_variance + noise_variance(2 * above, count)) / 2;
  line.slope_variance /= scale;  // A trend from distant samples is less certain.
  return line;
}

}  // namespace

Forecast::Forecast(const std::vector<Sample>& samples, double position, double usual_slope, double doubt) {
  const std::vector<double> weights = relevance(samples, position);
  const double count = sum_of(weights);
  const Line line = fit_upper_line(samples, weights, usual_slope);
  const double variance = square(noise_in_spread) * line.noise_variance / count +
                          square(slope_error_in_spread * (position - line.position)) * line.slope_variance;
  spread_ = std::min(std::sqrt(variance + square(least_spread) + square(doubt)), most_spread);

  double highest = samples.front().amount;
  double farthest = samples.front().position;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    highest = std::max(highest, samples[i].amount);
    if (!samples[i].is_guessed) farthest = std::max(farthest, samples[i].position);
    seconds_ += weights[i] / count * (samples[i].seconds + 1);
  }
  // Needs often level off, so we expect a new maximum only of a task larger than any seen.
  const double ceiling = highest + std::max(line.slope, 0.0) * std::max(position - farthest, 0.0);
  typical_ = std::min(line.at(position), ceiling);
  slope_ = line.slope;

  std::vector<Vote> votes;
  const double even = even_share / static_cast<double>(samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Sample& sample = samples[i];
    const double excess = std::min(line.at(position) + line.error_of(sample), ceiling) - typical_;
    votes.push_back({.excess = sample.is_guessed ? std::max(excess, 0.0) : excess,
                     .share_of_tasks = (weights[i] / count + even) / (1 + even_share),
                     .share_of_time = weights[i] / count * (sample.seconds + 1) / seconds_});
  }
  pool(std::move(votes));
}

/// Votes much closer together than the spread become one, which makes the search cheap.
void Forecast::pool(std::vector<Vote> votes) {
  std::sort(votes.begin(), votes.end(), [](const Vote& a, const Vote& b) { return a.excess < b.excess; });
  for (const Vote& vote : votes) {
    if (votes_.empty() || vote.excess - votes_.back().excess > spread_ / 2) {
      votes_.push_back(vote);
      continue;
    }
    Vote& pooled = votes_.back();
    pooled.share_of_tasks += vote.share_of_tasks;
    pooled.share_of_time += vote.share_of_time;
    pooled.excess += (vote.excess - pooled.excess) * vote.share_of_tasks / pooled.share_of_tasks;
  }
}

Forecast::Moments Forecast::moments() const {
  // A pool holds a task for as long as it runs, so each vote counts by its time.
  double mean = 0;
  double squares = 0;
  for (const Vote& vote : votes_) {
    mean += vote.share_of_time * std::exp(vote.excess);
    squares += vote.share_of_time * std::exp(2 * vote.excess);
  }
  return {mean, std::sqrt(std::max(0.0, squares - square(mean)) + square(spread_ * mean))};
}

double Forecast::expected_cost(double excess, double kill_price) const {
  double held = 1;
  double kills = 0;
  for (const Vote& vote : votes_) {
    const double killed = tail((excess - vote.excess) / spread_);
    const double killed_twice = tail((excess + std::numbers::ln2 - vote.excess) / spread_);
    // A kill comes halfway, so it adds 1.5 requests. A second adds 3, and later ones about 1.
    held += vote.share_of_time * (1.5 * killed + 4 * killed_twice);
    kills += vote.share_of_tasks * killed;
  }
  return std::exp(excess) * held + kill_price * kills;
}

double Forecast::cheapest_request(double kill_price) const {
  double best = 0;
  double least_cost = expected_cost(best, kill_price);
  const auto improves = [&](double excess) {
    const double cost = expected_cost(excess, kill_price);
    if (cost >= least_cost) return false;
    best = excess;
    least_cost = cost;
    return true;
  };
  // The cost has a dip above each cluster of votes, so scan them all before closing in on one.
  double step = std::max(spread_ / 2, 0.01);
  double step_at_best = step;
  for (double excess = step; std::exp(excess) < least_cost; excess += step) {
    if (improves(excess)) step_at_best = step;
    step *= 1.12;
  }
  for (const double share : {0.5, 0.25, 0.125}) {
    if (!improves(best + share * step_at_best)) improves(best - share * step_at_best);
  }
  return typical_ + std::min(best, votes_.back().excess + most_spreads_of_margin * spread_);
}

}  // namespace stint::sizing
