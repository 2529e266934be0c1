#include <sys/stat.h>

#include <algorithm>

#include "stint/graph/ports.hpp"

namespace stint::graph {
namespace {

/// Links to folders are not entered, since they can form circles.
bool is_real_folder(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

void walk_into(const std::string& folder, std::vector<std::pair<std::string, FileStamp>>& files) {
  for (const std::string& name : list_folder(folder)) {
    std::string path = join_path(folder, name);
    if (is_real_folder(path)) {
      if (name != ".stint") walk_into(path, files);
    } else if (const auto stamp = stamp_of(path); stamp && !stamp->is_folder) {
      files.emplace_back(std::move(path), *stamp);
    }
  }
}

}  // namespace

std::optional<std::int64_t> Files::total_size(const std::string& path) {
  const auto found = stamp(path);
  if (!found) return std::nullopt;
  if (!found->is_folder) return found->size;
  std::int64_t total = 0;
  for (const auto& file : walk(path)) total += file.second.size;
  return total;
}

std::optional<FileStamp> Disk::stamp(const std::string& path) { return fresh_stamp_of(path); }

std::optional<std::string> Disk::read(const std::string& path, std::size_t limit) {
  auto bytes = read_file(path, limit);
  return bytes || !fresh_stamp_of(path) ? bytes : read_file(path, limit);
}

std::vector<std::pair<std::string, FileStamp>> Disk::walk(const std::string& folder) {
  std::vector<std::pair<std::string, FileStamp>> files;
  walk_into(folder, files);
  std::sort(files.begin(), files.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  return files;
}

void Disk::write(const std::string& path, std::string_view bytes) {
  if (access_ == Access::read_only) return;
  make_folders(std::string(parent_of(path)));
  publish_file(path, bytes, Durability::synced);
}

void Disk::remove(const std::string& path) {
  if (access_ == Access::writable) remove_tree(path);
}

}  // namespace stint::graph
