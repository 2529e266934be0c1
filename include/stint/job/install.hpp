#pragma once

#include <string>

#include "stint/protocol/layout.hpp"

namespace stint::job {

/// Submit as `sbatch ... BATCH_SCRIPT BINARY STATE_ROOT TOKEN`.
struct Program {
  std::string binary;
  std::string batch_script;
};

/// Where the running program belongs in the state folder, so that nodes see it and no upgrade replaces it.
/// The names hold digests, so jobs of another release keep their own files.
Program program_in(const protocol::Layout& layout);
/// Copies it there, unless it is there already.
void install(const Program& program);

}  // namespace stint::job
