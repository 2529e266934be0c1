#include "stint/base/files.hpp"
#include "stint/base/modes.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "stint/base/error.hpp"
#include "stint/base/fresh_stat.hpp"
#include "stint/base/hash.hpp"
#include "stint/base/host.hpp"
#include "stint/base/units.hpp"

namespace stint {
namespace {

struct CloseFolder {
  void operator()(DIR* folder) const { ::closedir(folder); }
};
using OpenFolder = std::unique_ptr<DIR, CloseFolder>;

}  // namespace

bool is_absent(int code) { return code == ENOENT || code == ENOTDIR || code == ESTALE; }

Descriptor open_if_present(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would hang.
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file && !is_absent(errno)) throw_system_error("read", path);
  if (file) ::fcntl(file.get(), F_SETFL, 0);
  return file;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

Descriptor open_file(const std::string& path, int flags, unsigned mode) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, mode_for(path, mode)));
  if (!file) throw_system_error((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path);
  return file;
}

void write_all(const Descriptor& file, std::string_view bytes, std::string_view path) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw_system_error("write", path);
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

FileStamp stamp_from(const struct stat& status) {
  // Unsigned, since a file dated past 2262 overflows.
  const auto modified = static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000U +
                        static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
  return {status.st_size, static_cast<std::int64_t>(modified), S_ISDIR(status.st_mode)};
}

std::optional<FileStamp> stamp_of(const std::string& path) {
  auto stamp = try_stamp_of(path);
  if (!stamp && errno != ENOENT && errno != ENOTDIR) throw StampError(path, errno);
  return stamp;
}

std::optional<FileStamp> try_stamp_of(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? std::optional(stamp_from(status)) : std::nullopt;
}

std::optional<FileStamp> fresh_stamp_of(const std::string& path) {
  if (struct stat status{}; fresh_stat(path, status) == 0) return stamp_from(status);
  if (errno != ENOENT && errno != ENOTDIR) throw StampError(path, errno);
  const std::string parent(parent_of(path));
  if (parent == path || !fresh_stamp_of(parent)) return std::nullopt;
  // Opening a folder revalidates it, so there is no need to read a huge one to its end.
  if (const OpenFolder folder(::opendir(parent.c_str())); folder) ::readdir(folder.get());
  return stamp_of(path);
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  const Descriptor file = open_if_present(path);
  if (!file) return std::nullopt;
  const auto refuse_past_limit = [&](std::size_t size) {
    if (size <= limit) return;
    throw Error(
        fmt::format("`{}` is larger than the limit of {}", path, format_size(static_cast<double>(limit))));
  };
  std::string bytes;
  struct stat status {};
  const bool is_regular = ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
  const auto length = static_cast<std::size_t>(is_regular ? status.st_size : 0);
  refuse_past_limit(length);
  bytes.reserve(length);
  std::array<char, 65536> buffer;
  while (const ssize_t count = ::read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) throw_system_error("read", path);
    if (count > 0) bytes.append(buffer.data(), static_cast<std::size_t>(count));
    refuse_past_limit(bytes.size());
    if (count > 0 && count < std::ssize(buffer) && bytes.size() == length) break;
  }
  return bytes;
}

std::string read_range(const std::string& path, std::int64_t offset, std::size_t length) {
  return read_range(open_if_present(path), offset, length, path);
}

std::string read_range(const Descriptor& file, std::int64_t offset, std::size_t length,
                       std::string_view path) {
  if (!file) return {};
  std::string bytes(length, '\0');
  const ssize_t count = ::pread(file.get(), bytes.data(), length, offset);
  if (count < 0) throw_system_error("read", path);
  bytes.resize(static_cast<std::size_t>(count));
  return bytes;
}

void publish_file(const std::string& path, std::string_view bytes, Durability durability, unsigned mode) {
  const std::string draft = join_path(parent_of(path), "." + to_hex(random_bits()));
  try {
    const Descriptor file(
        ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode_for(path, mode)));
    if (!file) throw_system_error("write", path);
    write_all(file, bytes, path);
    if (durability == Durability::synced && ::fdatasync(file.get()) != 0) throw_system_error("write", path);
    if (::rename(draft.c_str(), path.c_str()) != 0) throw_system_error("write", path);
  } catch (const SystemError&) {
    ::unlink(draft.c_str());
    throw;
  }
}

void make_folders(const std::string& path) {
  if (::mkdir(path.c_str(), mode_for(path, 0777)) == 0) return;
  if (errno == ENOENT && parent_of(path) != path) {
    make_folders(std::string(parent_of(path)));
    if (::mkdir(path.c_str(), mode_for(path, 0777)) == 0) return;
  }
  const int code = errno;
  if (const auto stamp = try_stamp_of(path); !stamp || !stamp->is_folder) {
    throw SystemError("create the folder", path, code);
  }
}

std::vector<std::string> list_folder(const std::string& path) {
  const OpenFolder folder(::opendir(path.c_str()));
  if (!folder && is_absent(errno)) return {};
  if (!folder) throw_system_error("list", path);
  std::vector<std::string> names;
  for (errno = 0; const dirent* entry = ::readdir(folder.get()); errno = 0) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0 && !is_absent(errno)) throw_system_error("list", path);
  return names;
}

void remove_tree(const std::string& path) {
  if (::unlink(path.c_str()) == 0 || errno == ENOENT) return;
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) {
    if (is_absent(errno)) return;
    throw_system_error("remove", path);
  }
  if (S_ISDIR(status.st_mode)) {
    // A copy of a read-only folder is read-only too.
    if ((status.st_mode & S_IRWXU) != S_IRWXU) ::chmod(path.c_str(), S_IRWXU);
    for (const std::string& name : list_folder(path)) remove_tree(join_path(path, name));
  }
  if (std::remove(path.c_str()) != 0 && !is_absent(errno)) throw_system_error("remove", path);
}

bool try_remove_tree(const std::string& path) noexcept {
  try {
    remove_tree(path);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace stint
