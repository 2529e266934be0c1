#pragma once

#include "stint/runner/onlooker.hpp"
#include "stint/store/archive.hpp"

// Whether a run goes on, and how it ended, for the commands that only look.
namespace stint::cli {

enum class RunState { not_started, running, interrupted, succeeded, failed, cancelled };

using stint::name_of;
/// These names are in `--json`.
std::string_view name_of(RunState state);
RunState state_of(const store::Run& run, const std::vector<store::StepRecord>& steps, bool has_controller);

using runner::live_controller;

struct RunTimes {
  double started_at = 0;
  Duration elapsed{0};  ///< Until now if it is running, and else until a task last started or ended.
};
RunTimes times_of(const store::Run& run, RunState state, store::Archive& archive);
/// `2031-04-09 14:05`, in local time.
std::string format_date(double seconds);

}  // namespace stint::cli
