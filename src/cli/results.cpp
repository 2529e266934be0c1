#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "project.hpp"
#include "run_description.hpp"
#include "sheet.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/graph/ids.hpp"
#include "stint/store/provenance.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using expr::Value;

/// The groups of columns, from left to right.
enum Group : int { identity, params, loops, result, resources };

class Collector {
 public:
  Collector(const Project& project, store::Store& store, bool has_all_runs)
      : project_(project), store_(store), provenance_(store), has_all_runs_(has_all_runs) {
    for (const char* name : {"task", has_all_runs ? "run" : "state"}) sheet.add_column(identity, name);
    for (const char* name : {"cpus", "gpus", "mem_mib", "time_min", "peak_mib", "wall_s", "cpu_s"})
      sheet.add_column(resources, name);
  }

  void add_latest(const store::TaskRecord& task) {
    const bool is_done = task.state == TaskState::done;
    const controller::Attempt* last = nullptr;
    for (const controller::Attempt& attempt : task.attempts) {
      if (!is_done || attempt.outcome == Outcome::ok) last = &attempt;
    }
    // The last attempt of a task that waits or was skipped is of other work.
    const bool is_current = task.state != TaskState::waiting && task.state != TaskState::skipped;
    auto production = last != nullptr ? provenance_.of_attempt(last->id) : std::nullopt;
    begin_row(task.id, production);
    sheet.set(identity, "", "state", Value::text(std::string(name_of(task.state))));
    if (is_done) add_result(task.id, store_.result(task.id), production);
    if (production && is_current) add_resources(production->attempt);
  }

  void add_success(std::int64_t attempt) {
    const auto production = provenance_.of_attempt(attempt);
    const std::string& task = production->attempt.task;
    begin_row(task, production);
    sheet.set(identity, "", "run", number(production->run));
    if (production->as_run && production->as_run->run != last_run_) {
      last_run_ = production->as_run->run;
      last_params_ = read_description(*production->as_run).params;
    }
    if (production->as_run) sheet.set(params, "params", "params", last_params_);
    add_result(task, production->result, production);
    add_resources(production->attempt);
  }

  void warn_of_gaps() const {
    if (unrecorded_ > 0) {
      print_error(
          fmt::format("stint: {} from before stint recorded {}; the loop values are those in the ids\n",
                      count_of(unrecorded_, "row") + (unrecorded_ == 1 ? " is" : " are"),
                      has_all_runs_ ? "parameters, loop values and replaced results" : "loop values"));
    }
    if (!malformed_.empty())
      print_error(fmt::format("stint: the result of `{}` is malformed, and is left out\n", malformed_));
  }

  Sheet sheet;

 private:
  void begin_row(const std::string& task, const std::optional<store::Production>& production) {
    sheet.add_row();
    sheet.set(identity, "", "task", Value::text(task));
    if (production && production->as_run) {
      for (const auto& [name, json] : production->as_run->variables)
        sheet.set(loops, "loop", name, read_json(json));
      return;
    }
    unrecorded_ += production ? 1 : 0;
    const std::vector<std::string_view> labels = split(task, '/');
    for (std::size_t i = 1; i < labels.size(); ++i)
      sheet.set(loops, "loop", variable_name(labels.front(), i - 1),
                Value::cell(graph::decode_label(labels[i])));
  }

  static Value read_json(const std::string& json) {
    try {
      return data::parse(json, "value.json");
    } catch (const Error&) {
      return Value::text(json);  // A path need not be UTF-8.
    }
  }

  std::string variable_name(std::string_view step, std::size_t position) {
    try {
      if (!std::exchange(has_tried_workflow_, true))
        workflow_ = project_.load_unchecked(store_.run().overrides);
    } catch (const Error&) {
      // The command must work while the workflow is broken.
    }
    const auto index = workflow_ ? workflow_->find_step(step) : std::nullopt;
    return index && position < workflow_->steps[*index].loops.size()
               ? workflow_->steps[*index].loops[position].variable
               : fmt::format("loop{}", position + 1);
  }

