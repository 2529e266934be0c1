#include "stint/sizing/occupancy.hpp"

#include <algorithm>
#include <tuple>

namespace stint::sizing {
namespace {

constexpr std::int64_t whole_device = 1'000'000;

ExpectedUse memory_of(const protocol::Resources& share, const Sharing& sharing) {
  return sharing.memory ? sharing.memory->use : ExpectedUse::exactly(share.mem);
}

/// Whether what others use of a device is in the task's way. One of unknown size is taken to need half.
bool leaves_too_little(Mebibytes used, Mebibytes room, const GpuShare& share) {
  // A desktop or a monitor holds a little of any device.
  if (room == Mebibytes() || used.count() <= room.count() / 10) return false;
  const std::int64_t need = share.mem.request > Mebibytes() ? share.mem.request.count() : room.count() / 2;
  return used.count() + need > room.count();
}

}  // namespace

void Occupancy::Device::change(const GpuShare& share, int sign) {
  const bool is_sized = share.is_shared && share.mem.request > Mebibytes();
  const std::int64_t fraction = !share.is_shared ? whole_device
                                : share.fraction > 0
                                    ? static_cast<std::int64_t>(share.fraction * whole_device)
                                : is_sized ? 0
                                           : whole_device;
  tasks += sign;
  sharers += share.is_shared ? sign : 0;
  without_fraction += fraction == 0 ? sign : 0;
  fractions += sign * fraction;
  unsized += is_sized ? 0 : sign * fraction;
  const ExpectedUse use = is_sized ? share.mem : ExpectedUse();
  sign > 0 ? memory.add(use) : memory.remove(use);
}

Occupancy::Device& Occupancy::device_at(int position) {
  const auto index = static_cast<std::size_t>(position);
  if (index >= devices_.size()) devices_.resize(index + 1);
  return devices_[index];
}

std::optional<std::pair<int, std::int64_t>> Occupancy::rank(const Capacity& capacity, int position,
                                                            const GpuShare& share) const {
  const auto index = static_cast<std::size_t>(position);
  const Gpu gpu = index < capacity.gpus.size() ? capacity.gpus[index] : Gpu();
  const std::int64_t room = (gpu.room > Mebibytes() ? gpu.room : share.type_mem).count();
  Device device = index < devices_.size() ? devices_[index] : Device();
  if (device.tasks == 0) {
    // A task that is too large for every device gets one to itself, and may yet fit.
    const auto is_large_enough = [&](const Gpu& other) { return other.room >= share.mem.mean; };
    const bool has_better = gpu.room > Mebibytes() && !is_large_enough(gpu) &&
                            std::ranges::any_of(capacity.gpus, is_large_enough);
    return has_better || !capacity.may_take_idle_gpu ? std::nullopt : std::optional(std::pair(0, room));
  }
  if (!share.is_shared || gpu.is_exclusive) return std::nullopt;
  const std::int64_t in_use = device.memory.set_aside().count();
  device.change(share, +1);
  // What is measured on a device includes the tasks of unknown size.
  const std::int64_t for_sized = device.unsized == device.fractions && device.without_fraction == 0
                                     ? room
                                     : room - room * device.unsized / whole_device;
  const bool fits = room > 0 ? device.memory.set_aside().count() <= for_sized : device.without_fraction == 0;
  // Tasks that share a GPU also share its time, so they are spread out.
  return fits && device.fractions <= whole_device ? std::optional(std::pair(device.tasks, in_use))
                                                  : std::nullopt;
}

std::optional<std::vector<int>> Occupancy::find_room(const Capacity& capacity,
                                                     const protocol::Resources& share,
                                                     const Sharing& sharing) const {
  const protocol::Resources& most = capacity.resources;
  if (tasks_ > 0 && (cpus_ + share.cpus > most.cpus || !memory_.admits(memory_of(share, sharing), most.mem)))
    return std::nullopt;
  const int wanted = std::min(share.gpus, most.gpus);
  if (!sharing.gpu || wanted == 0) return std::vector<int>();
  const GpuShare& gpu = *sharing.gpu;
  Capacity left = capacity;
  left.may_take_idle_gpu &= whole_gpus_ + shared_gpus_ + wanted <= most.gpus;
  // Past those that are known or in use, all devices are alike.
  const int distinct = static_cast<int>(std::max(devices_.size(), capacity.gpus.size()));
  int count = std::min(most.gpus, distinct + wanted);
  for (const int named : gpu.devices) count = std::max(count, std::min(most.gpus, named + 1));
  const auto has_tasks = [&](int position) {
    return position < std::ssize(devices_) && devices_[static_cast<std::size_t>(position)].tasks > 0;
  };
  // On a workstation, other programs and other runs hold GPUs too. Only the worker sees that.
  const auto is_taken = [&](int position) {
    const auto index = static_cast<std::size_t>(position);
    if (index >= std::min(devices_.size(), capacity.gpus.size()) || has_tasks(position)) return false;
    return leaves_too_little(devices_[index].memory.set_aside(), capacity.gpus[index].room, gpu);
  };
  const bool holds_gpus =
      std::ranges::any_of(devices_, [](const Device& device) { return device.tasks > 0; });
  const bool must_move = std::ranges::any_of(gpu.devices, is_taken);
  std::vector<std::tuple<bool, bool, std::pair<int, std::int64_t>, int>> open;
  for (int position = 0; position < count; ++position) {
    const bool is_other = std::ranges::find(gpu.devices, position) == gpu.devices.end();
    // A move must not add to the number of devices in use, which the controller limits.
    const bool may_move = tasks_ == 0 || (must_move && (!holds_gpus || has_tasks(position)));
    if (is_other && gpu.is_shared && !gpu.devices.empty() && !may_move) continue;
    // One of our own will come free. With none, it may as well try.
    if (is_taken(position) && holds_gpus) continue;
    if (const auto suitability = rank(left, position, gpu))
      open.emplace_back(is_taken(position), is_other, *suitability, position);
  }
  if (std::ssize(open) < wanted) return std::nullopt;
  std::ranges::sort(open);
  std::vector<int> devices;
  for (int i = 0; i < wanted; ++i) devices.push_back(std::get<int>(open[static_cast<std::size_t>(i)]));
  std::ranges::sort(devices);
  return devices;
}

void Occupancy::change(const protocol::Resources& share, const Sharing& sharing, int sign) {
  tasks_ += sign;
  cpus_ += sign * share.cpus;
  sign > 0 ? memory_.add(memory_of(share, sharing)) : memory_.remove(memory_of(share, sharing));
  if (!sharing.gpu || !sharing.gpu->is_shared) whole_gpus_ += sign * share.gpus;
  if (!sharing.gpu) return;
  for (const int position : sharing.gpu->devices) {
    Device& device = device_at(position);
    shared_gpus_ -= device.sharers > 0 ? 1 : 0;
    device.change(*sharing.gpu, sign);
    shared_gpus_ += device.sharers > 0 ? 1 : 0;
  }
}

void Occupancy::add(const protocol::Resources& share, const Sharing& sharing) { change(share, sharing, +1); }

void Occupancy::remove(const protocol::Resources& share, const Sharing& sharing) {
  change(share, sharing, -1);
}

}  // namespace stint::sizing
