#include "nvidia_smi.hpp"

#include <algorithm>
#include <array>

#include "stint/base/text.hpp"

namespace stint::job {
namespace {

std::vector<std::string_view> cells_of(std::string_view line) {
  std::vector<std::string_view> cells = split(line, ',');
  for (std::string_view& cell : cells) cell = trim(cell);
  return cells;
}

std::optional<double> amount_in(std::string_view cell) {
  const auto number = parse_number(cell);
  return number && *number >= 0 && *number < 1e9 ? number : std::nullopt;
}

std::optional<Mebibytes> size_in(std::string_view cell) {
  const auto mib = amount_in(cell);
  return mib ? std::optional(Mebibytes(static_cast<std::int64_t>(*mib))) : std::nullopt;
}

}  // namespace

std::optional<DeviceRow> parse_device_row(std::string_view line) {
  const auto cells = cells_of(line);
  if (cells.size() < 8 || !amount_in(cells[0])) return std::nullopt;
  DeviceRow row{std::string(cells[0]), std::string(cells[1]), std::string(cells[7]),
                contains(to_lower(cells[6]), "exclusive")};
  const auto total = size_in(cells[2]);
  const auto used = size_in(cells[3]);
  const auto free = size_in(cells[4]);
  if (total && used && free) row.reading = {*total, *used, *free, std::nullopt};
  if (const auto percent = amount_in(cells[5]); percent && row.reading)
    row.reading->busy = std::min(1.0, *percent / 100);
  return row;
}

std::optional<ProcessRow> parse_process_row(std::string_view line) {
  const auto cells = cells_of(line);
  if (cells.size() != 3) return std::nullopt;
  // A process that has no id here is still on the device.
  return ProcessRow{static_cast<int>(amount_in(cells[0]).value_or(0)), std::string(cells[1]),
                    size_in(cells[2])};
}

const DeviceRow* find_device(const std::vector<DeviceRow>& rows, std::string_view name,
                             bool is_in_pci_order) {
  // nvidia-smi counts in PCI order, and CUDA by default from the fastest. Both count only what a cgroup
  // allows.
  const bool indices_agree = is_in_pci_order || std::ranges::all_of(rows, [&](const DeviceRow& row) {
                               return row.model == rows.front().model;
                             });
  const auto found = std::ranges::find_if(rows, [&](const DeviceRow& row) {
    // CUDA takes the start of a UUID too.
    return name.starts_with("GPU-") ? row.uuid.starts_with(name) : indices_agree && row.index == name;
  });
  return found == rows.end() ? nullptr : &*found;
}

bool says_gpu_lacked_memory(std::string_view log) {
  // Of PyTorch, the CUDA libraries, TensorFlow, JAX and CuPy.
  constexpr std::array phrases{
      "cuda out of memory",          "cuda error: out of memory",  "hip out of memory",
      "cuda_error_out_of_memory",    "cudaerrormemoryallocation",  "cublas_status_alloc_failed",
      "cudnn_status_alloc_failed",   "oom when allocating tensor", "resource_exhausted: out of memory",
      "cuda.memory.outofmemoryerror"};
  const std::string lower = to_lower(log);
  return std::ranges::any_of(phrases, [&](const char* phrase) { return contains(lower, phrase); });
}

}  // namespace stint::job
