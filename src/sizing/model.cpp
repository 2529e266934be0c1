#include "stint/sizing/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "axis.hpp"
#include "forecast.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"

namespace stint::sizing {
namespace {

constexpr double largest_amount = 1e15;
constexpr double least_memory = 128 * bytes_per_mib;
/// A cgroup is also charged for the kernel's own memory, which no peak includes.
constexpr double kernel_memory = 4 * bytes_per_mib;
constexpr double usual_power = 0.1;  // Most programs' needs barely follow their input.
constexpr double need_after_kill = 1.4;
constexpr double doubt_of_old_script = 0.03;
constexpr double doubt_per_novelty = 0.15;
constexpr double cache_step = 1.0 / 32;

/// What a kill costs beyond the memory it wastes, as a multiple of what the task uses. Another wait
/// in the queue is as bad for a small task as for a large one, so small ones get wide margins.
double memory_kill_price(double byte_seconds) {
  constexpr double gib_hour = 1024 * bytes_per_mib * 3600;
  return 0.25 + 6 / (0.04 + byte_seconds / gib_hour);
}
constexpr double time_kill_price = 10;

/// A killed attempt adds no information once the same task has finished.
bool is_settled(const Observation& kill, const std::vector<const Observation*>& later) {
  return std::any_of(later.begin(), later.end(), [&](const Observation* other) {
    return other->amount >= kill.amount && other->features == kill.features;
  });
}

/// The script whose attempts to learn from: the current one as soon as one of them has finished.
Digest best_known_script(const std::deque<Observation>& history, std::size_t feature_count, Digest current) {
  Digest latest = current;
  for (const Observation& past : history) {
    if (past.features.size() != feature_count || past.lower_bound) continue;
    if (past.script == current) return current;
    latest = past.script;
  }
  return latest;
}

}  // namespace

/// A model fitted to the observations so far.
class Model::Fit {
 public:
  struct Answer {
    double typical = 0;
    double request = 0;
    double plausible = 0;
    double slope = 0;
    double mean = 0;
    double deviation = 0;
  };

  Fit(const Model& model, std::size_t feature_count) : resource_(model.resource_) {
    const Digest script = best_known_script(model.history_, feature_count, model.script_);
    is_of_old_script = script != model.script_;
    std::vector<const Observation*> used;
    for (auto past = model.history_.rbegin(); past != model.history_.rend(); ++past) {
      if (past->features.size() != feature_count) continue;
      if (past->script != (past->lower_bound ? model.script_ : script)) continue;
      if (past->lower_bound && !is_of_old_script && is_settled(*past, used)) continue;
      used.push_back(&*past);
      ++(past->lower_bound ? killed : finished);
      if (past->lower_bound) largest_kill = std::max(largest_kill, past->amount);
    }
    std::reverse(used.begin(), used.end());
    if (finished > 0) place(used);
  }

  /// Needs a finished attempt.
  Answer answer(std::span<const double> features) const {
    // Answers are worked out at steps along the axis, and follow the local slope in between.
    const double position = axis_->position(features);
    const double step = std::round(position / cache_step) * cache_step;
    const double novelty = std::round(axis_->novelty(features) / cache_step) * cache_step;
    const auto [entry, is_new] = answers_.try_emplace({step, novelty});
    if (is_new) entry->second = work_out(step, novelty);
    const Answer& near = entry->second;
    const double factor = std::exp(near.slope * (position - step));
    return {near.typical * factor, near.request * factor,  near.plausible * factor, near.slope,
            near.mean * factor,    near.deviation * factor};
  }

  std::size_t finished = 0;
  std::size_t killed = 0;
  double largest_kill = 0;
  bool is_of_old_script = false;

 private:
  void place(const std::vector<const Observation*>& used) {
    // Differences far below the least request would only look like noise.
    const double least = resource_ == Resource::time ? 1 : least_memory / 4;
    std::vector<Point> points;
    for (const Observation* past : used) {
      if (!past->lower_bound) points.push_back({past->features, std::max(past->amount, least)});
    }
    axis_.emplace(std::move(points));
    for (const Observation* past : used) {
      const double amount = past->amount * (past->lower_bound ? need_after_kill : 1);
      samples_.push_back({.position = axis_->position(past->features),
                          .amount = std::log(std::max(amount, least)),
                          .seconds = past->seconds,
                          .is_guessed = past->lower_bound});
    }
  }

