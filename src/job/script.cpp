#include "script.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "leftovers.hpp"

namespace stint::job {
namespace {

constexpr Duration first_sample{0.05};
constexpr Duration slowest_sample{1};
constexpr Duration least_busy_grace{3600};

/// Whether the script ended by itself.
bool watch(Shift& shift, ProcessTree& tree, Instant began, std::optional<Duration> time_limit) {
  const Instant deadline = began + time_limit.value_or(Duration::max());
  Instant next_sample = began + first_sample;
  while (true) {
    shift.wait(std::min(next_sample, deadline) - steady_now());
    tree.reap();
    if (tree.script_status()) return true;
    const Instant now = steady_now();
    if (shift.must_stop() || now >= deadline) return false;
    for (const int warning : shift.signals().take_warnings()) tree.warn(warning);
    if (now >= next_sample) {
      tree.sample();
      next_sample = now + std::clamp((now - began) / 10, first_sample, slowest_sample);
    }
  }
}

}  // namespace

ScriptEnd run_script(Shift& shift, const Command& command, const protocol::TaskSpec& task) {
  const std::optional<Duration>& time_limit = task.time_limit;
  ScriptEnd end;
  end.measurement.started_at = wall_now();
  const Instant began = steady_now();
  ProcessTree tree(command, shift.log().script_end());

  if (watch(shift, tree, began, time_limit)) {
    const Instant now = steady_now();
    end.unfinished =
        let_readers_finish(shift, tree, task.outputs,
                           time_limit ? began + *time_limit : now + std::max(now - began, least_busy_grace));
    if (!tree.is_empty() && !shift.must_stop()) name_leftovers(shift, tree);
  } else {
    end.timed_out = !shift.must_stop();
  }
  if (!tree.is_empty()) end_all(shift, tree);
  shift.log().relay();

  const int status = tree.script_status().value_or(SIGKILL);
  end.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  end.exit_status = end.signal != 0 ? 128 + end.signal : WEXITSTATUS(status);
  end.measurement.wall = steady_now() - began;
  end.used_srun = tree.saw_srun();
  end.measurement.cpu = tree.cpu();
  end.measurement.peak_bytes = tree.peak_bytes();
  return end;
}

}  // namespace stint::job
