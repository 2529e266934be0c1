#pragma once

#include <optional>
#include <string_view>

namespace stint {

enum class TaskState : unsigned char { waiting, queued, running, done, failed, skipped, cancelled };

/// How an attempt ended.
enum class Outcome : unsigned char {
  ok,
  error,
  out_of_memory,
  timeout,
  node_failure,
  preempted,
  cancelled,
  rejected,
  lost,
  evicted,
};

// These names are in the database and in `--json`.
std::string_view name_of(TaskState state);
std::string_view name_of(Outcome outcome);
std::optional<TaskState> parse_task_state(std::string_view name);
std::optional<Outcome> parse_outcome(std::string_view name);

}  // namespace stint
