#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>

#include "stint/base/error.hpp"
#include "stint/base/text.hpp"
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

/// glob(3) has no `**`, and would take the brackets in the workflow's own path for a pattern.
class Globber {
 public:
  Globber(const std::string& folder, std::string_view pattern)
      : folder_(folder), parts_(split(pattern, '/')) {
    visit(pattern.starts_with('/') ? "/" : "", pattern.starts_with('/') ? 1 : 0);
  }

  std::vector<std::string> matches;

 private:
  void visit(const std::string& path, std::size_t next) {
    const std::string full = join_path(folder_, path);
    if (next == parts_.size()) {
      if (!path.empty() && stamp_of(full)) matches.push_back(path);
      return;
    }
    const std::string part(parts_[next]);
    if (part.find_first_of("*?[\\") == std::string::npos) return visit(join_path(path, part), next + 1);
    if (part == "**") visit(path, next + 1);
    for (const std::string& name : readable_names(full)) {
      if (::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
      const bool descends = part == "**" && is_real_folder(join_path(full, name));
      if (descends || part != "**" || next + 1 == parts_.size())
        visit(join_path(path, name), descends ? next : next + 1);
    }
  }

  static std::vector<std::string> readable_names(const std::string& folder) {
    try {
      return list_folder(folder);
    } catch (const SystemError& error) {
      if (error.code() == EACCES && name_of(folder) == "lost+found") return {};
      throw;
    }
  }

  const std::string& folder_;
  std::vector<std::string_view> parts_;
};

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

std::vector<std::string> Disk::glob(const std::string& folder, const std::string& pattern) {
  std::vector<std::string> matches = Globber(folder, pattern).matches;
  std::sort(matches.begin(), matches.end());
  matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
  return matches;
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
