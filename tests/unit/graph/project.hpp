#pragma once

#include <doctest/doctest.h>

#include "stint/store/store.hpp"
#include "unit/folder.hpp"

namespace stint::graph {

/// The real disk, which counts what is asked of it.
class CountingDisk final : public Files {
 public:
  std::optional<FileStamp> stamp(const std::string& path) override {
    ++stamps;
    return disk_.stamp(path);
  }
  bool exists(const std::string& path) override { return disk_.exists(path); }
  std::optional<std::string> read(const std::string& path, std::size_t limit) override {
    return disk_.read(path, limit);
  }
  std::vector<std::pair<std::string, FileStamp>> walk(const std::string& folder) override {
    return disk_.walk(folder);
  }
  std::vector<std::string> glob(const std::string& folder, const std::string& pattern) override {
    return disk_.glob(folder, pattern);
  }
  std::optional<Stamp> take_marks(const std::string& path, StampAs role) override {
    ++looks;
    return disk_.take_marks(path, role);
  }
  Digest read_content(const std::string& path, const Stamp::Entry& entry) override {
    ++reads;
    return disk_.read_content(path, entry);
  }
  std::vector<std::string> list(const std::string& folder) override { return disk_.list(folder); }
  void write(const std::string& path, std::string_view bytes) override { disk_.write(path, bytes); }
  std::string set_aside(const std::string& path, Aside why) override { return disk_.set_aside(path, why); }
  void remove(const std::string& path) override { disk_.remove(path); }

  void refresh() override { disk_.refresh(); }

  std::atomic<int> stamps = 0;
  std::atomic<int> looks = 0;
  int reads = 0;

 private:
  Disk disk_{Disk::Access::writable};
};

/// A folder, with a history in memory.
struct Project : TestFolder {
  /// Records what is there as a job would.
  void record(const std::string& key, const std::string& task) const {
    MadeFile file{
        .task = task, .brief = stamp_of(at(key)).value(), .stamp = take_marks(at(key), StampAs::output)};
    read_contents(at(key), file.stamp.value());
    history->record_file(key, file, {});
  }

  CountingDisk disk;
  std::unique_ptr<store::Store> history = store::Store::in_memory([] {});
};

}  // namespace stint::graph
