#pragma once

#include <optional>

#include "slot.hpp"
#include "stint/job/process.hpp"

namespace stint::job {

struct ScriptEnd {
  int exit_status = 0;  ///< 128+N for signal N.
  int signal = 0;       ///< That killed the script itself, or zero.
  bool timed_out = false;
  bool passed_its_share = false;  ///< Of memory.
  bool used_srun = false;
  bool step_lacked_memory = false;  ///< It failed, and Slurm had killed one of its srun steps for memory.
  bool gpu_lacked_memory = false;   ///< It failed, and said so.
  bool heard_notice = false;        ///< Of the time limit.
  std::string unfinished;           ///< The names of processes that had to be stopped at work on an output.
  protocol::Measurement measurement;
};

/// Runs a script until it ends, passes its limit or the slot must stop. Leaves no process behind.
ScriptEnd run_script(Slot& slot, const Command& command, const protocol::TaskSpec& task);

}  // namespace stint::job
