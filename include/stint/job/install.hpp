#pragma once

#include <string>

#include "stint/protocol/layout.hpp"

namespace stint::job {

/// Submit as `sbatch ... BATCH_SCRIPT BINARY STATE_ROOT TOKEN`.
struct Program {
  std::string binary;
  std::string batch_script;
};

/// Copies the running program into the state folder, where nodes see it and no upgrade replaces it.
Program install(const protocol::Layout& layout);

}  // namespace stint::job
