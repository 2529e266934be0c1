#include "audience.hpp"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "stint/base/files.hpp"

namespace stint::cache {
namespace {

/// What a file lets people do, each in three bits.
struct Rights {
  std::map<gid_t, unsigned> groups;
  unsigned others = 0;
  unsigned least_of_users = S_IRWXO;  ///< Of those that an ACL names, who may be in any group.
};

Rights rights_of(const std::string& path, const struct stat& status) {
  const unsigned group_bits = (status.st_mode >> 3U) & S_IRWXO;
  Rights rights{{{status.st_gid, group_bits}}, status.st_mode & S_IRWXO};
  struct {
    posix_acl_xattr_header header;
    std::array<posix_acl_xattr_entry, 256> entries;
  } acl;
  const ssize_t size = ::getxattr(path.c_str(), "system.posix_acl_access", &acl, sizeof acl);
  if (size < 0) return errno == ERANGE ? Rights() : rights;
  // With an ACL, the group's bits are only the most that any entry gives.
  for (std::size_t i = 0;
       sizeof acl.header + (i + 1) * sizeof acl.entries[0] <= static_cast<std::size_t>(size); ++i) {
    const posix_acl_xattr_entry& entry = acl.entries.at(i);
    const unsigned given = le16toh(entry.e_perm) & group_bits;
    if (le16toh(entry.e_tag) == ACL_USER) rights.least_of_users &= given;
    if (le16toh(entry.e_tag) == ACL_GROUP_OBJ) rights.groups[status.st_gid] = given;
    if (le16toh(entry.e_tag) == ACL_GROUP) rights.groups[le32toh(entry.e_id)] = given;
  }
  return rights;
}

}  // namespace

void Audience::narrow(const std::string& path, const struct stat& status, unsigned needed) {
  const Rights rights = rights_of(path, status);
  unsigned least = rights.others & rights.least_of_users;
  for (const auto& group : rights.groups) least &= group.second;
  has_everybody_ &= (least & needed) == needed;
  for (auto& [group, can_read] : groups_) {
    const auto own = rights.groups.find(group);
    can_read &=
        ((own == rights.groups.end() ? least : own->second & rights.least_of_users) & needed) == needed;
  }
}

void Audience::add(const std::string& path, const struct stat& status) {
  narrow(path, status, S_ISDIR(status.st_mode) ? S_IROTH | S_IXOTH : S_IROTH);
}

void Audience::add_way_to(const std::string& path) {
  std::error_code failure;
  std::string folder = std::filesystem::canonical(parent_of(path), failure);
  if (failure) throw SystemError("look at", parent_of(path), failure.value());
  for (; folder != "/"; folder = std::string(parent_of(folder))) {
    struct stat status {};
    if (::stat(folder.c_str(), &status) != 0) throw_system_error("look at", folder);
    narrow(folder, status, S_IXOTH);
  }
}

}  // namespace stint::cache
