#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/sizing/gpu_meter.hpp"

// What nvidia-smi is asked, and what it and programs that use GPUs say.
namespace stint::job {

inline constexpr std::string_view device_query =
    "--query-gpu=index,uuid,memory.total,memory.used,memory.free,utilization.gpu,compute_mode,name";
inline constexpr std::string_view process_query = "--query-compute-apps=pid,gpu_uuid,used_memory";

struct DeviceRow {
  std::string index;
  std::string uuid;
  std::string model;
  bool is_exclusive = false;
  std::optional<sizing::GpuMeter::Reading> reading;  ///< Nothing if its memory is `[N/A]` or the like.
};

struct ProcessRow {
  int pid = 0;
  std::string uuid;
  std::optional<Mebibytes> used;
};

// Nothing for any other line, such as a complaint.
std::optional<DeviceRow> parse_device_row(std::string_view line);
std::optional<ProcessRow> parse_process_row(std::string_view line);

/// The row that an entry of CUDA_VISIBLE_DEVICES stands for. Null if that is not certain, or it is a MIG
/// device.
const DeviceRow* find_device(const std::vector<DeviceRow>& rows, std::string_view name, bool is_in_pci_order);

bool says_gpu_lacked_memory(std::string_view log);

}  // namespace stint::job
