#include "stint/base/fresh_stat.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "stint/base/files.hpp"
#include "stint/base/host.hpp"
#include "stint/base/units.hpp"

namespace stint {
namespace {

/// Has the kernel renew its cached attributes. If this fails, the stat that follows reports why.
void revalidate(const std::string& path, [[maybe_unused]] Links links) {
#ifdef AT_STATX_FORCE_SYNC
  struct statx ignored {};
  ::statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC | (links == Links::kept ? AT_SYMLINK_NOFOLLOW : 0),
          STATX_BASIC_STATS, &ignored);
#else
  // The conda package is built for glibc 2.17, which has no statx. An open costs the server more.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
#endif
}

class NfsCache {
 public:
  bool holds(const std::string& path, const struct stat& status) {
    if (major(status.st_dev) != 0) return false;  // A local disk.
    const std::scoped_lock lock(mutex_);
    if (const auto known = is_nfs_.find(status.st_dev); known != is_nfs_.end()) return known->second;
    // statfs follows links, which may lead to another filesystem.
    const std::string place = S_ISLNK(status.st_mode) ? std::string(parent_of(path)) : path;
    struct statfs filesystem {};
    if (::statfs(place.c_str(), &filesystem) != 0) return true;
    return is_nfs_[status.st_dev] = filesystem.f_type == NFS_SUPER_MAGIC;
  }

  /// NFS caches which file a name leads to, until it sees that the folder has changed.
  void revalidate_folders_above(const std::string& path) {
    const std::string folder(parent_of(path));
    if (folder == path || is_recent(folder)) return;
    revalidate_folders_above(folder);
    revalidate(folder, Links::followed);
    const std::scoped_lock lock(mutex_);
    recent_.insert(folder);
  }

 private:
  bool is_recent(const std::string& folder) {
    constexpr Duration lifetime{1};
    const std::scoped_lock lock(mutex_);
    if (const Instant now = steady_now(); now - recent_since_ > lifetime) {
      recent_.clear();
      recent_since_ = now;
    }
    return recent_.contains(folder);
  }

  std::mutex mutex_;
  std::map<dev_t, bool> is_nfs_;
  std::set<std::string> recent_;
  Instant recent_since_;
};

}  // namespace

int fresh_stat(const std::string& path, struct stat& status, Links links) {
  static NfsCache cache;
  const auto look = [&] { return (links == Links::followed ? ::stat : ::lstat)(path.c_str(), &status); };
  if (look() != 0) return -1;
  const bool has_content = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode);
  if (!has_content || !cache.holds(path, status)) return 0;
  cache.revalidate_folders_above(path);
  revalidate(path, links);
  return look();
}

}  // namespace stint
