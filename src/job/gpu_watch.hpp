#pragma once

#include <map>
#include <set>
#include <utility>

#include "nvidia_smi.hpp"
#include "stint/protocol/job.hpp"

namespace stint::job {

/// Follows a worker's GPUs through nvidia-smi. If that fails, tasks go unmeasured, and nothing else changes.
class GpuWatch {
 public:
  /// Waits a few seconds at most for the first readings. `names` are as in CUDA_VISIBLE_DEVICES.
  explicit GpuWatch(const std::vector<std::string>& names);

  const std::vector<Gpu>& gpus() const { return gpus_; }
  /// To wait on.
  std::vector<int> sources() const { return {devices_.source(), processes_.source()}; }
  std::set<int> children() const { return {devices_.pid(), processes_.pid()}; }

  /// Takes in what has come.
  void read();
  /// How much of their room is in use, for the devices with news since the last call.
  std::map<int, Mebibytes> take_use() { return std::exchange(use_, {}); }
  /// With no `devices` in its share, the task has them all.
  void start(int member, int slot, GpuShare share);
  /// Adds what was measured to the report, and tells a crowded device from one that is too small.
  void end(protocol::Ended& report);

 private:
  /// One nvidia-smi that repeats its query, since one call cannot list both devices and processes.
  class Query {
   public:
    explicit Query(std::string_view option);
    Query(const Query&) = delete;
    Query& operator=(const Query&) = delete;
    ~Query();

    int source() const { return output_.get(); }
    int pid() const { return pid_; }
    /// Never blocks.
    std::vector<std::string> take_lines();
    void stop();

   private:
    int pid_;  ///< It is reaped only in the end, so that this stays its own.
    Descriptor output_;
    std::string unfinished_line_;
  };

  struct Task {
    int slot = 0;
    std::vector<int> devices;
    std::map<std::string, std::map<int, Mebibytes>> processes;  ///< By device.
  };

  std::vector<DeviceRow> await_first_round();
  void note(const DeviceRow& row);
  void note(const ProcessRow& row);
  void give_up(std::string why);

  Query devices_{device_query};
  Query processes_{process_query};
  std::vector<Gpu> gpus_;
  std::map<std::string, int> positions_;  ///< By UUID.
  std::map<int, Task> tasks_;
  std::map<int, Mebibytes> use_;
  sizing::GpuMeter meter_;
  Instant heard_at_;
  std::string complaint_;
  std::optional<std::string> trouble_;
};

}  // namespace stint::job
