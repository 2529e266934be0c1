#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace stint::slurm {

enum class CommandId : std::uint64_t {};

struct CommandResult {
  /// The status of a command that could not be started, as in a shell. `err` says why.
  static constexpr int not_started = 127;

  CommandId id{};
  int status = 0;  ///< 128+N for signal N.
  std::string out;
  std::string err;
};

/// Runs Slurm's client programs. No method blocks, and time-outs are the caller's business.
class Commands {
 public:
  virtual ~Commands() = default;

  /// `argv[0]` is looked up on PATH.
  virtual CommandId start(const std::vector<std::string>& argv) = 0;
  /// The commands that have ended since the last call.
  virtual std::vector<CommandResult> collect() = 0;
  /// Stops a command that has not been collected. It gives no result.
  virtual void kill(CommandId id) = 0;
};

/// Real child processes, each in a process group of its own, without the variables that would change
/// what Slurm's programs do or print. It installs no signal handler and reaps only its own children.
/// Commands that still run when it is destroyed are killed.
std::unique_ptr<Commands> make_commands();

}  // namespace stint::slurm
