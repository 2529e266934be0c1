#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "stint/base/units.hpp"

// What a task takes of the memory that it shares with its neighbours: a worker's, or a GPU's.
namespace stint {

struct ExpectedUse {
  Mebibytes mean;
  Mebibytes deviation;
  Mebibytes request;  ///< With a margin of its own, as it would need with no neighbours.

  static ExpectedUse exactly(Mebibytes amount) { return {amount, Mebibytes(), amount}; }
};

/// A task in a worker's memory pool may use more than it asked for, and may be evicted.
struct PooledMemory {
  ExpectedUse use;
  bool is_reserved = false;  ///< It is not evicted while it stays within its request.
  Mebibytes most;            ///< It is killed past this, unless it is zero.
  Mebibytes pool;            ///< The memory of the worker that it was given to.
};

/// Sizes of zero are unknown.
struct GpuShare {
  bool is_shared = false;
  double fraction = 0;  ///< Of one device, if the step gives one.
  ExpectedUse mem;
  Mebibytes type_mem;        ///< That of its type of GPU, by the settings.
  std::uint64_t kind = 0;    ///< Tasks of one kind are taken to need the same.
  std::vector<int> devices;  ///< Positions among its worker's.
};

struct Sharing {
  std::optional<PooledMemory> memory;  ///< Without it, the task's memory is reserved.
  std::optional<GpuShare> gpu;         ///< Every task with GPUs has one.
};

/// One of a worker's GPUs.
struct Gpu {
  Mebibytes room;             ///< What the driver leaves for tasks. Zero if unknown.
  bool is_exclusive = false;  ///< Its compute mode allows one process at a time.
};

/// What a task was seen to use of its GPUs.
struct GpuUse {
  std::optional<Mebibytes> peak;  ///< On any one of them.
  std::optional<double> busy;     ///< The part of the time that they computed, for any task.
  Mebibytes device_mem;           ///< Of the smallest. Zero if unknown.
};

}  // namespace stint
