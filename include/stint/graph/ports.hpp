#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/aside.hpp"
#include "stint/base/files.hpp"
#include "stint/graph/history.hpp"

// The filesystem, as the graph sees it.
namespace stint::graph {

/// One of a task's files cannot be looked at. That fails the task, and not the run.
struct FileTrouble : SystemError {
  explicit FileTrouble(const SystemError& cause) : SystemError(cause) {}
};

/// Paths are absolute. Methods throw Error.
class Files {
 public:
  virtual ~Files() = default;
  /// Sees a file that another host has just made, even if NFS has cached "not found".
  virtual std::optional<FileStamp> stamp(const std::string& path) = 0;
  /// Quicker than `stamp`, and may miss a new file.
  virtual bool exists(const std::string& path) = 0;
  virtual std::optional<std::string> read(const std::string& path, std::size_t limit) = 0;
  /// Every file below a folder, sorted.
  virtual std::vector<std::pair<std::string, FileStamp>> walk(const std::string& folder) = 0;
  /// Matches of a pattern, sorted. They are relative to `folder` if the pattern is.
  virtual std::vector<std::string> glob(const std::string& folder, const std::string& pattern) = 0;
  /// Like `exists`, it may miss a new file.
  virtual std::optional<Stamp> take_marks(const std::string& path, StampAs role) = 0;
  virtual Digest read_content(const std::string& path, const Stamp::Entry& entry) = 0;
  virtual std::vector<std::string> list(const std::string& folder) = 0;
  virtual void write(const std::string& path, std::string_view bytes) = 0;
  /// Returns the new path.
  virtual std::string set_aside(const std::string& path, Aside why) = 0;
  virtual void remove(const std::string& path) = 0;

  /// Of a file, or of all the files below a folder. Nothing if there is no such path.
  virtual std::optional<std::int64_t> total_size(const std::string& path);
  /// Files may have changed. Until this is called, `glob` and `list` may answer from an earlier listing.
  virtual void refresh() {}
  /// Whether threads may call `stamp` and `take_marks` at the same time.
  virtual bool allows_threads() const { return false; }
  /// Whether it does, and calls wait for a server.
  virtual bool is_slow() const { return false; }
};

class FolderListings;

/// The real filesystem.
class Disk : public Files {
 public:
  enum class Access { read_only, writable };
  /// With `read_only`, nothing is written, moved or removed.
  explicit Disk(Access access);
  ~Disk() override;

  std::optional<FileStamp> stamp(const std::string& path) override;
  bool exists(const std::string& path) override { return stamp_of(path).has_value(); }
  std::optional<std::string> read(const std::string& path, std::size_t limit) override;
  std::vector<std::pair<std::string, FileStamp>> walk(const std::string& folder) override;
  std::vector<std::string> glob(const std::string& folder, const std::string& pattern) override;
  std::optional<Stamp> take_marks(const std::string& path, StampAs role) override;
  Digest read_content(const std::string& path, const Stamp::Entry& entry) override;
  std::vector<std::string> list(const std::string& folder) override;
  void write(const std::string& path, std::string_view bytes) override;
  std::string set_aside(const std::string& path, Aside why) override;
  void remove(const std::string& path) override;

  void refresh() override;
  bool allows_threads() const override { return true; }
  bool is_slow() const override;

 private:
  Access access_;
  std::unique_ptr<FolderListings> listings_;
  std::atomic<double> seconds_per_look_ = 0;  ///< A moving average.
};

}  // namespace stint::graph
