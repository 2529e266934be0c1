#include "stint/base/outcome.hpp"

#include <algorithm>
#include <array>

namespace stint {
namespace {

constexpr std::array<std::string_view, 7> state_names{"waiting", "queued",  "running",  "done",
                                                      "failed",  "skipped", "cancelled"};
constexpr std::array<std::string_view, 10> outcome_names{
    "ok",        "error",     "out_of_memory", "timeout", "node_failure",
    "preempted", "cancelled", "rejected",      "lost",    "evicted"};

template <class Enum, class Names>
std::optional<Enum> parse(const Names& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view name_of(TaskState state) { return state_names.at(static_cast<std::size_t>(state)); }
std::string_view name_of(Outcome outcome) { return outcome_names.at(static_cast<std::size_t>(outcome)); }
std::optional<TaskState> parse_task_state(std::string_view name) {
  return parse<TaskState>(state_names, name);
}
std::optional<Outcome> parse_outcome(std::string_view name) { return parse<Outcome>(outcome_names, name); }

}  // namespace stint
