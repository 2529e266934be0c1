#include "standing.hpp"

#include <algorithm>
#include <array>

#include "progress.hpp"
#include "stint/base/files.hpp"
#include "stint/protocol/lock.hpp"

namespace stint::cli {
namespace {

/// A controller writes in its lock's folder every few seconds. The rest allows for caches and skewed clocks.
constexpr Duration longest_silence{600};

Duration silence_of(const protocol::Layout& layout) {
  std::int64_t latest_ns = 0;
  for (const std::string& name : list_folder(layout.lock())) {
    if (const auto stamp = try_stamp_of(join_path(layout.lock(), name)))
      latest_ns = std::max(latest_ns, stamp->modified_ns);
  }
  return Duration(latest_ns == 0 ? 0 : wall_now() - static_cast<double>(latest_ns) / 1e9);
}

}  // namespace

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

std::optional<ProcessIdentity> live_controller(const protocol::Layout& layout) {
  auto holder = protocol::Lock::holder(layout);
  if (holder && holder->liveness() != ProcessIdentity::Liveness::alive &&
      silence_of(layout) > longest_silence)
    holder.reset();
  return holder;
}

}  // namespace stint::cli
