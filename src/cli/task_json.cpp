#include "task_json.hpp"

#include <cmath>

#include "stint/graph/ids.hpp"
#include "terminal.hpp"

namespace stint::cli {

using expr::Value;

Value as_json(const store::TaskRecord& task, const protocol::Layout& layout) {
  const auto seconds = [](double amount) { return number(std::round(amount * 1000) / 1000); };
  expr::List attempts;
  for (const controller::Attempt& attempt : task.attempts) {
    const Request& request = attempt.request;
    const protocol::Measurement& measured = attempt.measurement;
    const bool is_measured = measured.wall > Duration(0);
    attempts.push_back(object({
        {"job_id", text_or_null(attempt.job_id)},
        {"outcome", attempt.outcome ? Value::text(std::string(name_of(*attempt.outcome))) : Value()},
        {"mem_mib", request.mem ? number(request.mem->count()) : Value()},
        {"cpus", number(request.cpus.value_or(1))},
        {"gpus", number(request.gpus)},
        {"time_min", request.time ? number(request.time->count()) : Value()},
        {"partition", text_or_null(request.partition)},
        {"peak_mib", measured.peak_bytes
                         ? number(Mebibytes::at_least(static_cast<double>(*measured.peak_bytes)).count())
                         : Value()},
        {"wall_s", is_measured ? seconds(measured.wall.count()) : Value()},
        {"cpu_s", is_measured ? seconds(measured.cpu.count()) : Value()},
        {"submitted_at", seconds(attempt.sent_at)},
        {"started_at", measured.started_at > 0 ? seconds(measured.started_at) : Value()},
        {"host", text_or_null(attempt.host)},
        {"exit_status", attempt.exit_status ? number(*attempt.exit_status) : Value()},
        {"cause", text_or_null(attempt.cause)},
        {"why", text_or_null(attempt.why)},
        {"sizing", text_or_null(attempt.sizing)},
        {"log", Value::text(attempt.log_path(layout))},
    }));
  }
  return object({{"id", Value::text(task.id)},
                 {"step", Value::text(std::string(graph::step_of(task.id)))},
                 {"state", Value::text(std::string(name_of(task.state)))},
                 {"reason", text_or_null(task.reason)},
                 {"detail", text_or_null(task.detail)},
                 {"attempts", Value::list(std::move(attempts))}});
}

}  // namespace stint::cli
