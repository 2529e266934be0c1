#pragma once

#include <optional>
#include <string>

#include "stint/protocol/executor.hpp"
#include "stint/slurm/commands.hpp"

// What a command's exit status and messages mean.
namespace stint::slurm {

struct SbatchVerdict {
  protocol::Reply reply;
  bool array_too_large = false;
  /// It is ambiguous only because its error is one that we do not know.
  bool is_unknown_error = false;
};

inline bool was_killed(const CommandResult& result) { return result.status > 128 && result.status != 255; }

SbatchVerdict judge_sbatch(const CommandResult& result, const protocol::Submission& submission,
                           bool use_mem_per_cpu);
/// Why the output of a command that lists things cannot be trusted to be whole. Nothing if it can.
std::optional<std::string> listing_failure(const CommandResult& result);
std::optional<std::string> squeue_failure(CommandResult result);
/// Whether a listing failed because the site keeps it private, or has no such command or cluster.
bool is_refused_for_good(const CommandResult& result);
/// Why scancel may have missed some jobs. Nothing if all are cancelled or had ended already.
std::optional<std::string> scancel_failure(const CommandResult& result);
bool says_accounting_is_off(const CommandResult& result);
bool log_blames_memory(std::string_view log_tail);

}  // namespace stint::slurm
