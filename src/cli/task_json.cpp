#include "task_json.hpp"

#include <cmath>

#include "stint/graph/ids.hpp"
#include "terminal.hpp"

namespace stint::cli {

using expr::Value;

Value seconds_as_json(double seconds) { return number(std::round(seconds * 1000) / 1000); }

Value as_json(const protocol::CallCounts& calls) {
  expr::Table table;
  for (const auto& [command, count] : calls) table.set(command, number(count));
  return Value::table(std::move(table));
}

expr::Table fields_of(const graph::StepCounts& counts, expr::Table fields) {
  for (std::size_t state = 0; state < counts.tasks.size(); ++state)
    fields.set(std::string(name_of(static_cast<TaskState>(state))), number(counts.tasks[state]));
  fields.set("more_to_come", Value::boolean(counts.open_loops > 0));
  return fields;
}

Value as_json(const std::vector<store::StepRecord>& steps) {
  expr::List items;
  for (const store::StepRecord& step : steps) {
    expr::Table fields = fields_of(step.counts, object({{"name", Value::text(step.name)}}).as_table());
    fields.set("pending_reason", text_or_null(step.pending_reason));
    items.push_back(Value::table(std::move(fields)));
  }
  return Value::list(std::move(items));
}

Value as_json(const store::TaskRecord& task, const protocol::Layout& layout) {
  const auto seconds = seconds_as_json;
  expr::List attempts;
  for (const controller::Attempt& attempt : task.attempts) {
    const Request& request = attempt.request;
    const protocol::Measurement& measured = attempt.measurement;
    const bool is_measured = measured.wall > Duration(0);
    const GpuUse gpu = measured.gpu.value_or(GpuUse());
    const Mebibytes gpu_mem = attempt.sharing.gpu.value_or(GpuShare()).mem.request;
    attempts.push_back(object({
        {"job_id", text_or_null(attempt.job_id)},
        {"outcome", attempt.outcome ? Value::text(std::string(name_of(*attempt.outcome))) : Value()},
        {"mem_mib", request.mem ? number(request.mem->count()) : Value()},
        {"cpus", number(request.cpus.value_or(1))},
        {"gpus", number(request.gpus)},
        {"gpu_mem_mib", gpu_mem > Mebibytes() ? number(gpu_mem.count()) : Value()},
        {"time_min", request.time ? number(request.time->count()) : Value()},
        {"partition", text_or_null(request.partition)},
        {"peak_mib", measured.peak_bytes
                         ? number(Mebibytes::at_least(static_cast<double>(*measured.peak_bytes)).count())
                         : Value()},
        {"gpu_peak_mib", gpu.peak ? number(gpu.peak->count()) : Value()},
        {"gpu_busy", gpu.busy ? number(std::round(*gpu.busy * 1000) / 1000) : Value()},
        {"wall_s", is_measured ? seconds(measured.wall.count()) : Value()},
        {"cpu_s", is_measured ? seconds(measured.cpu.count()) : Value()},
        {"submitted_at", seconds(attempt.sent_at)},
        {"started_at", measured.started_at > 0 ? seconds(measured.started_at) : Value()},
        {"host", text_or_null(attempt.host)},
        {"exit_status", attempt.exit_status ? number(*attempt.exit_status) : Value()},
        {"cause", text_or_null(attempt.cause)},
        {"restored", Value::boolean(attempt.is_restored)},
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
