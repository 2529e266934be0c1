#include "gpu_watch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <numeric>

#include "stint/base/error.hpp"
#include "stint/base/text.hpp"
#include "stint/job/process.hpp"

namespace stint::job {
namespace {

using protocol::Ended;

constexpr Duration longest_silence{10};
/// Any more that is in use before the first task is someone else's, and may come free.
constexpr std::int64_t most_driver_mib = 1024;

}  // namespace

GpuWatch::Query::Query(std::string_view option) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("make a pipe for", "nvidia-smi");
  output_ = Descriptor(ends[0]);
  const Descriptor input(ends[1]);
  ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
  // Without stdbuf, it may keep its lines until a block is full.
  Command command{{"/usr/bin/env", "stdbuf", "-oL", "nvidia-smi", std::string(option),
                   "--format=csv,noheader,nounits", "-lms", "250"},
                  {}};
  for (char** entry = environ; *entry != nullptr; ++entry) command.environment.emplace_back(*entry);
  pid_ = spawn(command, input.get(), Tie::dependent);
}

void GpuWatch::Query::stop() {
  output_ = Descriptor();
  ::kill(-pid_, SIGKILL);
}

GpuWatch::Query::~Query() {
  stop();
  // One that hangs in the driver cannot be killed.
  for (int tries = 0; tries < 50 && ::waitpid(pid_, nullptr, WNOHANG) == 0; ++tries) ::usleep(2000);
}

std::vector<std::string> GpuWatch::Query::take_lines() {
  constexpr int most_reads = 16;
  std::string text = std::move(unfinished_line_);
  std::array<char, 8192> buffer;
  for (int reads = 0; output_ && reads < most_reads; ++reads) {
    const ssize_t count = ::read(output_.get(), buffer.data(), buffer.size());
    if (count == 0) output_ = Descriptor();
    if (count <= 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  const auto lines = split(text, '\n');
  unfinished_line_ = lines.back().substr(0, buffer.size());
  return {lines.begin(), lines.end() - 1};
}

GpuWatch::GpuWatch(const std::vector<std::string>& names) : gpus_(names.size()) {
  const std::vector<DeviceRow> rows = await_first_round();
  const bool is_in_pci_order = environment_variable("CUDA_DEVICE_ORDER") == "PCI_BUS_ID";
  for (std::size_t i = 0; i < names.size(); ++i) {
    const DeviceRow* row = find_device(rows, names[i], is_in_pci_order);
    if (row != nullptr) gpus_[i].is_exclusive = row->is_exclusive;
    if (row == nullptr || !row->reading) {
      if (!trouble_) trouble_ = fmt::format("nvidia-smi gives no readings for GPU `{}`", printable(names[i]));
      continue;
    }
    positions_[row->uuid] = static_cast<int>(i);
    gpus_[i].room = std::max(row->reading->free, Mebibytes(row->reading->total.count() - most_driver_mib));
    note(*row);
  }
}

std::vector<DeviceRow> GpuWatch::await_first_round() {
  std::vector<DeviceRow> rows;
  for (heard_at_ = steady_now(); devices_.source() >= 0 && steady_now() < heard_at_ + longest_silence;) {
    pollfd source{devices_.source(), POLLIN, 0};
    ::poll(&source, 1, 100);
    for (const std::string& line : devices_.take_lines()) {
      auto row = parse_device_row(line);
      if (!row && complaint_.empty()) complaint_ = printable(trim(line));
      if (row && !rows.empty() && row->index == rows.front().index) return rows;
      if (row) rows.push_back(std::move(*row));
    }
  }
  give_up(devices_.source() >= 0 ? "does not answer" : "failed");
  return {};
}

void GpuWatch::give_up(std::string why) {
  devices_.stop();
  processes_.stop();
  positions_.clear();
  trouble_ = fmt::format("nvidia-smi {}{}", why, complaint_.empty() ? "" : " (" + complaint_ + ")");
}

void GpuWatch::read() {
  if (devices_.source() < 0) return;
  for (const std::string& line : devices_.take_lines()) {
    if (const auto row = parse_device_row(line)) note(*row);
  }
  for (const std::string& line : processes_.take_lines()) {
    if (const auto row = parse_process_row(line)) note(*row);
  }
  if (devices_.source() < 0) give_up("has ended");
}

void GpuWatch::note(const DeviceRow& row) {
  heard_at_ = steady_now();
  const auto position = positions_.find(row.uuid);
  if (position == positions_.end() || !row.reading) return;
  if (!meter_.note_device(position->second, *row.reading, heard_at_)) return;
  const Mebibytes room = gpus_[static_cast<std::size_t>(position->second)].room;
  use_[position->second] = Mebibytes(room.count() - row.reading->free.count());
}

void GpuWatch::note(const ProcessRow& row) {
  const auto position = positions_.find(row.uuid);
  auto owner = tasks_.end();
  for (int pid = row.pid; pid > 1 && owner == tasks_.end();
       pid = status_of(pid).value_or(ProcessStatus()).parent)
    owner = std::ranges::find_if(tasks_, [&](const auto& entry) { return entry.second.slot == pid; });
  // An id from another namespace may happen to be that of a task's process, but hardly on the same device.
  const auto may_be_there = [&](int device) {
    return position != positions_.end() ? device == position->second
                                        : gpus_[static_cast<std::size_t>(device)].room == Mebibytes();
  };
  if (owner == tasks_.end() || !row.used || std::ranges::none_of(owner->second.devices, may_be_there)) {
    if (position != positions_.end()) meter_.note_stranger(position->second);
    return;
  }
  std::map<int, Mebibytes>& listed = owner->second.processes[row.uuid];
  listed[row.pid] = *row.used;
  std::erase_if(listed,
                [&](const auto& entry) { return entry.first != row.pid && ::kill(entry.first, 0) != 0; });
  std::int64_t used = 0;
  for (const auto& entry : listed) used += entry.second.count();
  meter_.note_processes(owner->first, Mebibytes(used));
}

void GpuWatch::start(int member, int slot, GpuShare share) {
  read();
  if (share.devices.empty()) {
    share.devices.resize(gpus_.size());
    std::iota(share.devices.begin(), share.devices.end(), 0);
  }
  meter_.start(member, share, steady_now());
  tasks_[member] = {slot, std::move(share.devices), {}};
}

void GpuWatch::end(Ended& report) {
  if (!tasks_.contains(report.member)) return;
  read();
  const std::vector<int> devices = std::move(tasks_.extract(report.member).mapped().devices);
  for (const int device : devices) use_.erase(device);
  const sizing::GpuMeter::Account account = meter_.end(report.member, steady_now());
  const bool is_silent = steady_now() - heard_at_ > longest_silence;
  // What was seen before the readings stopped may be far from its peak.
  report.measurement.gpu =
      is_silent || devices_.source() < 0 ? GpuUse{.device_mem = account.use.device_mem} : account.use;
  // Slurm signals nvidia-smi too.
  if (report.kind != Ended::Kind::interrupted)
    report.gpu_trouble = is_silent && !trouble_ ? "nvidia-smi has stopped answering" : trouble_;
  const bool may_lack_room =
      report.kind == Ended::Kind::gpu_too_small ||
      (report.kind == Ended::Kind::error && report.exit_status > 0 && account.was_full);
  if (!may_lack_room || !account.had_company) return;
  report.cause = report.kind == Ended::Kind::error ? report.cause + " while the GPU that it shared was full"
                                                   : "ran out of memory on a GPU that it shared";
  report.kind = Ended::Kind::gpu_crowded;
}

}  // namespace stint::job
