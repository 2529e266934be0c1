#pragma once

#include <future>
#include <unordered_map>

#include "stint/graph/ports.hpp"

namespace stint::graph {

/// Answers repeated questions about a file from memory, until `refresh` or a write. The graph calls `refresh`
/// before it moves on and whenever a task has ended, so no answer is older than the end of a task that the
/// asker waited for.
class RecentFiles final : public Files {
 public:
  struct Question {
    std::string path;
    StampAs role = StampAs::output;
    bool confirms_absence = false;  ///< If there is no such file, `stamp` will be asked too.
  };

  explicit RecentFiles(Files& files) : files_(files) {}

  /// Takes these marks several at a time. The next `take_marks` of each is answered from memory.
  void prefetch(const std::vector<Question>& questions);
  /// Likewise for outputs, but on a second thread. Their marks are in memory from the next `collect` on.
  void begin_prefetch(std::string folder, std::vector<std::string> keys);
  void collect();
  /// Counts the calls of `refresh`. While it stays the same, what was worked out from these answers still
  /// holds.
  std::size_t generation() const { return generation_; }

  void refresh() override;
  bool is_slow() const override { return files_.is_slow(); }
  std::optional<FileStamp> stamp(const std::string& path) override;
  bool exists(const std::string& path) override;
  std::optional<std::int64_t> total_size(const std::string& path) override;
  std::optional<Stamp> take_marks(const std::string& path, StampAs role) override;
  void write(const std::string& path, std::string_view bytes) override;
  std::string set_aside(const std::string& path, Aside why) override;
  void remove(const std::string& path) override;

  std::optional<std::string> read(const std::string& path, std::size_t limit) override {
    return files_.read(path, limit);
  }
  std::vector<std::pair<std::string, FileStamp>> walk(const std::string& folder) override {
    return files_.walk(folder);
  }
  std::vector<std::string> glob(const std::string& folder, const std::string& pattern) override {
    return files_.glob(folder, pattern);
  }
  Digest read_content(const std::string& path, const Stamp::Entry& entry) override {
    return files_.read_content(path, entry);
  }
  std::vector<std::string> list(const std::string& folder) override { return files_.list(folder); }

 private:
  using Marks = std::unordered_map<Digest, std::optional<Stamp>>;

  void keep(const std::string& path, const std::optional<FileStamp>& stamp);

  Files& files_;
  std::size_t generation_ = 1;
  // By the digest of a path.
  std::unordered_map<Digest, std::optional<FileStamp>> stamps_;
  std::unordered_map<Digest, std::optional<std::int64_t>> folder_sizes_;
  Marks prefetched_;
  std::future<Marks> under_way_;
};

}  // namespace stint::graph
