#include "stint/sizing/gpu_meter.hpp"

#include <algorithm>
#include <utility>

#include "stint/sizing/totals.hpp"

namespace stint::sizing {
namespace {

constexpr std::size_t stretches_remembered = 64;
/// A device with less than a fiftieth free is full, and is blamed for a failure that comes this soon after.
constexpr Duration time_to_fail{3};
// A task has not taken its memory yet early in its life, and may have given it back near the end.
constexpr Duration longest_start{120};
constexpr Duration longest_finish{5};

}  // namespace

void GpuMeter::close_stretch(Device& device) {
  device.has_changed = true;
  if (device.stretch) stretches_.push_back(*std::exchange(device.stretch, std::nullopt));
  if (stretches_.size() > stretches_remembered) stretches_.pop_front();
}

void GpuMeter::start(int member, const GpuShare& share, Instant now) {
  const auto task = tasks_[member] = std::make_shared<Task>(Task{share, now});
  for (const int position : share.devices) {
    Device& device = devices_[position];
    close_stretch(device);
    for (const auto& other : device.tasks) other->had_company = task->had_company = true;
    device.tasks.push_back(task);
  }
}

bool GpuMeter::note_device(int position, const Reading& reading, Instant now) {
  Device& device = devices_[position];
  device.total = reading.total;
  for (const auto& task : device.tasks) ++task->readings;
  if (std::exchange(device.has_changed, false)) return false;
  if (device.tasks.empty()) {
    device.idle = reading.used;
    return true;
  }
  if (!device.stretch) device.stretch = {position, device.tasks, now};
  device.stretch->last = now;
  device.stretch->peak = std::max(device.stretch->peak, reading.used);
  for (const auto& task : device.tasks) {
    task->busy_sum += reading.busy.value_or(0);
    task->busy_readings += reading.busy ? 1 : 0;
    if (reading.free.count() < reading.total.count() / 50) task->full_at = now;
    if (device.tasks.size() > 1 || !device.idle) continue;
    task->peak_alone = std::max(task->peak_alone.value_or(Mebibytes()),
                                Mebibytes(reading.used.count() - device.idle->count()));
  }
  return true;
}

void GpuMeter::note_processes(int member, Mebibytes used) {
  Task& task = *tasks_.at(member);
  task.listed_peak = std::max(task.listed_peak, std::optional(used));
  lists_processes_ = true;
}

void GpuMeter::note_stranger(int device) {
  for (const auto& task : devices_[device].tasks) task->met_stranger = true;
}

std::optional<Mebibytes> GpuMeter::fitted_peak(const Task& task) const {
  const Instant now = *task.ended;
  const Duration life = now - task.began;
  // Each device's driver is a kind, under the device's position. Tasks' kinds are digests.
  const auto driver = [](int device) { return static_cast<std::uint64_t>(device); };
  std::vector<Total> totals;
  for (const auto& [position, device] : devices_) {
    if (device.idle) totals.push_back({{{driver(position), 1}}, static_cast<double>(device.idle->count())});
  }
  bool has_own_reading = false;
  for (const Stretch& stretch : stretches_) {
    Total total{{{driver(stretch.device), 1}}, static_cast<double>(stretch.peak.count())};
    Instant from = stretch.first;
    Instant until = stretch.last;
    bool is_own = false;
    for (const auto& other : stretch.tasks) {
      // One that still runs is taken to last as long as this one, at least.
      const Duration length =
          other->ended ? *other->ended - other->began : std::max(life, now - other->began);
      from = std::max(from, other->began + std::min(length / 4, longest_start));
      until = std::min(until, other->ended.value_or(now) - std::min(life / 10, longest_finish));
      ++total.counts[other->share.kind];
      is_own |= other.get() == &task;
    }
    if (from > until) continue;
    has_own_reading |= is_own;
    totals.push_back(std::move(total));
  }
  const auto cost = has_own_reading ? fit_cost(totals, task.share.kind) : std::nullopt;
  if (!cost) return std::nullopt;
  const Mebibytes peak = Mebibytes::at_least((cost->amount + cost->error) * bytes_per_mib - 1024);
  // A mere bound is worth learning from only if it is below what the task was thought to need.
  if (!cost->is_determined && peak >= task.share.mem.mean) return std::nullopt;
  return std::max(peak, task.peak_alone.value_or(Mebibytes()));
}

GpuMeter::Account GpuMeter::end(int member, Instant now) {
  const std::shared_ptr<Task> task = std::move(tasks_.extract(member).mapped());
  task->ended = now;
  Account account{.had_company = task->had_company,
                  .was_full = task->full_at && now - *task->full_at < time_to_fail};
  GpuUse& use = account.use;
  for (const int position : task->share.devices) {
    Device& device = devices_[position];
    close_stretch(device);
    std::erase(device.tasks, task);
    if (use.device_mem == Mebibytes() || device.total < use.device_mem) use.device_mem = device.total;
  }
  if (task->busy_readings > 0) use.busy = task->busy_sum / task->busy_readings;
  if (task->listed_peak) {
    use.peak = task->listed_peak;
  } else if (lists_processes_ && !task->met_stranger) {
    use.peak = Mebibytes();
  } else {
    use.peak = task->had_company ? fitted_peak(*task) : task->peak_alone;
  }
  // So short a task may have used its GPU between two readings.
  if (use.peak == Mebibytes() && task->readings < 3 * std::ssize(task->share.devices)) use.peak.reset();
  return account;
}

}  // namespace stint::sizing
