#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "tasks.hpp"

namespace stint::graph {

class ProjectPaths;
class SourceStamps;

/// Measures paths for `size()`. The controller may work out a waiting task's request many times, so the sizes
/// behind a request are kept until the task is submitted.
class FileSizes {
 public:
  FileSizes(Files& files, const ProjectPaths& project, SourceStamps& sources)
      : files_(files), project_(project), sources_(sources) {}

  /// Nothing if there is no such path. Throws SystemError.
  std::optional<std::int64_t> of(const std::string& path);

  /// Calls `work_out`, in which `of` gives the same answers as in earlier calls for this task.
  void for_request(TaskIndex task, const std::function<void()>& work_out);
  /// Forgets those answers. False if one is out of date, so that the request must be worked out again. That
  /// is so at most once for a task, or a file that keeps growing would hold it back for ever.
  bool confirm_request(TaskIndex task);

 private:
  std::optional<std::int64_t> measure(const std::string& path);

  Files& files_;
  const ProjectPaths& project_;
  SourceStamps& sources_;
  TaskIndex requester_ = nobody;
  std::map<std::pair<TaskIndex, std::string>, std::int64_t> requested_;
  std::unordered_set<TaskIndex> sent_back_;
  /// The sizes of folders in `inputs`, by their paths and marks.
  std::unordered_map<Digest, std::optional<std::int64_t>> input_folders_;
};

}  // namespace stint::graph
