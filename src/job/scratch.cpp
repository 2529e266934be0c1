#include "scratch.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/host.hpp"

namespace stint::job {
namespace {

bool is_real_folder(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

void make_writable(const std::string& path) {
  if (!is_real_folder(path)) return;
  ::chmod(path.c_str(), 0700);
  for (const std::string& name : list_folder(path)) make_writable(join_path(path, name));
}

/// Package caches and unpacked archives often hold read-only folders.
void discard(const std::string& path) {
  if (try_remove_tree(path)) return;
  make_writable(path);
  remove_tree(path);
}

}  // namespace

Scratch::Scratch(const std::string& last_resort) {
  const std::string inherited = environment_variable("TMPDIR").value_or("");
  for (const std::string& place : {inherited, std::string("/tmp"), std::string("/var/tmp"), last_resort}) {
    folder_ = join_path(place, "stint-XXXXXX");
    if (place.starts_with('/') && ::mkdtemp(folder_.data()) != nullptr) return;
  }
  throw_system_error("create a temporary folder in", last_resort);
}

Scratch::~Scratch() {
  try {
    discard(folder_);
  } catch (const Error&) {
    // The tasks' reports matter more than what is left on the node.
  }
}

void Scratch::prepare(const std::string& script_text) const {
  if (!is_real_folder(tmp()) || ::access(tmp().c_str(), R_OK | W_OK | X_OK) != 0 ||
      !list_folder(tmp()).empty()) {
    discard(tmp());
    make_folders(tmp());
  }
  // Not O_TRUNC, after which ext4 writes the file to disk when it is closed.
  const Descriptor file = open_file(script(), O_WRONLY | O_CREAT, 0600);
  write_all(file, script_text, script());
  if (::ftruncate(file.get(), static_cast<off_t>(script_text.size())) != 0)
    throw_system_error("write", script());
}

}  // namespace stint::job
