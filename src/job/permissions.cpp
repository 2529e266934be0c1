#include "permissions.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "stint/base/files.hpp"

namespace stint::job {

std::optional<unsigned> mode_of(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? std::optional<unsigned>(status.st_mode) : std::nullopt;
}

unsigned withheld_by(unsigned mode) {
  const unsigned group = (mode & S_IRWXG) == 0 ? S_IRWXG : 0;
  return group | ((mode & S_IRWXO) == 0 ? S_IRWXO : 0);
}

void keep_as_private(const std::string& path, const std::string& earlier, unsigned earlier_mode) {
  struct stat now {};
  struct stat before {};
  // Skip symbolic and hard links, since the file behind them may not be the task's.
  if (::lstat(path.c_str(), &now) != 0 || S_ISLNK(now.st_mode) || (!S_ISDIR(now.st_mode) && now.st_nlink > 1))
    return;
  const bool has_earlier = !earlier.empty() && ::stat(earlier.c_str(), &before) == 0;
  constexpr unsigned reading_and_writing = S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH;
  unsigned withheld = withheld_by(earlier_mode) | (~earlier_mode & reading_and_writing);
  // The old one may have been open to a smaller group.
  if (has_earlier && before.st_gid != now.st_gid &&
      ::chown(path.c_str(), static_cast<uid_t>(-1), before.st_gid) != 0 && (earlier_mode & S_IROTH) == 0)
    withheld |= S_IRWXG;
  // Some filesystems have no modes to set, and a file that is another user's is not ours to close.
  if ((now.st_mode & withheld) != 0 && ::chmod(path.c_str(), now.st_mode & ~withheld & ALLPERMS) != 0 &&
      errno != EPERM && errno != ENOTSUP)
    throw_system_error("set the permissions of", path);
  if (!has_earlier || !S_ISDIR(now.st_mode) || !S_ISDIR(before.st_mode)) return;
  for (const std::string& name : list_folder(path)) {
    const std::string namesake = join_path(earlier, name);
    if (const auto mode = mode_of(namesake)) keep_as_private(join_path(path, name), namesake, *mode);
  }
}

}  // namespace stint::job
