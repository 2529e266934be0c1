#pragma once

#include "process_tree.hpp"
#include "slot.hpp"

// The processes that a script leaves behind.
namespace stint::job {

/// bash does not wait for a process substitution such as `> >(gzip >out)`. Unlike most commands in the
/// background, it has a pipe for its input. Such readers get a moment, and until `deadline` if they have an
/// output open. Returns the names of those that still have.
std::string let_readers_finish(Slot& slot, ProcessTree& tree,
                               const std::vector<protocol::OutputSpec>& outputs, Instant deadline);
/// The names of the processes in the background that are at work on an output: they hold it open, or their
/// command names it. They get a moment to end, since the script may just have told them to.
std::string find_workers(Slot& slot, ProcessTree& tree, const protocol::TaskSpec& task);
void end_all(Slot& slot, ProcessTree& tree);

}  // namespace stint::job
