#include "job/nvidia_smi.hpp"

#include <doctest/doctest.h>

// These lines were written from nvidia-smi's manual, and are no real device's.
namespace stint::job {
namespace {

TEST_CASE("a device's row, with what it does not support") {
  const auto row =
      parse_device_row("1, GPU-ab12, 40960, 4608, 35731, 37, Exclusive_Process, NVIDIA A100, SXM4");
  REQUIRE(row);
  CHECK(row->is_exclusive);
  CHECK(row->reading->free == Mebibytes(35731));
  CHECK(row->reading->busy == 0.37);
  CHECK_FALSE(parse_device_row("0, GPU-a, 40960, 13, 40000, [N/A], Default, A100")->reading->busy);
  CHECK_FALSE(
      parse_device_row("0, GPU-a, [Insufficient Permissions], [N/A], [N/A], 0, Default, A100")->reading);
  CHECK_FALSE(parse_device_row("Failed to initialize NVML: Driver/library version mismatch"));
}

TEST_CASE("a process's row") {
  CHECK(parse_process_row("4339, GPU-a, 480")->used == Mebibytes(480));
  CHECK_FALSE(parse_process_row("4339, GPU-a, [N/A]")->used);
  CHECK(parse_process_row("[N/A], GPU-a, 480")->pid == 0);
  CHECK_FALSE(parse_process_row("No running processes found"));
}

TEST_CASE("a name in CUDA_VISIBLE_DEVICES is matched only where that is certain") {
  std::vector<DeviceRow> rows{{"0", "GPU-ab12", "A100"}, {"1", "GPU-cd34", "A100"}};
  CHECK(find_device(rows, "1", false) == &rows[1]);
  CHECK(find_device(rows, "2", false) == nullptr);
  CHECK(find_device(rows, "MIG-cd34", false) == nullptr);
  rows[0].model = "T4";
  CHECK(find_device(rows, "1", false) == nullptr);
  CHECK(find_device(rows, "1", true) == &rows[1]);
  CHECK(find_device(rows, "GPU-cd", false) == &rows[1]);
}

TEST_CASE("a lack of GPU memory is told from a lack of the node's") {
  CHECK(says_gpu_lacked_memory("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"));
  CHECK(says_gpu_lacked_memory("failed to allocate: CUDA_ERROR_OUT_OF_MEMORY"));
  CHECK_FALSE(says_gpu_lacked_memory("java.lang.OutOfMemoryError: Java heap space\nout of memory"));
}

}  // namespace
}  // namespace stint::job
