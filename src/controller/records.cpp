#include "stint/controller/records.hpp"

#include "stint/base/text.hpp"

namespace stint::controller {

std::string describe(const FailureCause& cause) {
  using Kind = FailureCause::Kind;
  const std::string aside = cause.detail.empty() ? "" : " (" + printable(cause.detail) + ")";
  switch (cause.kind) {
    case Kind::quoted: break;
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

}  // namespace stint::controller
