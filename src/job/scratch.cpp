#include "scratch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/hash.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"

namespace stint::job {
namespace {

constexpr std::string_view tmp_prefix = "stint-";

bool is_own_folder(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid();
}

void make_writable(const std::string& path) {
  if (!is_own_folder(path)) return;
  ::chmod(path.c_str(), 0700);
  for (const std::string& name : list_folder(path)) make_writable(join_path(path, name));
}

/// Package caches and unpacked archives often hold read-only folders.
void discard(const std::string& path) {
  if (try_remove_tree(path)) return;
  make_writable(path);
  remove_tree(path);
}

/// Says who made a folder, even where many hosts share one $TMPDIR. The name ends as
/// that of the job's `tmp` does.
std::string name_prefix(const ProcessIdentity& maker) {
  return fmt::format("stint-{}-{}-{}-", to_hex(digest_of(maker.host + maker.boot)).substr(0, 8), maker.pid,
                     maker.started);
}

}  // namespace

void Scratch::remove_abandoned() const {
  const std::string place(parent_of(folder_));
  ProcessIdentity maker = ProcessIdentity::current();
  try {
    for (const std::string& name : list_folder(place)) {
      const auto parts = split(name, '-');
      if (parts.size() != 5) continue;
      std::from_chars(parts[2].data(), parts[2].data() + parts[2].size(), maker.pid);
      std::from_chars(parts[3].data(), parts[3].data() + parts[3].size(), maker.started);
      const std::string path = join_path(place, name);
      if (!name.starts_with(name_prefix(maker)) || !is_own_folder(path) ||
          maker.liveness() != ProcessIdentity::Liveness::dead)
        continue;
      const std::string tmp = join_path(place, fmt::format("{}{}", tmp_prefix, parts[4]));
      if (is_own_folder(tmp)) discard(tmp);
      discard(path);
    }
  } catch (const Error&) {
    // Another job may be removing it too.
  }
}

Scratch::Scratch(const std::string& last_resort) {
  const ProcessIdentity self = ProcessIdentity::current();
  const std::string inherited = environment_variable("TMPDIR").value_or("");
  for (const std::string& place : {inherited, std::string("/tmp"), std::string("/var/tmp"), last_resort}) {
    tmp_ = join_path(place, fmt::format("{}XXXXXX", tmp_prefix));
    if (!place.starts_with('/') || ::mkdtemp(tmp_.data()) == nullptr) continue;
    folder_ = join_path(place, name_prefix(self) + tmp_.substr(tmp_.rfind('-') + 1));
    if (::mkdir(folder_.c_str(), 0700) == 0) return;
    ::rmdir(tmp_.c_str());
  }
  throw_system_error("create a temporary folder in", last_resort);
}

Scratch::~Scratch() {
  try {
    if (is_own_folder(tmp_)) discard(tmp_);
    discard(folder_);
  } catch (const Error&) {
    // The tasks' reports matter more than what is left on the node.
  }
}

void Scratch::empty_tmp() const {
  // The folder itself stays, since another user could take its name. A script may have removed it, though.
  if (!is_own_folder(tmp_) && ::mkdir(tmp_.c_str(), 0700) != 0) throw_system_error("create the folder", tmp_);
  if (::access(tmp_.c_str(), R_OK | W_OK | X_OK) != 0) ::chmod(tmp_.c_str(), 0700);
  for (const std::string& name : list_folder(tmp_)) discard(join_path(tmp_, name));
}

void Scratch::write(const std::string& path, const std::string& text) {
  // Not O_TRUNC, after which ext4 writes the file to disk when it is closed.
  const Descriptor file = open_file(path, O_WRONLY | O_CREAT, 0600);
  write_all(file, text, path);
  if (::ftruncate(file.get(), static_cast<off_t>(text.size())) != 0) throw_system_error("write", path);
}

}  // namespace stint::job
