#include "task_files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output_files.hpp"
#include "stint/base/error.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::job {
namespace {

using protocol::InputSpec;
using protocol::OutputSpec;

bool is_current(const FileStamp& seen, const std::optional<FileStamp>& expected) {
  if (!expected || seen.modified_ns > expected->modified_ns) return true;
  // Hosts may disagree on the size of a folder.
  return seen.modified_ns == expected->modified_ns && (seen.is_folder || seen.size == expected->size);
}

}  // namespace

TaskFiles::TaskFiles(Slot& slot, const protocol::TaskSpec& task)
    : slot_(slot), task_(task), result_path_(task.result_path.empty() ? "" : locate(task.result_path)) {
  result_is_own_ = !result_path_.empty() &&
                   std::none_of(task.outputs.begin(), task.outputs.end(), [&](const OutputSpec& output) {
                     return normal_path(locate(output.path)) == normal_path(result_path_);
                   });
}

std::string TaskFiles::locate(std::string_view path) const {
  return job::locate(slot_.settings().folder, path);
}

void TaskFiles::await_inputs() {
  // Every input was made before the task was sent, so they share one wait.
  const Instant deadline = slot_.began() + slot_.settings().file_wait;
  for (const InputSpec& input : task_.inputs) {
    const std::string path = locate(input.path);
    std::optional<FileStamp> seen;
    slot_.await(deadline, [&] {
      seen = fresh_stamp_of(path);
      if (seen && !is_current(*seen, input.stamp)) protocol::revalidate_file(path);
      return seen && is_current(*seen, input.stamp);
    });
    if (slot_.must_stop()) return;
    if (!seen && input.required) throw Error(fmt::format("cannot find its input `{}`", input.path));
  }
}

void TaskFiles::prepare_result() const {
  if (!result_is_own_) return;
  if (!task_.keep_outputs) remove_tree(result_path_);
  // It is mostly empty, so a clean-up may take it.
  const auto seen_at = std::exchange(slot_.saw_results_at, std::nullopt);
  if (seen_at && steady_now() < *seen_at + Slot::quick_task) return;
  if (const std::string folder(parent_of(result_path_)); !try_stamp_of(folder)) make_folders(folder);
}

std::optional<std::string> TaskFiles::read_result(bool is_spread) {
  if (result_path_.empty()) return std::nullopt;
  // Another host may have written it. Where that is likely, no option of the mount may hide it.
  const bool has_folder = protocol::revalidate_folder(std::string(parent_of(result_path_)));
  slot_.saw_results_at = has_folder && result_is_own_ ? std::optional(steady_now()) : std::nullopt;
  const auto stamp = is_spread ? fresh_stamp_of(result_path_) : stamp_of(result_path_);
  has_no_result_ = !stamp;
  if (!stamp) return std::nullopt;
  if (stamp->size > static_cast<std::int64_t>(protocol::largest_result)) {
    throw Error(fmt::format("wrote a result of {}, and the limit is {}: make it an output instead",
                            format_size(static_cast<double>(stamp->size)),
                            format_size(static_cast<double>(protocol::largest_result))));
  }
  return read_file(result_path_, protocol::largest_result);
}

void TaskFiles::remove_own_result() const {
  if (result_is_own_ && !has_no_result_) try_remove_tree(result_path_);
}

}  // namespace stint::job
