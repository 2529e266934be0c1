#pragma once

#include <string>

#include "stint/base/files.hpp"
#include "stint/base/units.hpp"

namespace stint::runner {

/// Sleeps until there may be something to do. While it exists, it catches the signals that stop a run.
/// There can be one at a time.
class Sleeper {
 public:
  Sleeper();
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;
  ~Sleeper();

  /// Also wakes when a file is renamed into this folder by this host. Other hosts' are found by listing.
  void watch_folder(const std::string& path);
  /// Returns whether it woke for a file.
  bool sleep(Duration longest);
  /// The first signal that asked to stop, or 0.
  int stop_signal() const;

 private:
  Descriptor wake_read_;
  Descriptor wake_write_;
  Descriptor folder_events_;
};

}  // namespace stint::runner
