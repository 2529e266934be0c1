#pragma once

#include "stint/graph/graph.hpp"

// Hints for what people type where a task is wanted. Each is empty if it does not apply.
namespace stint::graph {

std::string hint_for_wildcard(std::string_view typed);
/// Names the task that makes this file. It may cost as much as a plan.
std::string hint_for_file(const workflow::Workflow& workflow, History& history,
                          const protocol::Layout& layout, std::string_view typed);

}  // namespace stint::graph