  Answer work_out(double position, double novelty) const {
    const double doubt = doubt_per_novelty * novelty + (is_of_old_script ? doubt_of_old_script : 0);
    const Forecast forecast(samples_, position, axis_->is_linear() ? 1 : usual_power, doubt);
    const auto amount = [](double log) { return std::min(std::exp(log), largest_amount); };
    const double typical = amount(forecast.typical());
    const double price =
        resource_ == Resource::time ? time_kill_price : memory_kill_price(typical * forecast.seconds());
    const Forecast::Moments moments = forecast.moments();
    return {typical,
            amount(forecast.cheapest_request(price)),
            amount(forecast.plausible()),
            forecast.slope(),
            typical * moments.mean,
            typical * moments.deviation};
  }

  Resource resource_;
  std::optional<Axis> axis_;
  std::vector<Sample> samples_;
  mutable std::map<std::pair<double, double>, Answer> answers_;
};

void Model::observe(const Observation& observation) {
  if (!(observation.amount > 0 && observation.amount <= largest_amount)) return;
  Observation& kept = history_.emplace_back(observation);
  if (!(kept.seconds >= 0 && kept.seconds <= largest_amount)) kept.seconds = 0;
  if (kept.script == script_ && !kept.lower_bound) ++completed_;
  if (history_.size() > remembered) history_.pop_front();

  // Refit less often as observations grow. A kill changes more, so it counts as many.
  const std::size_t patience = std::min<std::size_t>(completed_ / 256, 96);
  unfitted_ += observation.lower_bound ? 64 : 1;
  if (unfitted_ < patience * patience) return;
  fits_.clear();
  unfitted_ = 0;
}

const Model::Fit& Model::fit_for(std::size_t feature_count) const {
  auto& fit = fits_[feature_count];
  if (!fit) fit = std::make_shared<const Fit>(*this, feature_count);
  return *fit;
}

Estimate Model::estimate(double guess, std::span<const double> features) const {
  const Fit& fit = fit_for(features.size());
  Estimate found{guess, fit.finished + fit.killed, guess};
  double& amount = found.amount;
  if (fit.finished > 0) {
    const Fit::Answer answer = fit.answer(features);
    // Measurements may raise a request above the user's guess, but a safety margin alone may not.
    const double need = std::min(answer.request, std::max(answer.plausible, guess));
    // Unused time is not charged, and a busy node or filesystem slows any task.
    amount = resource_ == Resource::time ? need * 1.5 + 300 : std::max(need + kernel_memory, least_memory);
    found.mean = answer.mean;
    found.deviation = answer.deviation;
  }
  if (fit.killed > 0 && (fit.finished == 0 || fit.is_of_old_script)) {
    found.mean = amount = std::max(2 * fit.largest_kill, amount);
  }
  return found;
}

ExpectedUse expected_use(const Estimate& estimate, Mebibytes request) {
  const double mean = estimate.mean + std::max(0.0, request.bytes() - estimate.amount);
  return {std::min(request, Mebibytes::at_least(mean)),
          std::min(request, Mebibytes::at_least(estimate.deviation)), request};
}

bool Model::wants_probes() const { return completed_ < probes_wanted; }

std::string Model::explain(double guess, std::span<const double> features) const {
  const auto show = [&](double amount) {
    return resource_ == Resource::time ? format_duration(Duration(amount)) : format_size(amount);
  };
  const Fit& fit = fit_for(features.size());
  const std::string request = show(estimate(guess, features).amount);
  const std::string kills =
      fmt::format("{} killed at up to {}", count_of(fit.killed, "attempt"), show(fit.largest_kill));
  if (fit.finished == 0) {
    return fit.killed == 0 ? fmt::format("{} is the guess, since no attempt has been measured", request)
                           : fmt::format("{} is learned from {}; none has finished", request, kills);
  }
  const Fit::Answer answer = fit.answer(features);
  return fmt::format("{} is learned from {}{}{}\na task like this typically needs {}, and rarely over {}",
                     request, count_of(fit.finished, "finished attempt"),
                     fit.is_of_old_script ? " of an earlier script" : "",
                     fit.killed > 0 ? " and " + kills : "", show(answer.typical),
                     show(std::max(answer.typical, std::min(answer.request, answer.plausible))));
}

}  // namespace stint::sizing
