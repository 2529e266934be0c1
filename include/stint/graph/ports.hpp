#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/files.hpp"
#include "stint/base/hash.hpp"

// What the graph asks of the world.
namespace stint::graph {

/// Paths are absolute. Methods throw Error.
class Files {
 public:
  virtual ~Files() = default;
  /// Tries hard to see a file that another host has just made.
  virtual std::optional<FileStamp> stamp(const std::string& path) = 0;
  /// Quicker than `stamp`, and may miss a new file.
  virtual bool exists(const std::string& path) = 0;
  virtual std::optional<std::string> read(const std::string& path, std::size_t limit) = 0;
  /// Every file below a folder, sorted.
  virtual std::vector<std::pair<std::string, FileStamp>> walk(const std::string& folder) = 0;
  /// Matches of a pattern, sorted. They are relative to `folder` if the pattern is.
  virtual std::vector<std::string> glob(const std::string& folder, const std::string& pattern) = 0;
  virtual void write(const std::string& path, std::string_view bytes) = 0;
  virtual void remove(const std::string& path) = 0;

  /// Of a file, or of all the files below a folder. Nothing if there is no such path.
  std::optional<std::int64_t> total_size(const std::string& path);
};

/// What a task's work depends on. While it is the same, a finished task stays finished.
struct Fingerprint {
  Digest script = 0;
  Digest inputs = 0;
  Digest upstream = 0;
  /// Two bytes for each input, if there are few, so that the one that changed can be named.
  std::string input_marks;

  bool operator==(const Fingerprint&) const = default;
};

/// A task's last success.
struct Completion {
  Fingerprint fingerprint;
  /// Changes each time that the task runs, except to remake a `temp` output.
  Digest version = 0;
  /// If not empty, why it no longer counts, as in "its last attempt did not finish".
  std::string spoiled;
  /// An earlier controller of the run that is being continued did it, so `--force` has had its effect.
  bool is_from_this_run = false;
  bool has_result = true;
  /// Another task has written over a file that this one made, though perhaps not in its last success.
  bool was_overwritten = false;
};

/// A file that stint made.
struct MadeFile {
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;
  bool deleted = false;  ///< It was a `temp` output, so what is there now is not stint's.
  std::string task;      ///< Its maker. Empty if another task has since written around or within it.
  bool is_folder = false;

  bool is(const FileStamp& stamp) const { return size == stamp.size && modified_ns == stamp.modified_ns; }
};

class History {
 public:
  virtual ~History() = default;
  virtual std::optional<Completion> completion(std::string_view task) = 0;
  virtual std::optional<std::string> result(std::string_view task) = 0;
  /// `key` is from path_key().
  virtual std::optional<MadeFile> made(std::string_view key) = 0;
};

/// The history of a workflow that has never run.
class NoHistory final : public History {
 public:
  std::optional<Completion> completion(std::string_view) override { return std::nullopt; }
  std::optional<std::string> result(std::string_view) override { return std::nullopt; }
  std::optional<MadeFile> made(std::string_view) override { return std::nullopt; }
};

/// The real filesystem.
class Disk final : public Files {
 public:
  enum class Access { read_only, writable };
  /// With `read_only`, `write` and `remove` do nothing.
  explicit Disk(Access access) : access_(access) {}

  std::optional<FileStamp> stamp(const std::string& path) override;
  bool exists(const std::string& path) override { return stamp_of(path).has_value(); }
  std::optional<std::string> read(const std::string& path, std::size_t limit) override;
  std::vector<std::pair<std::string, FileStamp>> walk(const std::string& folder) override;
  std::vector<std::string> glob(const std::string& folder, const std::string& pattern) override;
  void write(const std::string& path, std::string_view bytes) override;
  void remove(const std::string& path) override;

 private:
  Access access_;
};

}  // namespace stint::graph
