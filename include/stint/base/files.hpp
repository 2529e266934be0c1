#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stint/base/error.hpp"

// Paths are plain bytes. Every function here throws SystemError unless it says otherwise.
namespace stint {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// What a file looked like at one moment.
struct FileStamp {
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;
  bool is_folder = false;

  bool operator==(const FileStamp&) const = default;
};

enum class Durability { cached, synced };

/// `name` itself if it is absolute.
std::string join_path(std::string_view folder, std::string_view name);
/// Without `.`, `..`, doubled or trailing slashes. Looks at no file.
std::string normal_path(std::string_view path);
std::string absolute_path(std::string_view path);
std::string_view parent_of(std::string_view path);
std::string_view name_of(std::string_view path);
/// Whether `path` is `folder` or lies below it. Both must be normal.
bool is_within(std::string_view path, std::string_view folder);
/// An absolute path as the user would type it from the current folder.
std::string display_path(std::string_view path);

/// Opens with O_CLOEXEC added.
Descriptor open_file(const std::string& path, int flags, unsigned mode = 0666);
/// Whether an `errno` says that there is no such file. NFS has its own for one that another host has removed.
bool is_absent(int code);
/// For reading. Empty if there is no such file.
Descriptor open_if_present(const std::string& path);
void write_all(const Descriptor& file, std::string_view bytes, std::string_view path);

/// It is not known whether the file exists, because its folder is closed or the disk fails.
struct StampError : SystemError {
  StampError(std::string_view path, int code) : SystemError("look at", path, code) {}
};

FileStamp stamp_from(const struct stat& status);
/// Follows links. Nothing if there is no such file. Throws StampError for any other failure.
std::optional<FileStamp> stamp_of(const std::string& path);
/// As stamp_of, but nothing for any failure. Only for callers whose results do not depend on the answer.
std::optional<FileStamp> try_stamp_of(const std::string& path);
/// As stamp_of, but past the caches of NFS, which hold both attributes and "not found".
std::optional<FileStamp> fresh_stamp_of(const std::string& path);
/// Nothing if there is no such file. Throws Error, without reading it, if it is longer than `limit`.
std::optional<std::string> read_file(const std::string& path,
                                     std::size_t limit = std::numeric_limits<std::size_t>::max());
/// Up to `length` bytes from `offset`. Empty if there is no such file.
std::string read_range(const std::string& path, std::int64_t offset, std::size_t length);
/// The same, from what `open_if_present` gave.
std::string read_range(const Descriptor& file, std::int64_t offset, std::size_t length,
                       std::string_view path);
/// Writes a hidden file beside `path` and renames it, so that a reader sees all of it or none.
void publish_file(const std::string& path, std::string_view bytes, Durability durability,
                  unsigned mode = 0666);

void make_folders(const std::string& path);
/// Names in no order, without `.` and `..`. Empty if there is no such folder.
std::vector<std::string> list_folder(const std::string& path);
/// Removes a file, link or folder. Links are not followed, and a missing path is fine.
void remove_tree(const std::string& path);
bool try_remove_tree(const std::string& path) noexcept;

}  // namespace stint
