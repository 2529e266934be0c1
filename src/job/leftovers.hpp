#pragma once

#include "process_tree.hpp"
#include "shift.hpp"

// The processes that a script leaves behind.
namespace stint::job {

/// bash does not wait for a process substitution such as `> >(gzip >out)`. Unlike most commands in the
/// background, it has a pipe for its input. Such readers get a moment, and until `deadline` if they have an
/// output open. Returns the names of those that still have.
std::string let_readers_finish(Shift& shift, ProcessTree& tree,
                               const std::vector<protocol::OutputSpec>& outputs, Instant deadline);
/// Says in the log what is about to be stopped.
void name_leftovers(Shift& shift, ProcessTree& tree);
void end_all(Shift& shift, ProcessTree& tree);

}  // namespace stint::job
