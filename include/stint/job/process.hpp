#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace stint::job {

struct Command {
  std::vector<std::string> arguments;  ///< The first is the program's path.
  std::vector<std::string> environment;
};

enum class Tie {
  /// A process group of its own. It is killed if its parent dies.
  dependent,
  /// A session of its own. It outlives its parent and the terminal.
  detached,
};

/// Starts a child with default signals, no input, and `output` as its standard output and error.
/// Returns its id, for the caller to reap. Throws SystemError if the program could not be started.
int spawn(const Command& command, int output, Tie tie);

/// What /proc says of one process.
struct ProcessStatus {
  int pid = 0;
  int parent = 0;
  int session = 0;
  std::string name;
  std::uint64_t started = 0;  ///< In clock ticks since boot.
  std::uint64_t cpu_ticks = 0;
  std::int64_t resident_bytes = 0;
  std::uint64_t caught = 0;  ///< Bit N-1 stands for signal N.
  std::uint64_t blocked = 0;
  bool is_copy = false;  ///< It was forked, and has not called exec.
};

std::vector<int> process_ids();
/// Nothing if it is gone.
std::optional<ProcessStatus> status_of(int pid);
/// Those that were sent to the process and that it blocks.
std::uint64_t pending_signals(int pid);
inline bool has_signal(std::uint64_t signals, int number) {
  return (signals >> static_cast<unsigned>(number - 1) & 1U) != 0;
}

/// The NAME=VALUE entry that a job puts in its scripts' environment, so that they can be found.
std::string mark_of_job(int pid, std::uint64_t started);
/// Kills whatever the scripts of a dead job have left running on this host. With `just_died`, its
/// id cannot have been reused, so everything in its session goes too, marked or not.
void kill_orphans(int pid, std::uint64_t started, bool just_died);
/// For a subreaper: kills and reaps its other children, and then those that this makes its children.
void kill_children_but(const std::set<int>& spared);

}  // namespace stint::job
