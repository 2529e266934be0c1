#include "stint/runner/state_access.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "stint/base/files.hpp"

namespace stint::runner {
namespace {

using Status = struct stat;

// Each of these is a permission of both the group and the others.
constexpr mode_t reading = S_IRGRP | S_IROTH;
constexpr mode_t writing = S_IWGRP | S_IWOTH;
constexpr mode_t entering = S_IXGRP | S_IXOTH;

Status status_of(const std::string& path) {
  Status status{};
  if (::stat(path.c_str(), &status) != 0) throw StampError(path, errno);
  return status;
}

std::string real_path(const std::string& path) {
  std::error_code error;
  std::string real = std::filesystem::canonical(path, error);
  if (error) throw StampError(path, error.value());
  return real;
}

void set_mode(const std::string& path, mode_t mode) {
  if (::chmod(path.c_str(), mode & ALLPERMS) != 0) throw_system_error("change the permissions of", path);
}

/// All permissions for the members of `group`, and for the others, if `file` gives them the one in `wanted`.
mode_t those_with(mode_t wanted, const Status& file, gid_t group) {
  const bool others = (file.st_mode & wanted & S_IRWXO) != 0;
  const bool members = (file.st_mode & wanted & S_IRWXG) != 0;
  if (file.st_gid == group) return (members ? S_IRWXG : 0) | (others ? S_IRWXO : 0);
  return members && others ? S_IRWXG | S_IRWXO : 0;
}

/// Who has access to the files that a state is made from. The answers are masks for a folder of `group`.
class Audience {
 public:
  Audience(std::string home, std::string workflow_path, std::vector<std::string> parameter_files)
      : home_(std::move(home)),
        file_(status_of(workflow_path)),
        folder_(status_of(std::string(parent_of(workflow_path)))),
        sources_(std::move(parameter_files)) {
    sources_.push_back(std::move(workflow_path));
  }

  mode_t readers(gid_t group) const {
    mode_t all = S_IRWXG | S_IRWXO;
    for (const std::string& path : sources_) all &= readers_of(path, group);
    return all;
  }

  mode_t widest_mode(gid_t group) const {
    // The file's own group does not matter, since whoever can write the folder can replace the file.
    const mode_t writers = file_.st_mode & writing & those_with(writing, folder_, group);
    return S_IRWXU | (readers(group) & (reading | entering | writers));
  }

  /// Those who can rewrite or replace the workflow, and so can run code as its user already.
  mode_t trusted(gid_t group) const {
    const bool is_sticky = (folder_.st_mode & S_ISVTX) != 0;
    return those_with(writing, file_, group) | (is_sticky ? 0 : those_with(writing, folder_, group));
  }

  bool trusts_owner_of(const Status& entry) const {
    const uid_t owner = entry.st_uid;
    return owner == ::geteuid() || owner == 0 || owner == file_.st_uid || owner == folder_.st_uid ||
           (trusted(entry.st_gid) & S_IWGRP) != 0;
  }

 private:
  mode_t readers_of(const std::string& path, gid_t group) const {
    if (path == "-") return 0;
    if (!stamp_of(path))
      return S_IRWXG | S_IRWXO;  // An earlier run read it, and has closed the folder if need be.
    const Status file = status_of(path);
    if (!S_ISREG(file.st_mode)) return 0;
    mode_t all = those_with(reading, file, group);
    // A folder that is also above the state guards both alike.
    const std::string real = real_path(path);
    for (std::string_view above = parent_of(real); !is_within(home_, above); above = parent_of(above))
      all &= those_with(entering, status_of(std::string(above)), group);
    return all;
  }

  std::string home_;
  Status file_;
  Status folder_;
  std::vector<std::string> sources_;
};

[[noreturn]] void refuse(const std::string& path, std::string_view trouble) {
  throw Error(fmt::format("the state folder `{}` {}", display_path(path), trouble),
              "name a folder of your own with `--state-dir`, or have its owner change the permissions");
}

void require_trusted_owner(const std::string& path, const Audience& audience) {
  Status link{};
  if (::lstat(path.c_str(), &link) != 0) throw StampError(path, errno);
  if (!audience.trusts_owner_of(link) || !audience.trusts_owner_of(status_of(path)))
    refuse(path, "belongs to another user, who could change what your jobs run");
}

mode_t untrusted_writers(const Status& folder, const Audience& audience) {
  return folder.st_mode & writing & ~audience.trusted(folder.st_gid);
}

constexpr std::string_view too_writable =
    "is writable by people who cannot change the workflow, and you are not its owner";

/// Whoever can write the folder that holds the state can put another state in its place.
void restrict_home(const std::string& home, std::string_view state_name, const Audience& audience) {
  require_trusted_owner(home, audience);
  const Status status = status_of(home);
  const mode_t excess = untrusted_writers(status, audience);
  if (excess == 0 || (status.st_mode & S_ISVTX) != 0) return;
  if (status.st_uid != ::geteuid()) refuse(home, too_writable);
  std::vector<std::string> others = list_folder(home);
  std::erase(others, state_name);
  // If it has other uses, the sticky bit lets them go on.
  set_mode(home, others.empty() ? status.st_mode & ~excess : status.st_mode | S_ISVTX);
}

void deny_below(const std::string& folder, mode_t denied) {
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    Status status{};
    if (::lstat(path.c_str(), &status) != 0 || S_ISLNK(status.st_mode)) continue;
    // It may be a colleague's, or a job may just have removed it.
    if ((status.st_mode & denied) != 0) ::chmod(path.c_str(), status.st_mode & ALLPERMS & ~denied);
    if (S_ISDIR(status.st_mode)) deny_below(path, denied);
  }
}

}  // namespace

bool restrict_state_folder(const protocol::Layout& layout, const std::string& workflow_path,
                           const std::vector<std::string>& parameter_files) {
  const std::string& root = layout.root();
  const std::string home(parent_of(root));
  make_folders(home);
  const Audience audience(real_path(home), workflow_path, parameter_files);
  restrict_home(home, name_of(root), audience);

  const Status above = status_of(home);
  const gid_t likely_group = (above.st_mode & S_ISGID) != 0 ? above.st_gid : ::getegid();
  const bool is_new = ::mkdir(root.c_str(), audience.widest_mode(likely_group)) == 0;
  make_folders(root);  // Gives the cause if there is no folder.
  require_trusted_owner(root, audience);

  const Status status = status_of(root);
  const mode_t excess = status.st_mode & ACCESSPERMS & ~audience.widest_mode(status.st_gid);
  const bool shuts_out_readers = (excess & entering) != 0;
  if (status.st_uid != ::geteuid()) {
    if (untrusted_writers(status, audience) != 0) refuse(root, too_writable);
    if (shuts_out_readers)
      refuse(
          root,
          "is open to people who cannot read the workflow or its parameter files, and you are not its owner");
  } else if (excess != 0) {
    // The folder itself comes last, so that the next run finishes this if it is cut short.
    if ((excess & writing) != 0) deny_below(root, excess & writing);
    set_mode(root, status.st_mode & ~excess);
  }
  return shuts_out_readers && !is_new;
}

}  // namespace stint::runner
