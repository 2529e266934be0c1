#include "standing.hpp"

#include <algorithm>
#include <array>
#include <ctime>

#include "progress.hpp"

namespace stint::cli {

std::string_view name_of(RunState state) {
  constexpr std::array<std::string_view, 6> names{"not_started", "running", "interrupted",
                                                  "succeeded",   "failed",  "cancelled"};
  return names.at(static_cast<std::size_t>(state));
}

RunState state_of(const store::Run& run, const std::vector<store::StepRecord>& steps, bool has_controller) {
  if (!run.has_ended) return has_controller ? RunState::running : RunState::interrupted;
  if (steps.empty()) return RunState::not_started;
  if (run.has_succeeded) return RunState::succeeded;
  const graph::StepCounts total = total_of(steps);
  if (count_in(total, TaskState::failed) > total.tolerated) return RunState::failed;
  if (count_in(total, TaskState::cancelled) > 0) return RunState::cancelled;
  // If nothing is left to do, the run failed because a task on its command line never existed.
  return unfinished_in(total) + total.open_loops > 0 ? RunState::interrupted : RunState::failed;
}

RunTimes times_of(const store::Run& run, RunState state, store::Archive& archive) {
  const double end = state == RunState::running ? wall_now() : archive.last_activity();
  return {run.started_at, Duration(std::max(0.0, end - run.started_at))};
}

std::string format_date(double seconds) {
  const auto whole = static_cast<std::time_t>(seconds);
  std::tm local{};
  std::array<char, 32> text{};
  if (::localtime_r(&whole, &local) == nullptr) return {};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M", &local)};
}

}  // namespace stint::cli
