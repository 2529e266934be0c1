#include "output_waiter.hpp"

namespace stint::controller {

void OutputWaiter::drop_visible(std::vector<protocol::MadeFile>& files) const {
  std::erase_if(files, [&](const protocol::MadeFile& file) {
    std::optional<FileStamp> stamp;
    try {
      stamp = ports_.files.stamp(join_path(workflow_.folder, file.path));
    } catch (const StampError&) {
      // If the trouble lasts, it fails the tasks that need the file.
    }
    return stamp && (stamp->is_folder || *stamp == file.stamp || stamp->modified_ns > file.stamp.modified_ns);
  });
}

bool OutputWaiter::admit(Success& success, Instant now) {
  drop_visible(success.outputs.files);
  if (success.outputs.files.empty()) return true;
  ports_.journal.put_unseen(success.outputs);
  awaited_.push_back({success, now + workflow_.settings.file_wait});
  return false;
}

void OutputWaiter::adopt(UnseenOutputs outputs, Instant now) {
  awaited_.push_back({{std::move(outputs)}, now + workflow_.settings.file_wait});
}

std::vector<OutputWaiter::Success> OutputWaiter::take_arrived(Instant now) {
  constexpr Duration look_interval{0.25};
  std::vector<Success> arrived;
  if (awaited_.empty() || (now - looked_at_ < look_interval && now >= looked_at_)) return arrived;
  looked_at_ = now;
  for (Awaited& awaited : awaited_) {
    UnseenOutputs& outputs = awaited.success.outputs;
    drop_visible(outputs.files);
    if (!outputs.files.empty() && now < awaited.deadline) continue;
    if (!outputs.files.empty()) awaited.success.unseen = outputs.files.front().path;
    outputs.files.clear();
    ports_.journal.put_unseen(outputs);
    arrived.push_back(awaited.success);
  }
  std::erase_if(awaited_, [](const Awaited& awaited) { return awaited.success.outputs.files.empty(); });
  return arrived;
}

}  // namespace stint::controller
