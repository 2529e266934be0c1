#include "stint/controller/records.hpp"

#include <algorithm>

#include "stint/base/text.hpp"

namespace stint::controller {

std::string describe(const FailureCause& cause) {
  using Kind = FailureCause::Kind;
  const std::string aside = cause.detail.empty() ? "" : " (" + printable(cause.detail) + ")";
  switch (cause.kind) {
    case Kind::quoted:
    case Kind::gpu_too_small:
    case Kind::gpu_crowded: break;
    case Kind::stopped_on_notice: return "exited with status 0 after the notice of its time limit";
    case Kind::cancelled: return "it was cancelled";
    case Kind::job_cancelled: return "its job was cancelled" + aside;
    case Kind::out_of_memory: return "it ran out of memory";
    case Kind::timeout: return "it ran out of time";
    case Kind::node_failure: return "its node failed" + aside;
    case Kind::preempted: return "it was preempted";
    case Kind::no_report: return "its job ended without a report" + aside;
    case Kind::no_start: return "its job ended before it could start the task: " + printable(cause.detail);
    case Kind::can_never_start: return "its job can never start" + aside;
  }
  return cause.detail;
}

Mebibytes Attempt::memory_held() const {
  const Mebibytes peak(sharing.memory ? measurement.peak_bytes.value_or(0) >> 20U : 0);
  return std::max(request.mem.value_or(Mebibytes()), peak);
}

Mebibytes Attempt::gpu_size() const {
  const Mebibytes measured = measurement.gpu.value_or(GpuUse()).device_mem;
  return measured > Mebibytes() || !sharing.gpu ? measured : sharing.gpu->type_mem;
}

}  // namespace stint::controller
