#include "script.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "leftovers.hpp"
#include "nvidia_smi.hpp"
#include "stint/base/text.hpp"

namespace stint::job {
namespace {

constexpr Duration first_sample{0.05};
constexpr Duration slowest_sample{1};
constexpr Duration least_busy_grace{3600};

bool says_step_lacked_memory(std::string_view log) {
  const auto lines = split(log, '\n');
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    return contains(line, "error: ") && contains(line, "StepId=") &&
           (contains(line, "exceeded memory limit") || contains(line, "oom-kill event") ||
            contains(line, "oom_kill event"));
  });
}

/// Whether the script ended by itself.
bool watch(Slot& slot, ProcessTree& tree, Instant began, const protocol::TaskSpec& task, ScriptEnd& end) {
  const std::optional<Duration>& time_limit = task.time_limit;
  // Otherwise the site would kill the whole job, or a neighbour.
  const Mebibytes most = task.sharing.memory ? task.sharing.memory->most : task.share.mem;
  const bool keeps_to_share = slot.settings().uses_grant && most > Mebibytes();
  const Instant deadline = began + time_limit.value_or(Duration::max());
  Instant next_sample = began + first_sample;
  while (true) {
    slot.wait(std::min(next_sample, deadline) - slot.signals().running_time());
    tree.reap();
    if (tree.script_status()) return true;
    const Instant now = slot.signals().running_time();
    if (slot.must_stop() || now >= deadline) return false;
    for (const int warning : slot.signals().take_warnings())
      end.heard_notice |= tree.warn(warning) && warning == SIGUSR1;
    if (now >= next_sample) {
      tree.glance();
      next_sample =
          now + std::clamp((now - began) / 10, first_sample, slowest_sample / (keeps_to_share ? 4 : 1));
      end.passed_its_share =
          keeps_to_share && static_cast<double>(tree.peak_bytes().value_or(0)) > most.bytes();
      if (!end.passed_its_share) continue;
      tree.signal_all(SIGKILL);
      return false;
    }
  }
}

}  // namespace

ScriptEnd run_script(Slot& slot, const Command& command, const protocol::TaskSpec& task) {
  const std::optional<Duration>& time_limit = task.time_limit;
  ScriptEnd end;
  end.measurement.started_at = wall_now();
  const auto running_time = [&] {
    slot.signals().wait(Duration(0));
    return slot.signals().running_time();
  };
  const Instant began = running_time();
  const std::int64_t log_begin = slot.log().size();
  ProcessTree tree(command, slot.log().script_end(), slot.descendants(), slot.shares_node());
  slot.descendants().begin(tree.script(), slot.signals().witness());

  if (watch(slot, tree, began, task, end)) {
    const Duration used = running_time() - began;
    const Duration left = time_limit ? *time_limit - used : std::max(used, least_busy_grace);
    end.unfinished = find_workers(slot, tree, task);
    if (end.unfinished.empty())
      end.unfinished = let_readers_finish(slot, tree, task.outputs, steady_now() + left);
  } else {
    end.timed_out = !slot.must_stop() && !end.passed_its_share;
  }
  if (!tree.is_empty()) end_all(slot, tree);
  slot.log().relay();

  const int status = tree.script_status().value_or(SIGKILL);
  end.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  end.exit_status = end.signal != 0 ? 128 + end.signal : WEXITSTATUS(status);
  end.measurement.wall = running_time() - began;
  end.used_srun = tree.saw_srun();
  // Unless it uses cgroup v2, Slurm tells of a step's memory kill in the log alone.
  end.step_lacked_memory =
      end.used_srun && end.exit_status != 0 && says_step_lacked_memory(slot.log().tail(log_begin));
  // Further up, it may be a program's own search for the largest batch.
  constexpr std::int64_t last_words = 16'384;
  end.gpu_lacked_memory =
      task.share.gpus > 0 && end.exit_status != 0 &&
      says_gpu_lacked_memory(slot.log().tail(std::max(log_begin, slot.log().size() - last_words)));
  end.measurement.cpu = tree.cpu();
  end.measurement.peak_bytes = tree.peak_bytes();
  return end;
}

}  // namespace stint::job
