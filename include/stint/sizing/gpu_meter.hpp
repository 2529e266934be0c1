#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "stint/base/sharing.hpp"

namespace stint::sizing {

/// Works out what each task used of a worker's GPUs, from readings that come in as they are taken.
class GpuMeter {
 public:
  struct Reading {
    Mebibytes total;
    Mebibytes used;
    Mebibytes free;
    std::optional<double> busy;
  };

  struct Account {
    GpuUse use;
    bool had_company = false;
    bool was_full = false;  ///< One of its devices was, as the task ended.
  };

  void start(int member, const GpuShare& share, Instant now);
  /// Returns false for a reading that may be from before the device's tasks last changed.
  bool note_device(int device, const Reading& reading, Instant now);
  /// The task's own processes hold this much of one device.
  void note_processes(int member, Mebibytes used);
  /// A process on the device is no task's, as far as can be told.
  void note_stranger(int device);
  Account end(int member, Instant now);

 private:
  struct Task {
    GpuShare share;
    Instant began;
    std::optional<Instant> ended;
    std::optional<Mebibytes> listed_peak;
    std::optional<Mebibytes> peak_alone;
    std::optional<Instant> full_at;
    double busy_sum = 0;
    int busy_readings = 0;
    int readings = 0;
    bool had_company = false;
    bool met_stranger = false;
  };
  using Tasks = std::vector<std::shared_ptr<Task>>;

  /// The readings of one device while its tasks stayed the same.
  struct Stretch {
    int device = 0;
    Tasks tasks;
    Instant first;
    Instant last;
    Mebibytes peak;
  };

  struct Device {
    Tasks tasks;
    Mebibytes total;
    std::optional<Mebibytes> idle;  ///< In use when it last had no task.
    std::optional<Stretch> stretch;
    bool has_changed = false;  ///< Since its last reading.
  };

  void close_stretch(Device& device);
  std::optional<Mebibytes> fitted_peak(const Task& task) const;

  std::map<int, std::shared_ptr<Task>> tasks_;
  std::map<int, Device> devices_;
  std::deque<Stretch> stretches_;
  bool lists_processes_ = false;
};

}  // namespace stint::sizing
