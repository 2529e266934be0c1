#include "stint/sizing/replay.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "command.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/expr/units.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using expr::Value;

double gib_hours(double byte_seconds) { return byte_seconds / (1024 * bytes_per_mib) / 3600; }

Value cost_json(const sizing::Cost& cost) {
  return object({{"requested_gib_h", number(gib_hours(cost.requested))},
                 {"used_gib_h", number(gib_hours(cost.used))},
                 {"wasted_gib_h", number(gib_hours(cost.wasted))},
                 {"efficiency", number(cost.efficiency())},
                 {"killed", number(cost.killed)}});
}

Value step_json(const sizing::StepSummary& step) {
  return object({{"name", text_or_null(step.step)},
                 {"task_count", number(step.tasks)},
                 {"as_run", step.unrequested > 0 ? Value() : cost_json(step.authors)},
                 {"learned", cost_json(step.learned)}});
}

std::vector<std::string> row_of(const sizing::StepSummary& step, std::string_view name) {
  const auto percent = [](const sizing::Cost& cost) {
    return fmt::format("{:.0f}%", 100 * cost.efficiency());
  };
  return {printable(name),
          std::to_string(step.tasks),
          step.unrequested > 0 ? "?" : fmt::format("{:.1f}", gib_hours(step.authors.wasted)),
          step.unrequested > 0 ? "?" : percent(step.authors),
          fmt::format("{:.1f}", gib_hours(step.learned.wasted)),
          percent(step.learned),
          std::to_string(step.learned.killed)};
}

void print_table(const sizing::ReplaySummary& summary, std::size_t most_steps) {
  std::vector<std::vector<std::string>> rows{{"", "", "as run", "", "learned", "", ""},
                                             {"STEP", "TASKS", "WASTED", "USED", "WASTED", "USED", "KILLED"}};
  for (std::size_t i = 0; i < std::min(most_steps, summary.steps.size()); ++i) {
    const std::string_view name = summary.steps[i].step;
    rows.push_back(row_of(summary.steps[i], name.substr(name.rfind(':') + 1)));
  }
  if (summary.steps.size() > most_steps)
    rows.push_back({fmt::format("({} more; see -v)", summary.steps.size() - most_steps)});
  rows.push_back(row_of(summary.total, "all"));
  print(tabulate(rows, {1, 2, 3, 4, 5, 6}) +
        "Waste is in GiB-hours, and includes what killed attempts held.\n");
  if (summary.total.unrequested > 0)
    print(fmt::format(
        "The trace has no memory request for {}, so their cost as run is unknown. Learning starts from {}.\n",
        count_of(summary.total.unrequested, "task"), format_size(sizing::default_guess)));
}

Value parse_trace(std::string_view bytes, std::string_view path) {
  data::Options options{.format = data::Format::tsv, .header = true};
  // Nextflow joins its cells with tabs and quotes none, so a `"` there is part of a tag.
  const std::string_view header = bytes.substr(0, bytes.find('\n'));
  if (contains(header, "\t") && !contains(header, "\"")) options.quotes = false;
  return data::parse(bytes, path, options);
}

std::optional<Mebibytes> pool_of(const Invocation& invocation, const std::vector<sizing::TraceRow>& rows) {
  if (!invocation.has("--pool")) return std::nullopt;
  const auto size = expr::read_literal(Value::cell(invocation.value("--pool")), Value::Kind::size);
  if (!size || !(size->amount() > 0 && size->amount() < 1e18)) {
    throw Error(fmt::format("`--pool` takes a size such as `256G`, but got `{}`",
                            printable(invocation.value("--pool"))));
  }
  const auto largest = std::ranges::max_element(rows, {}, &sizing::TraceRow::peak);
  if (largest != rows.end() && largest->peak > size->amount()) {
    throw Error(fmt::format("a task of `{}` used {}, which does not fit in a pool of {}",
                            printable(largest->step), format_size(largest->peak),
                            format_size(size->amount())));
  }
  return Mebibytes::at_least(size->amount());
}

int replay(const Invocation& invocation) {
  constexpr std::size_t steps_shown = 15;
  const std::string& path = invocation.arguments.front();
  const auto bytes = read_file(path, data::largest_file);
  if (!bytes) throw Error(fmt::format("the trace `{}` does not exist", printable(path)));
  const Value sheet = parse_trace(*bytes, path);
  const std::vector<sizing::TraceRow> rows = sizing::read_trace(sheet, path);
  const std::optional<Mebibytes> pool = pool_of(invocation, rows);
  const std::vector<sizing::Estimate> estimates = sizing::first_estimates(rows);
  const std::vector<double> requests = sizing::first_requests(estimates);
  if (invocation.has("--requests")) {
    std::string lines;
    for (const double request : requests) lines += format_number(request) + "\n";
    print(lines);
    return exit_done;
  }
  const sizing::ReplaySummary summary = sizing::summarize(rows, requests, sizing::read_failures(sheet, path));
  expr::List steps;
  for (const sizing::StepSummary& step : summary.steps) steps.push_back(step_json(step));
  const sizing::Cost pooled = pool ? sizing::replay_in_pool(rows, estimates, *pool) : sizing::Cost();
  if (invocation.has("--json")) {
    expr::Table total = step_json(summary.total).as_table();
    if (pool) {
      expr::Table cost = cost_json(pooled).as_table();
      cost.set("evicted", number(pooled.killed));
      total.set("pooled", Value::table(std::move(cost)));
    }
    print_json(object({{"total", Value::table(std::move(total))}, {"steps", Value::list(std::move(steps))}}));
    return exit_done;
  }
  print_table(summary, invocation.has("--verbose") ? summary.steps.size() : steps_shown);
  if (pool) {
    print(fmt::format("Learned and pooled in a worker of {}: {:.1f} wasted, {:.0f}% used, {} evicted.\n",
                      format_size(pool->bytes()), gib_hours(pooled.wasted), 100 * pooled.efficiency(),
                      count_of(pooled.killed, "task")));
  }
  return exit_done;
}

}  // namespace

Command replay_command() {
  return {"replay",
          "Try stint's memory sizing on the trace of a past run",
          replay,
          {"TRACE", "A CSV trace, or a Nextflow trace file", 1, 1},
          {{"--requests", "", "", "Print each row's first request in bytes, one a line"},
           {"--pool", "", "SIZE", "Also run the tasks in one worker with this much memory"},
           json_option()}};
}

}  // namespace stint::cli
