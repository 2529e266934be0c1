#pragma once

#include "slot.hpp"
#include "stint/cache/contents.hpp"

namespace stint::job {

/// Finds out what an attempt's inputs are before its script runs, and which of them change meanwhile.
class WatchedFiles {
 public:
  WatchedFiles(Slot& slot, const protocol::TaskSpec& task) : slot_(slot), task_(task) {}

  /// What these have read is not read again.
  void rely_on(const cache::Contents& contents) { contents_ = &contents; }
  /// Throws Error if another task's output is no longer as that task made it.
  void look_before(protocol::Ended& record);
  /// Returns whether the script has removed data that no task makes, and so may have moved it into an output.
  bool look_after(protocol::Ended& record) const;

 private:
  std::optional<Stamp> take_marks(const protocol::WatchSpec& watch) const;
  void report_contents(const protocol::WatchSpec& watch, Stamp& stamp, protocol::Ended& record) const;

  Slot& slot_;
  const protocol::TaskSpec& task_;
  const cache::Contents* contents_ = nullptr;
  std::vector<Digest> marks_before_;
  std::vector<std::int64_t> sizes_before_;
};

}  // namespace stint::job
