#pragma once

#include "stint/base/host.hpp"
#include "stint/store/archive.hpp"

// Whether a run goes on, and how it ended, for the commands that only look.
namespace stint::cli {

enum class RunState { not_started, running, interrupted, succeeded, failed, cancelled };

using stint::name_of;
/// These names are in `--json`.
std::string_view name_of(RunState state);
RunState state_of(const store::Run& run, const std::vector<store::StepRecord>& steps, bool has_controller);

/// The lock's holder, unless it is on another host and has long been silent. This compares two hosts' clocks,
/// so use it only for display. The lock itself decides who may take over.
std::optional<ProcessIdentity> live_controller(const protocol::Layout& layout);

}  // namespace stint::cli
