#pragma once

#include "engine.hpp"

namespace stint::graph {

/// Takes out the matches that a fresh run would not find at this point: the outputs of tasks that have left
/// the workflow, were skipped, or come later. Throws for an output of a task that has no order with `user`.
void drop_unawaited_outputs(Engine& engine, TaskIndex user, std::vector<std::string>& matches, Span span);

}  // namespace stint::graph
