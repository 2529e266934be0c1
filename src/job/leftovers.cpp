#include "leftovers.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <functional>
#include <utility>

#include "pseudo_file.hpp"
#include "stint/base/text.hpp"

namespace stint::job {
namespace {

using Processes = std::vector<ProcessStatus>;

/// From SIGTERM to SIGKILL.
constexpr Duration kill_grace{3};
/// Just under Slurm's usual KillWait, so that a script can save its work and the job still report.
constexpr Duration slurm_kill_grace{25};
/// A process in uninterruptible sleep may never die.
constexpr Duration longest_kill{30};
constexpr Duration poll_interval{0.1};
constexpr Duration idle_reader_grace{2};
constexpr Duration busy_reader_grace{60};
constexpr Duration least_stall_of_writer{60};

/// Whether the tree emptied in time.
bool wait_until_empty(Slot& slot, ProcessTree& tree, Duration longest) {
  const Instant deadline = steady_now() + longest;
  for (tree.reap(); !tree.is_empty() && steady_now() < deadline; tree.reap()) {
    slot.wait(deadline - steady_now());
  }
  return tree.is_empty();
}

bool reads_a_pipe(const ProcessStatus& process) {
  struct stat status {};
  return ::stat(fmt::format("/proc/{}/fd/0", process.pid).c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
}

bool writes_any(const ProcessStatus& process, const std::vector<protocol::OutputSpec>& outputs) {
  namespace fs = std::filesystem;
  std::error_code gone;
  for (fs::directory_iterator open(fmt::format("/proc/{}/fd", process.pid), gone), end; open != end;
       open.increment(gone)) {
    // The link's own permissions are those that the file was opened with.
    if ((open->symlink_status(gone).permissions() & fs::perms::owner_write) == fs::perms::none) continue;
    const std::string file = fs::read_symlink(open->path(), gone);
    for (const protocol::OutputSpec& output : outputs) {
      const std::string real = fs::canonical(output.path, gone);
      if (!real.empty() && is_within(file, real)) return true;
    }
  }
  return false;
}

/// Splits off those that read a pipe, and all that they have started.
Processes take_readers(Processes& processes) {
  Processes readers;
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

std::string names_of(const Processes& processes) {
  std::vector<std::string> names;
  for (const ProcessStatus& process : processes) names.push_back(process.name);
  return printable(join(names, ", "));
}

bool names_any(const ProcessStatus& process, const std::vector<protocol::OutputSpec>& outputs) {
  std::error_code gone;
  const std::string folder = std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", process.pid), gone);
  const std::string command = read_pseudo_file(fmt::format("/proc/{}/cmdline", process.pid));
  const auto words = split(command, '\0');
  return std::any_of(outputs.begin(), outputs.end(), [&](const protocol::OutputSpec& output) {
    const std::string path = absolute_path(output.path);
    return std::any_of(words.begin() + 1, words.end(), [&](std::string_view word) {
      word.remove_prefix(word.starts_with('-') ? std::min(word.size(), word.find('=') + 1) : 0);
      return !word.empty() && is_within(normal_path(join_path(folder, word)), path);
    });
  });
}

}  // namespace

std::string let_readers_finish(Slot& slot, ProcessTree& tree,
                               const std::vector<protocol::OutputSpec>& outputs, Instant deadline) {
  const Instant began = steady_now();
  Instant last_work = began;
  std::uint64_t ticks = 0;
  std::optional<Instant> kill_at;
  while (!slot.must_stop() && !wait_until_empty(slot, tree, poll_interval)) {
    Processes others = tree.sample();
    Processes readers = take_readers(others);
    std::uint64_t total = 0;
    for (const ProcessStatus& reader : readers) total += reader.cpu_ticks;
    const Instant now = steady_now();
    if (std::exchange(ticks, total) != total) last_work = now;
    const bool is_in_grace = now - last_work < idle_reader_grace && now - began < busy_reader_grace;
    if (!readers.empty() && is_in_grace && now < deadline) continue;

    std::erase_if(readers, [&](const ProcessStatus& reader) { return !writes_any(reader, outputs); });
    if (readers.empty() || now >= deadline ||
        now - last_work > std::max(slot.settings().file_wait, least_stall_of_writer))
      return names_of(readers);
    // One of the others may be holding the pipe open.
    if (kill_at && now < *kill_at) continue;
    for (const ProcessStatus& other : others) ::kill(other.pid, kill_at ? SIGKILL : SIGTERM);
    kill_at = now + kill_grace;
  }
  return {};
}

std::string find_workers(Slot& slot, ProcessTree& tree, const protocol::TaskSpec& task) {
  const Instant deadline = steady_now() + idle_reader_grace;
  Processes workers;
  while (!task.outputs.empty() && !slot.must_stop() && !wait_until_empty(slot, tree, poll_interval)) {
    workers = tree.sample();
    Processes readers = take_readers(workers);
    // A subshell shows no command of its own, and the end of a pipeline looks like a process substitution.
    // For those, the script's text tells.
    const bool is_suspect = !task.background_output.empty();
    std::erase_if(workers, [&](const ProcessStatus& process) {
      return !(is_suspect && process.name == "bash") && !writes_any(process, task.outputs) &&
             !names_any(process, task.outputs);
    });
    for (ProcessStatus& reader : readers) {
      if (is_suspect && writes_any(reader, task.outputs)) workers.push_back(std::move(reader));
    }
    if (workers.empty() || steady_now() >= deadline) return names_of(workers);
  }
  return {};
}

void end_all(Slot& slot, ProcessTree& tree) {
  const bool slurm_is_ending_job = slot.under_slurm() && slot.signals().stop() == SIGTERM;
  // A second SIGTERM could break a clean-up.
  if (!slurm_is_ending_job || !slot.signals().term_reached_all())
    tree.terminate(slurm_is_ending_job && slot.signals().continued());
  if (wait_until_empty(slot, tree, slurm_is_ending_job ? slurm_kill_grace : kill_grace)) return;
  const Instant deadline = steady_now() + longest_kill;
  do {
    tree.signal_all(SIGKILL);
  } while (!wait_until_empty(slot, tree, poll_interval) && steady_now() < deadline);
}

}  // namespace stint::job