  void add_result(const std::string& task, const std::optional<std::string>& bytes,
                  const std::optional<store::Production>& production) {
    if (!bytes) return;
    try {
      const Value value =
          data::parse(*bytes, production && production->as_run ? production->as_run->result_file : "");
      sheet.set(result, "result", value.is(Value::Kind::table) ? "" : "value", value);
    } catch (const DiagnosticError&) {
      malformed_ = task;
    }
  }

  void add_resources(const controller::Attempt& attempt) {
    // What a restore took says nothing of the work.
    if (attempt.is_restored) return;
    const auto set = [&](const char* name, double amount) {
      sheet.set(resources, "", name, number(std::round(amount * 1000) / 1000));
    };
    const Request& request = attempt.request;
    const protocol::Measurement& measured = attempt.measurement;
    set("cpus", request.cpus.value_or(1));
    set("gpus", request.gpus);
    if (request.mem) set("mem_mib", static_cast<double>(request.mem->count()));
    if (request.time) set("time_min", static_cast<double>(request.time->count()));
    if (measured.peak_bytes)
      set("peak_mib", std::ceil(static_cast<double>(*measured.peak_bytes) / bytes_per_mib));
    if (measured.wall == Duration(0)) return;
    set("wall_s", measured.wall.count());
    set("cpu_s", measured.cpu.count());
  }

  const Project& project_;
  store::Store& store_;
  store::Provenance provenance_;
  bool has_all_runs_;
  bool has_tried_workflow_ = false;
  std::unique_ptr<const workflow::Workflow> workflow_;
  std::string last_run_;
  Value last_params_;
  std::size_t unrecorded_ = 0;
  std::string malformed_;
};

int results(const Invocation& invocation) {
  if (invocation.has("--csv") && invocation.has("--json"))
    throw Error("give `--csv` or `--json`, and not both");
  const Project project = Project::of_a_run(invocation);
  const auto store = project.require_latest();
  const std::string& typed = invocation.arguments.front();
  const bool has_all_runs = invocation.has("--all-runs");
  Collector collector(project, *store, has_all_runs);
  Sheet& sheet = collector.sheet;
  if (has_all_runs) {
    for (const std::int64_t attempt : store::Provenance(*store).successes(graph::normal_selector(typed)))
      collector.add_success(attempt);
  }
  if (sheet.is_empty()) {
    // It also refuses a name that means no task.
    project.for_each_task(*store, typed, [&](const store::TaskRecord& task) {
      if (!has_all_runs) collector.add_latest(task);
    });
  }
  const std::vector<std::string> fields = invocation.values("--sort");
  for (auto field = fields.rbegin(); field != fields.rend() && !sheet.is_empty(); ++field)
    sheet.sort_by(*field);

  if (invocation.has("--json")) {
    print_json(object({{"rows", sheet.as_json()}}));
  } else if (invocation.has("--csv")) {
    (::isatty(STDOUT_FILENO) != 0 ? print : print_verbatim)(sheet.as_csv());
  } else if (sheet.is_empty()) {
    print(fmt::format("No task of `{}` has succeeded.\n", printable(typed)));
  } else {
    sheet.drop_empty();
    if (!invocation.has("--verbose")) sheet.drop_constant(params);
    print(sheet.as_table());
  }
  if (!invocation.has("--quiet")) collector.warn_of_gaps();
  return exit_done;
}

}  // namespace

Command results_command() {
  return {"results",
          "Show a row for each task of a step: its loop values, result and resources",
          results,
          {"STEP", "A step, or a prefix of its tasks", 1, 1},
          {{"--all-runs", "", "", "A row for each success of any run, with its parameters"},
           {"--sort", "", "FIELD", "Order the rows by this field; --sort=-FIELD puts the largest first"},
           {"--csv", "", "", "Print CSV"},
           json_option()}};
}

}  // namespace stint::cli
