#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <thread>
#include <utility>

#include "failures.hpp"
#include "progress.hpp"
#include "project.hpp"
#include "run_list.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "task_json.hpp"
#include "workers.hpp"

namespace stint::cli {
namespace {

using expr::Value;

void for_each_chosen(const Invocation& invocation, const Project& project, store::Store& snapshot,
                     const std::function<void(const store::TaskRecord&)>& visit) {
  if (invocation.arguments.empty()) store::Archive(snapshot).for_each_task("", std::nullopt, visit);
  for (const std::string& typed : invocation.arguments) project.for_each_task(snapshot, typed, visit);
}

Value parameters_as_json(const store::Run& run) {
  expr::List items;
  for (const workflow::Override& given : run.overrides)
    items.push_back(object(
        {{"file", text_or_null(given.file)}, {"set", text_or_null(given.file.empty() ? given.text : "")}}));
  return Value::list(std::move(items));
}

/// As the workflow sets it now. Empty if it has none, or cannot be read.
std::string params_file_of(const Project& project) {
  try {
    return project.is_list() ? "" : project.settings_despite_mistakes().params_file;
  } catch (const Error&) {
    return {};
  }
}

/// All of the workflow's runs, unless `--name` picks one, or none has a name.
std::vector<protocol::Layout> runs_to_list(const Invocation& invocation, const Project& project) {
  std::vector<protocol::Layout> layouts;
  if (invocation.has("--name")) return layouts;
  for (const std::string& name : project.run_names()) layouts.push_back(project.layout().named(name));
  if (!layouts.empty()) layouts.push_back(project.layout().named(""));
  return layouts;
}

void print_as_json(const Invocation& invocation, const Project& project, store::Store& snapshot) {
  constexpr std::size_t chunk = 1 << 16;
  const auto json = [](const Value& value) { return std::string(trim(data::to_json(value))); };
  store::Archive archive(snapshot);
  const auto holder = live_controller(project.layout());
  const store::Run run = snapshot.run();
  const std::vector<store::StepRecord> steps = archive.steps();
  const RunState state = state_of(run, steps, holder.has_value());
  const RunTimes times = times_of(run, state, archive);
  // Written as it is read, since there may be a million tasks.
  std::string text = fmt::format(
      R"({{"state":{},"name":{},"started_at":{},"elapsed_s":{},"parameters":{},"params_file":{},"runs":{},"executor":{},"controller":{},"slurm_calls":{},"slurm_calls_of_all_runs":{},"steps":{},"workers":{},"tasks":[)",
      json(Value::text(std::string(name_of(state)))), json(text_or_null(project.layout().name())),
      json(run.number > 0 ? seconds_as_json(times.started_at) : Value()),
      json(run.number > 0 ? seconds_as_json(times.elapsed.count()) : Value()), json(parameters_as_json(run)),
      json(text_or_null(params_file_of(project))),
      json(as_json(list_runs(runs_to_list(invocation, project)))),
      json(run.executor ? Value::text(std::string(word_for(*run.executor))) : Value()),
      json(holder ? object({{"host", Value::text(holder->host)}, {"pid", number(holder->pid)}}) : Value()),
      json(as_json(archive.calls())), json(as_json(archive.calls(true))), json(as_json(steps)),
      json(cli::as_json(archive.workers(wall_now()), wall_now())));
  std::string_view separator = "\n";
  for_each_chosen(invocation, project, snapshot, [&](const store::TaskRecord& task) {
    (text += std::exchange(separator, ",\n")) += json(cli::as_json(task, project.layout()));
    if (text.size() > chunk) print(std::exchange(text, {}));
  });
  print(text + "]}\n");
}

std::string list_tasks(const Invocation& invocation, const Project& project, store::Store& snapshot) {
  std::vector<std::vector<std::string>> rows{{"TASK", "STATE", "JOB", "REQUEST", "PEAK", "TIME", ""}};
  for_each_chosen(invocation, project, snapshot, [&](const store::TaskRecord& task) {
    const controller::Attempt last = task.attempts.empty() || task.state == TaskState::waiting
                                         ? controller::Attempt()
                                         : task.attempts.back();
    const protocol::Measurement& measured = last.measurement;
    rows.push_back({task.id, std::string(name_of(task.state)), last.job_id, describe(last.request),
                    measured.peak_bytes ? format_size(static_cast<double>(*measured.peak_bytes)) : "",
                    measured.wall > Duration(0) ? format_duration(measured.wall) : "",
                    printable(task.reason)});
  });
  return tabulate(rows, {4, 5});
}

std::string headline(const Project& project, store::Store& snapshot, const store::Run& run,
                     const std::vector<store::StepRecord>& steps) {
  const auto holder = live_controller(project.layout());
  const RunState state = state_of(run, steps, holder.has_value());
  std::string text =
      fmt::format("{}: {}", project.title(), state == RunState::not_started ? "not started" : name_of(state));
  if (holder && state == RunState::running) {
    text += fmt::format(" for {}, as process {} on {}",
                        format_duration(Duration(std::max(0.0, std::floor(wall_now() - run.started_at)))),
                        holder->pid, holder->host);
    if (const auto left = time_left(steps); left && *left > Duration(1))
      text += fmt::format("; about {} left", format_duration(*left));
  } else if (state == RunState::interrupted) {
    text += fmt::format("; it has no controller, and `{}` resumes it", project.command_line("run"));
  }
  if (state == RunState::not_started) {
    const std::vector<std::string> names = project.run_names();
    return text + (names.empty() ? "" : "; the runs here are " + printable(join(names, ", "))) + "\n";
  }
  store::Archive archive(snapshot);
  text += "\nStarted " + format_date(run.started_at);
  if (state != RunState::running)
    text += ", and ran for " + format_duration(times_of(run, state, archive).elapsed);
  text += (run.overrides.empty() ? "" : ", with " + describe(run.overrides)) + ".\n";
  const std::string file = params_file_of(project);
  return text +
         (file.empty() ? "" : fmt::format("The workflow reads parameters from {}.\n", printable(file)));
}

std::string overview(const Project& project, store::Store& snapshot,
                     const std::vector<store::StepRecord>& steps, std::size_t most_rows) {
  const store::Run run = snapshot.run();
  std::string text = headline(project, snapshot, run, steps) + draw_steps(steps, most_rows);
  const std::vector<store::WorkerRecord> workers = store::Archive(snapshot).workers(wall_now());
  text += cli::describe(workers, wall_now()) + list_live(workers, wall_now());
  std::vector<std::string> limits;
  for (const auto& [name, amount] : snapshot.changed_limits()) limits.push_back(describe_limit(name, amount));
  if (!limits.empty()) text += fmt::format("Until this run finishes, {}.\n", join(limits, ", "));
  if (run.executor == workflow::ExecutorKind::slurm && !steps.empty())
    text += fmt::format("Slurm calls: {}.\n", describe(store::Archive(snapshot).calls()));
  return text;
}

/// Returns once the run is no longer running.
void watch(const Project& project, bool is_silent) {
  constexpr std::size_t other_rows = 6;
  const bool is_live = is_live_terminal();
  LiveBlock block;
  std::string last;
  for (Duration pause{0}; live_controller(project.layout()); std::this_thread::sleep_for(pause)) {
    const Instant began = steady_now();
    if (const auto snapshot = is_silent ? nullptr : project.snapshot(); snapshot && is_live) {
      block.draw(overview(project, *snapshot, store::Archive(*snapshot).steps(),
                          std::max(terminal_size().rows, other_rows + 2) - other_rows));
    } else if (snapshot) {
      const std::string line = describe(total_of(store::Archive(*snapshot).steps())) + "\n";
      if (std::exchange(last, line) != line) print(line);
    }
    pause = std::max(Duration(1), 10 * (steady_now() - began));
  }
  block.erase();
}

/// Returns once none of them is running.
void watch(const std::vector<protocol::Layout>& runs, bool is_silent) {
  const auto is_running = [](const protocol::Layout& layout) { return live_controller(layout).has_value(); };
  LiveBlock block;
  for (Duration pause{0}; std::ranges::any_of(runs, is_running); std::this_thread::sleep_for(pause)) {
    const Instant began = steady_now();
    if (!is_silent && is_live_terminal()) block.draw(tabulate(list_runs(runs), Folders::hidden));
    pause = std::max(Duration(1), 10 * (steady_now() - began));
  }
  block.erase();
}

int status(const Invocation& invocation) {
  const Project project =
      invocation.arguments.empty() ? Project::of_any_run(invocation) : Project::of_a_run(invocation);
  std::vector<protocol::Layout> runs = runs_to_list(invocation, project);
  std::erase_if(runs, [](const protocol::Layout& layout) { return !try_stamp_of(layout.database()); });
  const bool lists_runs = runs.size() > 1 && invocation.arguments.empty();
  if (const bool is_silent = invocation.has("--json") || invocation.has("--quiet"); invocation.has("--watch"))
    lists_runs ? watch(runs, is_silent) : watch(project, is_silent);
  const bool needs_run = !invocation.arguments.empty() || (!lists_runs && !stamp_of(project.workflow_path()));
  auto snapshot = needs_run ? project.require_latest() : project.latest();
  const bool shows_one = snapshot || !lists_runs;
  if (!snapshot) snapshot = store::Store::in_memory([] {});

  if (invocation.has("--json")) {
    print_as_json(invocation, project, *snapshot);
  } else if (!invocation.arguments.empty()) {
    print(list_tasks(invocation, project, *snapshot));
  } else if (shows_one) {
    store::Archive archive(*snapshot);
    const std::vector<store::StepRecord> steps = archive.steps();
    const graph::StepCounts total = total_of(steps);
    print(overview(project, *snapshot, steps, steps.size()));
    if (invocation.has("--verbose")) print("\n" + list_tasks(invocation, project, *snapshot));
    if (count_in(total, TaskState::failed) + count_in(total, TaskState::cancelled) > 0)
      print(describe(group_failures(archive, project.layout()), project.layout()));
  }
  if (lists_runs && !invocation.has("--json")) {
    print(fmt::format("{}{}`{} --name NAME` shows one of them.\n", shows_one ? "\n" : "",
                      tabulate(list_runs(runs), Folders::hidden),
                      project.command_line("status", Project::Name::left_out)));
  }
  return exit_done;
}

}  // namespace

Command status_command() {
  return {"status",
          "Show how the run stands, from any terminal; makes no Slurm call",
          status,
          {"[TASK...]", "List these tasks or prefixes", 0, -1},
          {{"--watch", "-w", "", "Keep showing it until the controller stops"}, json_option()}};
}

}  // namespace stint::cli
