#include "stint/sizing/replay.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>

namespace stint::sizing {
namespace {

double guess_of(const TraceRow& row) { return row.requested >= 1 ? row.requested : default_guess; }

void charge(Cost& cost, const TraceRow& row, double request) {
  if (request < row.peak) ++cost.killed;
  for (request = std::max(request, 1.0); request < row.peak; request *= 2) {
    cost.wasted += request * row.seconds / 2;
  }
  cost.wasted += (request - row.peak) * row.seconds;
  cost.used += row.peak * row.seconds;
  cost.requested = cost.used + cost.wasted;
}

void charge_failure(Cost& cost, const FailedAttempt& failure) {
  if (failure.was_killed) ++cost.killed;
  cost.wasted += failure.held;
  cost.requested = cost.used + cost.wasted;
}

}  // namespace

std::vector<Estimate> first_estimates(const std::vector<TraceRow>& rows) {
  std::map<std::string_view, Model> models;
  std::vector<Estimate> estimates;
  for (const TraceRow& row : rows) {
    Model& model = models.try_emplace(row.step, Resource::memory, Digest{}).first->second;
    const Observation outcome{.features = {row.input}, .amount = row.peak, .seconds = row.seconds};
    estimates.push_back(model.estimate(guess_of(row), outcome.features));
    model.observe(outcome);
  }
  return estimates;
}

std::vector<double> first_requests(const std::vector<Estimate>& estimates) {
  std::vector<double> requests;
  for (const Estimate& estimate : estimates) requests.push_back(std::ceil(estimate.amount));
  return requests;
}

ReplaySummary summarize(const std::vector<TraceRow>& rows, const std::vector<double>& requests,
                        const std::vector<FailedAttempt>& failures) {
  assert(rows.size() == requests.size());
  ReplaySummary summary;
  std::map<std::string_view, StepSummary> steps;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const TraceRow& row = rows[i];
    StepSummary& step = steps.try_emplace(row.step, StepSummary{.step = row.step}).first->second;
    for (StepSummary* sum : {&step, &summary.total}) {
      ++sum->tasks;
      if (row.requested < 1) ++sum->unrequested;
      charge(sum->authors, row, std::max(guess_of(row), row.is_one_attempt ? row.peak : 0));
      charge(sum->learned, row, requests[i]);
    }
  }
  for (const FailedAttempt& failure : failures) {
    StepSummary& step = steps.try_emplace(failure.step, StepSummary{.step = failure.step}).first->second;
    for (StepSummary* sum : {&step, &summary.total}) {
      charge_failure(sum->authors, failure);
      // With no success to learn from, the step would have been killed again.
      if (!failure.was_killed || step.tasks == 0) charge_failure(sum->learned, failure);
    }
  }
  for (auto& entry : steps) summary.steps.push_back(std::move(entry.second));
  std::stable_sort(summary.steps.begin(), summary.steps.end(),
                   [](const StepSummary& a, const StepSummary& b) {
                     return a.authors.wasted - a.learned.wasted > b.authors.wasted - b.learned.wasted;
                   });
  return summary;
}

}  // namespace stint::sizing
