#include "stint/report/page.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "escape.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"

// The page is a fixed frame and one block of JSON. Its scripts put that JSON's text only into text nodes.
namespace stint::report {
namespace {

using expr::Value;

constexpr std::string_view frame =
#include "page/page.html.inc"
    ;
constexpr std::string_view style =
#include "page/page.css.inc"
    ;
constexpr std::string_view script =
#include "page/common.js.inc"
#include "page/graph.js.inc"
#include "page/timeline.js.inc"
#include "page/usage.js.inc"
#include "page/values.js.inc"
#include "page/workers.js.inc"
// It uses all of the others.
#include "page/main.js.inc"
    ;

/// With more tasks than this, large steps are charted from an even sample.
constexpr std::size_t most_tasks_charted = 200'000;
constexpr std::size_t largest_step_never_sampled = 1000;
constexpr std::size_t most_failures_shown = 200;
/// Of parameters, and of each step's results.
constexpr std::size_t most_rows_shown = 500;
constexpr std::size_t most_fields_shown = 30;

Value text(std::string_view bytes) { return Value::text(legible(bytes)); }

template <class Number>
Value number(Number amount) {
  return Value::number(static_cast<double>(amount));
}

Value hundredths(double amount) { return Value::number(std::round(amount * 100) / 100); }

Value object(std::initializer_list<expr::Table::Field> fields) {
  expr::Table table;
  for (const auto& [name, value] : fields) table.set(name, value);
  return Value::table(std::move(table));
}

template <class Items, class Convert>
Value list_of(const Items& items, Convert convert) {
  expr::List list;
  for (const auto& item : items) list.push_back(convert(item));
  return Value::list(std::move(list));
}

std::size_t size_of(const store::StepRecord& step) {
  return std::accumulate(step.counts.tasks.begin(), step.counts.tasks.end(), std::size_t{0});
}

/// In the order in which `readAttempt` in main.js takes it apart. Times are seconds from `origin`.
Value attempt_row(std::string_view label, const controller::Attempt& attempt, double submitted_at,
                  double origin) {
  const protocol::Measurement& measured = attempt.measurement;
  const Request& request = attempt.request;
  Value row = Value::list(
      {text(label), attempt.outcome ? text(name_of(*attempt.outcome)) : Value(),
       hundredths(submitted_at - origin),
       measured.started_at > 0 ? hundredths(measured.started_at - origin) : Value(),
       hundredths(measured.wall.count()), request.time ? number(request.time->count()) : Value(),
       measured.peak_bytes ? hundredths(static_cast<double>(*measured.peak_bytes) / bytes_per_mib) : Value(),
       request.mem ? number(request.mem->count()) : Value(), text(attempt.job_id), text(attempt.host),
       number(request.cpus.value_or(1)), hundredths(measured.cpu.count()), number(request.gpus)});
  if (!measured.gpu) return row;
  const GpuUse& gpu = *measured.gpu;
  const GpuShare share = attempt.sharing.gpu.value_or(GpuShare());
  const Mebibytes held =
      share.is_shared && share.mem.request > Mebibytes() ? share.mem.request : gpu.device_mem;
  expr::List cells = row.as_list();
  cells.insert(cells.end(), {gpu.peak ? number(gpu.peak->count()) : Value(),
                             held > Mebibytes() ? number(held.count()) : Value(),
                             gpu.busy ? hundredths(*gpu.busy) : Value()});
  return Value::list(std::move(cells));
}

Value step_data(const store::StepRecord& step, std::size_t stride, double origin, store::Archive& archive) {
  expr::Table counts;
  for (std::size_t state = 0; state < step.counts.tasks.size(); ++state)
    counts.set(std::string(name_of(static_cast<TaskState>(state))), number(step.counts.tasks[state]));
  expr::List attempts;
  std::size_t seen = 0;
  archive.for_each_task(step.name, std::nullopt, [&](const store::TaskRecord& task) {
    if (seen++ % stride != 0) return;
    const std::string_view label = std::string_view(task.id).substr(step.name.size());
    for (std::size_t i = 0; i < task.attempts.size(); ++i)
      attempts.push_back(attempt_row(label, task.attempts[i], task.attempts[i].sent_at, origin));
  });
  return object({{"name", text(step.name)},
                 {"counts", Value::table(std::move(counts))},
                 {"stride", number(stride)},
                 {"attempts", Value::list(std::move(attempts))}});
}

Value steps_data(double origin, store::Archive& archive) {
  const std::vector<store::StepRecord> steps = archive.steps();
  std::size_t tasks = 0;
  for (const store::StepRecord& step : steps) tasks += size_of(step);
  const std::size_t stride = divide_up(tasks, most_tasks_charted);
  return list_of(steps, [&](const store::StepRecord& step) {
    return step_data(step, size_of(step) > largest_step_never_sampled ? stride : 1, origin, archive);
  });
}

/// A list or a table is shown as its JSON.
Value shown(const Value& value) {
  constexpr std::size_t longest = 200;
  const auto scalar = expr::scalar_text(value);
  return text(printable(scalar                           ? *scalar
                        : value.is(Value::Kind::missing) ? ""
                                                         : data::to_json(value),
                        longest));
}

void add_parameters(const std::string& prefix, const expr::Table& table, expr::List& rows) {
  for (const auto& [name, value] : table) {
    if (value.is(Value::Kind::table) && value.as_table().size() > 0) {
      add_parameters(prefix + name + ".", value.as_table(), rows);
    } else if (rows.size() < most_rows_shown) {
      rows.push_back(Value::list({text(prefix + name), shown(value)}));
    }
  }
}

Value parameters_data(const Value& parameters) {
  expr::List rows;
  if (parameters.is(Value::Kind::table)) add_parameters("", parameters.as_table(), rows);
  return Value::list(std::move(rows));
}

/// For each step that has results, a row of fields for each of its first finished tasks.
Value results_data(const PageFacts& facts, store::Archive& archive) {
  expr::List steps;
  for (const store::StepRecord& step : archive.steps()) {
    expr::List rows;
    std::size_t done = 0;
    archive.for_each_task(step.name, TaskState::done, [&](const store::TaskRecord& task) {
      const Value result = done++ < most_rows_shown ? facts.result_of(task.id) : Value();
      if (result.is(Value::Kind::missing)) return;
      expr::List fields;
      for (const auto& [name, value] :
           (result.is(Value::Kind::table) ? result : object({{"value", result}})).as_table()) {
        if (fields.size() < most_fields_shown) fields.push_back(Value::list({text(name), shown(value)}));
      }
      rows.push_back(Value::list({text(task.id), Value::list(std::move(fields))}));
    });
    if (rows.empty()) continue;
    steps.push_back(object({{"name", text(step.name)},
                            {"rows", Value::list(std::move(rows))},
                            {"left", number(done - std::min(done, most_rows_shown))}}));
  }
  return Value::list(std::move(steps));
}

Value node_data(const StepNode& node) {
  return object({{"name", text(node.name)},
                 {"loops", list_of(node.loops, text)},
                 {"needs", list_of(node.needs, number<std::size_t>)}});
}

Value failure_data(const Failure& failure) {
  const store::TaskRecord& task = failure.first;
  return object({{"task", text(task.id)},
                 {"state", text(name_of(task.state))},
                 {"reason", text(task.reason)},
                 {"detail", text(task.detail)},
                 {"count", number(failure.count)},
                 {"others", list_of(failure.others, text)},
                 {"log", text(failure.log_end)},
                 {"logPath", text(failure.log_path)}});
}

Value workers_data(store::Archive& archive, double origin, double now) {
  return list_of(archive.workers(now), [&](const store::WorkerRecord& worker) {
    return object({{"name", text(worker.name)},
                   {"job", text(worker.job_id)},
                   {"host", text(worker.host)},
                   {"cpus", number(worker.capacity.cpus)},
                   {"gpus", number(worker.capacity.gpus)},
                   {"submitted", hundredths(worker.submitted_at - origin)},
                   {"started", worker.started_at > 0 ? hundredths(worker.started_at - origin) : Value()},
                   {"end", hundredths((worker.ended_at > 0 ? worker.ended_at : now) - origin)},
                   {"held", hundredths(worker.cpu_seconds_held(now))},
                   {"used", hundredths(worker.cpu_seconds_used)}});
  });
}

Value calls_data(store::Archive& archive) {
  protocol::CallCounts latest = archive.calls();
  return list_of(archive.calls(true), [&](const auto& call) {
    return object({{"command", text(call.first)},
                   {"latest", number(latest[call.first])},
                   {"all", number(call.second)}});
  });
}

/// With no `<`, nothing in it can end the element that holds it.
std::string as_script_data(const Value& value) {
  std::string safe;
  for (const char c : data::to_json(value))
    safe += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return safe;
}

}  // namespace

std::string to_html(const PageFacts& facts, store::Archive& archive) {
  const double origin = facts.run.started_at;
  const std::span<const Failure> failures(facts.failures.data(),
                                          std::min(facts.failures.size(), most_failures_shown));
  const std::string data =
      as_script_data(object({{"title", text(facts.title)},
                             {"state", text(facts.state)},
                             {"executor", text(facts.run.executor ? word_for(*facts.run.executor) : "")},
                             {"startedAt", number(origin)},
                             {"writtenAfter", hundredths(facts.written_at - origin)},
                             {"graph", list_of(facts.diagram, node_data)},
                             {"failureKinds", number(facts.failures.size())},
                             {"failures", list_of(failures, failure_data)},
                             {"parameters", parameters_data(facts.parameters)},
                             {"results", results_data(facts, archive)},
                             {"calls", calls_data(archive)},
                             {"workers", workers_data(archive, origin, facts.written_at)},
                             {"steps", steps_data(origin, archive)}}));
  std::string page;
  std::string_view rest = frame;
  const auto fill = [&](std::string_view slot, std::string_view content) {
    const std::size_t at = rest.find(slot);
    page.append(rest.substr(0, at)).append(content);
    rest.remove_prefix(at + slot.size());
  };
  fill("/*STYLE*/", style);
  fill("/*DATA*/", data);
  fill("/*SCRIPT*/", script);
  return page.append(rest);
}

}  // namespace stint::report
