#include "file_sizes.hpp"

#include "project_paths.hpp"
#include "source_stamps.hpp"

namespace stint::graph {

std::optional<std::int64_t> FileSizes::measure(const std::string& path) {
  const auto walk = [&] { return files_.total_size(project_.absolute(path)); };
  // A folder that many tasks declare is walked once in a run. Only a request may rest on that, since the
  // folder's marks leave out the outputs in it.
  const Digest marks = requester_ == nobody ? 0 : sources_.marks_of_known_folder(project_.key_of(path));
  if (marks == 0) return walk();
  const Digest key = Hasher().add(path).add(marks).digest();
  const auto known = input_folders_.find(key);
  return known != input_folders_.end() ? known->second : input_folders_[key] = walk();
}

std::optional<std::int64_t> FileSizes::of(const std::string& path) {
  if (requester_ == nobody) return measure(path);
  if (const auto known = requested_.find({requester_, path}); known != requested_.end()) return known->second;
  const auto size = measure(path);
  if (size) requested_[{requester_, path}] = *size;
  return size;
}

void FileSizes::for_request(TaskIndex task, const std::function<void()>& work_out) {
  requester_ = task;
  try {
    work_out();
  } catch (...) {
    requester_ = nobody;
    throw;
  }
  requester_ = nobody;
}

bool FileSizes::confirm_request(TaskIndex task) {
  const auto first = requested_.lower_bound({task, ""});
  const auto last = requested_.lower_bound({task + 1, ""});
  bool is_current = true;
  try {
    for_request(task, [&] {
      for (auto kept = first; kept != last && is_current; ++kept)
        is_current = measure(kept->first.second) == kept->second;
    });
  } catch (const SystemError&) {
    is_current = false;  // Working out the request again reports it.
  }
  requested_.erase(first, last);
  return is_current || !sent_back_.insert(task).second;
}

}  // namespace stint::graph
