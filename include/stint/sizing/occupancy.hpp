#pragma once

#include <optional>
#include <span>
#include <vector>

#include "stint/protocol/job.hpp"
#include "stint/sizing/pool.hpp"

namespace stint::sizing {

/// What the tasks of one worker take of it. The controller keeps one to choose tasks by, and the worker one
/// that it also tells what it measures.
class Occupancy {
 public:
  struct Capacity {
    protocol::Resources resources;
    std::span<const Gpu> gpus;  ///< Those that are known.
    bool may_take_idle_gpu = true;
  };

  /// The GPUs on which a task can start now, which are none if it needs none. Nothing if it must wait.
  /// A task that names its devices gets those. Only one with whole GPUs may get others.
  std::optional<std::vector<int>> find_room(const Capacity& capacity, const protocol::Resources& share,
                                            const Sharing& sharing) const;
  void add(const protocol::Resources& share, const Sharing& sharing);
  void remove(const protocol::Resources& share, const Sharing& sharing);

  Pool& memory() { return memory_; }
  Pool& gpu_memory(int device) { return device_at(device).memory; }
  /// How many GPUs have a task that shares.
  int shared_gpus() const { return shared_gpus_; }

 private:
  /// Fractions of a device are in millionths.
  struct Device {
    int tasks = 0;
    int sharers = 0;
    int without_fraction = 0;
    std::int64_t fractions = 0;
    std::int64_t unsized = 0;  ///< The fractions of the tasks whose memory is unknown.
    Pool memory{Pool::gpu_caution};

    void change(const GpuShare& share, int sign);
  };

  Device& device_at(int position);
  void change(const protocol::Resources& share, const Sharing& sharing, int sign);
  /// How well the task suits the device, the lowest best. Nothing if it may not go there now.
  std::optional<std::pair<int, std::int64_t>> rank(const Capacity& capacity, int position,
                                                   const GpuShare& share) const;

  int tasks_ = 0;
  int cpus_ = 0;
  int whole_gpus_ = 0;  ///< With those of the tasks that have been given no devices yet.
  int shared_gpus_ = 0;
  Pool memory_;
  std::vector<Device> devices_;
};

}  // namespace stint::sizing
