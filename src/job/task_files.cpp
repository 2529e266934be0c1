#include "task_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "output_files.hpp"
#include "stint/base/error.hpp"
#include "stint/base/text.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::job {
namespace {

using protocol::InputSpec;
using protocol::OutputSpec;

constexpr Duration file_poll{0.1};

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

template <class Condition>
bool TaskFiles::await(Instant deadline, Condition holds) {
  while (!holds()) {
    if (slot_.must_stop() || steady_now() >= deadline) return false;
    slot_.wait(std::max(file_poll, (steady_now() - slot_.began()) / 10));
  }
  return true;
}

void TaskFiles::await_inputs() {
  // Every input was made before the task was sent, so they share one wait.
  const Instant deadline = slot_.began() + slot_.settings().file_wait;
  for (const InputSpec& input : task_.inputs) {
    const std::string path = locate(input.path);
    std::optional<FileStamp> seen;
    await(deadline, [&] {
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
  make_folders(std::string(parent_of(result_path_)));
}

void TaskFiles::require_outputs(bool made_elsewhere) {
  const Instant deadline = steady_now() + (made_elsewhere ? slot_.settings().file_wait : Duration(0));
  for (const OutputSpec& output : task_.outputs) {
    if (!await(deadline, [&] { return fresh_stamp_of(locate(output.path)).has_value(); })) {
      const auto target =
          protocol::is_gone(locate(output.path)) ? std::nullopt : protocol::read_link(locate(output.path));
      if (!target) throw Error(fmt::format("did not make its output `{}`", output.path));
      throw Error(
          fmt::format("made its output `{}` a broken link to `{}`; a relative link starts from its own "
                      "folder, so use `ln -sr`",
                      output.path, printable(*target)));
    }
  }
}

void TaskFiles::sync_outputs() const {
  for (const OutputSpec& output : task_.outputs) {
    const Descriptor file(::open(locate(output.path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    // A network filesystem may tell of a failed write only now. Other errors mean that it cannot sync.
    if (file && ::fsync(file.get()) != 0 && (errno == EIO || errno == ENOSPC || errno == EDQUOT)) {
      throw_system_error("write", output.path);
    }
  }
}

std::optional<std::string> TaskFiles::read_result() const {
  if (result_path_.empty()) return std::nullopt;
  const auto stamp = fresh_stamp_of(result_path_);  // A rank on another node may have written it.
  if (!stamp) return std::nullopt;
  if (stamp->size > static_cast<std::int64_t>(protocol::largest_result)) {
    throw Error(fmt::format("wrote a result of {}, and the limit is {}: make it an output instead",
                            format_size(static_cast<double>(stamp->size)),
                            format_size(static_cast<double>(protocol::largest_result))));
  }
  return read_file(result_path_, protocol::largest_result);
}

void TaskFiles::remove_own_result() const {
  if (result_is_own_) try_remove_tree(result_path_);
}

}  // namespace stint::job
