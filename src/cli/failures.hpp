#pragma once

#include "stint/store/archive.hpp"

namespace stint::cli {

/// Where an attempt's own output begins and ends in its job's log.
std::pair<std::int64_t, std::int64_t> log_range(const protocol::Layout& layout,
                                                const controller::Attempt& attempt);
/// The last `limit` bytes that an attempt wrote.
std::string read_log(const protocol::Layout& layout, const controller::Attempt& attempt, std::size_t limit);
/// Its last lines, made safe for a terminal.
std::string end_of_log(const protocol::Layout& layout, const controller::Attempt& attempt, std::size_t lines);
/// The attempt that made a task fail, or null if it failed without one.
const controller::Attempt* fatal_attempt(const store::TaskRecord& task);

/// A key that is equal for failures that differ only in their numbers and in the labels of their tasks.
std::string likeness_of(std::string_view task, std::string_view cause);

/// Failed or cancelled tasks with one cause.
struct FailureGroup {
  store::TaskRecord first;
  std::vector<std::string> others;  ///< A few of them.
  std::size_t count = 0;
  std::string log;  ///< The end of the first task's log.
};
std::vector<FailureGroup> group_failures(store::Archive& archive, const protocol::Layout& layout);
std::string describe(const std::vector<FailureGroup>& groups, const protocol::Layout& layout);

}  // namespace stint::cli
