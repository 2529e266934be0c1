#include "script.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>

#include "process_tree.hpp"
#include "stint/base/text.hpp"

namespace stint::job {
namespace {

constexpr Duration first_sample{0.05};
constexpr Duration slowest_sample{1};
/// From SIGTERM to SIGKILL.
constexpr Duration kill_grace{3};
/// Just under Slurm's usual KillWait, so that a script can save its work and the job still report.
constexpr Duration slurm_kill_grace{25};
/// A process in uninterruptible sleep may never die.
constexpr Duration longest_kill{30};
constexpr Duration straggler_poll{0.1};
constexpr Duration least_idle_grace{60};
constexpr Duration least_busy_grace{3600};

/// Whether the tree emptied in time.
bool wait_until_empty(Shift& shift, ProcessTree& tree, Duration longest) {
  const Instant deadline = steady_now() + longest;
  for (tree.reap(); !tree.is_empty() && steady_now() < deadline; tree.reap()) {
    shift.wait(deadline - steady_now());
  }
  return tree.is_empty();
}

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

/// A daemon does not count, whatever it was started with.
bool reads_a_pipe(const ProcessStatus& process) {
  struct stat status {};
  return process.session == ::getsid(0) &&
         ::stat(fmt::format("/proc/{}/fd/0", process.pid).c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
}

/// Splits off those that read a pipe, and all that they have started.
std::vector<ProcessStatus> take_readers(std::vector<ProcessStatus>& processes) {
  std::vector<ProcessStatus> readers;
  for (auto rest = std::partition(processes.begin(), processes.end(), std::not_fn(reads_a_pipe));
       rest != processes.end();) {
    readers.insert(readers.end(), rest, processes.end());
    processes.erase(rest, processes.end());
    rest = std::partition(processes.begin(), processes.end(), [&](const ProcessStatus& process) {
      return std::none_of(readers.begin(), readers.end(),
                          [&](const ProcessStatus& reader) { return reader.pid == process.parent; });
    });
  }
  return readers;
}

std::string names_of(const std::vector<ProcessStatus>& processes) {
  std::vector<std::string> names;
  for (const ProcessStatus& process : processes) names.push_back(process.name);
  return printable(join(names, ", "));
}

/// bash does not wait for a process substitution such as `> >(gzip >out)`, which may still be writing an
/// output. Unlike a command in the background, it has a pipe for its input. The others are stopped first,
/// since they may hold such a pipe open. Returns the names of the readers that did not finish.
std::string let_readers_finish(Shift& shift, ProcessTree& tree, Instant deadline) {
  Instant last_work = steady_now();
  std::uint64_t ticks = 0;
  std::set<int> told_to_stop;
  for (std::optional<Instant> kill_at;
       !shift.must_stop() && !wait_until_empty(shift, tree, straggler_poll);) {
    std::vector<ProcessStatus> others = tree.sample();
    const std::vector<ProcessStatus> readers = take_readers(others);
    const Instant now = steady_now();
    if (!others.empty() && !kill_at) {
      shift.log().say("stopping what the script left running: " + names_of(others));
      kill_at = now + kill_grace;
    }
    if (readers.empty()) break;
    for (const ProcessStatus& other : others) {
      if (told_to_stop.insert(other.pid).second || now > kill_at)
        ::kill(other.pid, now > kill_at ? SIGKILL : SIGTERM);
    }
    std::uint64_t total = 0;
    for (const ProcessStatus& reader : readers) total += reader.cpu_ticks;
    if (std::exchange(ticks, total) != total) last_work = now;
    if (now - last_work > std::max(shift.settings().file_wait, least_idle_grace) || now > deadline)
      return names_of(readers);
  }
  return {};
}

void end_all(Shift& shift, ProcessTree& tree) {
  const bool slurm_is_ending_job = shift.under_slurm() && shift.signals().stop() == SIGTERM;
  // After a SIGCONT, Slurm has told every process itself. A second SIGTERM could break a clean-up.
  if (!slurm_is_ending_job || !shift.signals().continued()) {
    tree.signal_all(SIGTERM);
    tree.signal_all(SIGCONT);
  }
  if (wait_until_empty(shift, tree, slurm_is_ending_job ? slurm_kill_grace : kill_grace)) return;
  const Instant deadline = steady_now() + longest_kill;
  do {
    tree.signal_all(SIGKILL);
  } while (!wait_until_empty(shift, tree, straggler_poll) && steady_now() < deadline);
}

}  // namespace

ScriptEnd run_script(Shift& shift, const Command& command, std::optional<Duration> time_limit) {
  ScriptEnd end;
  end.measurement.started_at = wall_now();
  const Instant began = steady_now();
  ProcessTree tree(command, shift.log().script_end());

  if (watch(shift, tree, began, time_limit)) {
    const Instant now = steady_now();
    end.unfinished = let_readers_finish(
        shift, tree, time_limit ? began + *time_limit : now + std::max(now - began, least_busy_grace));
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
