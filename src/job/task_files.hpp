#pragma once

#include <optional>
#include <string>
#include <vector>

#include "slot.hpp"

namespace stint::job {

/// Waits for one attempt's inputs to show, and keeps its result. Failures are thrown as Error, whose message
/// is the task's cause.
class TaskFiles {
 public:
  TaskFiles(Slot& slot, const protocol::TaskSpec& task);

  /// Absolute. Empty if the task has none.
  const std::string& result_path() const { return result_path_; }

  /// Returns early if the slot must stop.
  void await_inputs();
  /// Removes the result of an earlier attempt, unless this one resumes from it.
  void prepare_result() const;
  /// A task `is_spread` if it has ranks on other nodes.
  std::optional<std::string> read_result(bool is_spread);
  void remove_own_result() const;

 private:
  std::string locate(std::string_view path) const;

  Slot& slot_;
  const protocol::TaskSpec& task_;
  std::string result_path_;
  bool result_is_own_;
  bool has_no_result_ = false;  ///< The script has ended without one.
};

}  // namespace stint::job
