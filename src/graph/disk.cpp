#include <sys/stat.h>

#include <algorithm>

#include "folder_listings.hpp"
#include "overlap.hpp"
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
    } else if (const auto stamp = fresh_stamp_of(path); stamp && !stamp->is_folder) {
      files.emplace_back(std::move(path), *stamp);
    }
  }
}

template <class Look>
auto for_task(Look look) {
  try {
    return look();
  } catch (const SystemError& error) {
    throw FileTrouble(error);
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

Disk::Disk(Access access) : access_(access), listings_(std::make_unique<FolderListings>()) {}
Disk::~Disk() = default;

void Disk::refresh() { listings_->refresh(); }
bool Disk::is_slow() const { return seconds_per_look_.load(std::memory_order_relaxed) > slow_call.count(); }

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

std::optional<Stamp> Disk::take_marks(const std::string& path, StampAs role) {
  constexpr double weight = 1.0 / 32;
  const Instant began = steady_now();
  auto marks = for_task([&] { return stint::take_marks(path, role); });
  const double average = seconds_per_look_.load(std::memory_order_relaxed);
  seconds_per_look_.store(average + weight * (Duration(steady_now() - began).count() - average),
                          std::memory_order_relaxed);
  return marks;
}

Digest Disk::read_content(const std::string& path, const Stamp::Entry& entry) {
  return for_task([&] { return stint::read_content(path, entry); });
}

std::vector<std::string> Disk::list(const std::string& folder) {
  return for_task([&] { return listings_->of(folder, steady_now())->names(); });
}

void Disk::write(const std::string& path, std::string_view bytes) {
  if (access_ == Access::read_only) return;
  make_folders(std::string(parent_of(path)));
  publish_file(path, bytes, Durability::synced);
}

std::string Disk::set_aside(const std::string& path, Aside why) {
  refresh();
  return access_ == Access::writable ? stint::set_aside(path, why) : path;
}

void Disk::remove(const std::string& path) {
  refresh();
  if (access_ == Access::writable) remove_tree(path);
}

}  // namespace stint::graph
