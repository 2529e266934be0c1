#include "folder_listings.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>

#include "overlap.hpp"
#include "stint/base/files.hpp"

namespace stint::graph {
namespace {

/// The listings are dropped, and collected anew, once this many names have been listed.
constexpr std::size_t most_names = 2'000'000;
/// Listing a smaller folder costs no more than checking it.
constexpr std::size_t fewest_names_worth_checking = 256;

bool ends_before(std::string_view a, std::string_view b) {
  return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend());
}

bool can_descend_into(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) == 0) return S_ISDIR(status.st_mode);
  if (errno != ENOENT && errno != ENOTDIR) throw StampError(path, errno);
  return false;
}

/// Opening the folder makes NFS ask the server, as it does before a listing. A FUSE mount of an object store
/// does not keep the times of folders, so there the result is 0.
Digest marks_of(const std::string& folder) {
  const Descriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat status {};
  struct statfs filesystem {};
  if (!opened || ::fstat(opened.get(), &status) != 0 || ::fstatfs(opened.get(), &filesystem) != 0 ||
      filesystem.f_type == FUSE_SUPER_MAGIC)
    return 0;
  Hasher marks;
  for (const auto mark :
       {status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec})
    marks.add(static_cast<std::uint64_t>(mark));
  return marks.add(status.st_dev).add(status.st_ino).digest();
}

}  // namespace

Listing::Listing(std::string folder, std::vector<std::string> names)
    : folder_(std::move(folder)), names_(std::move(names)) {
  std::sort(names_.begin(), names_.end());
}

std::vector<const std::string*> Listing::candidates(std::string_view start, std::string_view end) {
  const auto first = std::lower_bound(names_.begin(), names_.end(), start);
  const auto last = std::partition_point(first, names_.end(),
                                         [&](const std::string& name) { return name.starts_with(start); });
  std::vector<const std::string*> found;
  if (!end.empty() && static_cast<std::size_t>(last - first) >= fewest_names_worth_checking) {
    if (by_end_.empty()) {
      for (const std::string& name : names_) by_end_.push_back(&name);
      std::sort(by_end_.begin(), by_end_.end(),
                [](const auto* a, const auto* b) { return ends_before(*a, *b); });
    }
    const auto from = std::partition_point(by_end_.begin(), by_end_.end(),
                                           [&](const auto* name) { return ends_before(*name, end); });
    const auto to =
        std::partition_point(from, by_end_.end(), [&](const auto* name) { return name->ends_with(end); });
    if (to - from < last - first) {
      found.assign(from, to);
      std::sort(found.begin(), found.end());
      return found;
    }
  }
  for (auto name = first; name != last; ++name) found.push_back(&*name);
  return found;
}

const std::vector<std::string>& Listing::subfolders() {
  if (subfolders_) return *subfolders_;
  std::vector<char> is_folder(names_.size());
  overlap(names_.size(), [&](std::size_t i) {
    is_folder[i] = !names_[i].starts_with('.') && can_descend_into(join_path(folder_, names_[i])) ? 1 : 0;
  });
  subfolders_.emplace();
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (is_folder[i] != 0) subfolders_->push_back(names_[i]);
  }
  return *subfolders_;
}

std::shared_ptr<Listing> FolderListings::of(const std::string& folder, Instant now) {
  if (names_listed_ > most_names) {
    known_.clear();
    names_listed_ = 0;
  }
  Known& known = known_[folder];
  if (known.generation == generation_) return known.listing;
  const bool is_large = known.listing && known.listing->names().size() >= fewest_names_worth_checking;
  const Digest marks = is_large ? marks_of(folder) : 0;
  const bool is_same = marks != 0 && marks == known.marks;
  if (!is_same || !known.is_settled) {
    std::vector<std::string> names = list_folder(folder);
    // A folder costs about as much memory as a few names.
    constexpr std::size_t names_per_folder = 8;
    names_listed_ += names.size() + names_per_folder;
    if (known.listing) names_listed_ -= known.listing->names().size() + names_per_folder;
    known.listing = std::make_shared<Listing>(folder, std::move(names));
    known.marks = marks;
    if (!is_same) known.marks_first_seen = now;
    known.is_settled = is_same && now - known.marks_first_seen > longest_tick;
  }
  known.generation = generation_;
  return known.listing;
}

}  // namespace stint::graph
