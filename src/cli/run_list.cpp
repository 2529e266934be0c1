#include "run_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "progress.hpp"
#include "stint/base/text.hpp"
#include "task_json.hpp"

namespace stint::cli {
namespace {

using expr::Value;

std::optional<ListedRun> look_at(const protocol::Layout& layout) {
  const bool has_controller = live_controller(layout).has_value();
  const auto snapshot = store::Store::open_snapshot(layout);
  if (!snapshot) return std::nullopt;
  ListedRun listed{layout.name(), snapshot->run()};
  if (!has_controller) runner::catch_up(*snapshot, layout, listed.run.folder);
  store::Archive archive(*snapshot);
  const std::vector<store::StepRecord> steps = archive.steps();
  listed.state = state_of(listed.run, steps, has_controller);
  listed.counts = total_of(steps);
  listed.times = times_of(listed.run, listed.state, archive);
  listed.cost = archive.cost(listed.times.started_at + listed.times.elapsed.count());
  listed.calls = archive.calls(true);
  return listed;
}

std::string describe_cost(const store::Cost& cost) {
  const auto held = [](double seconds, std::string_view what) {
    if (seconds >= 3600) return fmt::format("{:.1f} {}-h", seconds / 3600, what);
    return seconds >= 60 ? fmt::format("{:.0f} {}-min", seconds / 60, what)
                         : fmt::format("{:.0f} {}-s", seconds, what);
  };
  return held(cost.cpu_seconds, "CPU") + (cost.gpu_seconds > 0 ? ", " + held(cost.gpu_seconds, "GPU") : "");
}

/// With the workflow's file, if that is what tells two runs in a folder apart.
std::string place_of(const store::Run& run) {
  const std::string_view file = name_of(run.workflow);
  std::string place = run.folder;
  if (const auto home = environment_variable("HOME"); home && home != "/" && is_within(place, *home))
    place.replace(0, home->size(), "~");
  if (file != "stint.toml" && file.ends_with(".toml")) place += fmt::format(" ({})", file);
  return printable(place);
}

std::int64_t sum_of(const protocol::CallCounts& calls) {
  std::int64_t sum = 0;
  for (const auto& entry : calls) sum += entry.second;
  return sum;
}

Style style_of(RunState state) {
  if (state == RunState::succeeded) return Style::good;
  if (state == RunState::running) return Style::active;
  return state == RunState::failed ? Style::bad : Style::warning;
}

}  // namespace

std::vector<ListedRun> list_runs(const std::vector<protocol::Layout>& layouts) {
  std::vector<ListedRun> runs;
  for (const protocol::Layout& layout : layouts) {
    try {
      if (auto listed = look_at(layout)) runs.push_back(std::move(*listed));
    } catch (const Error& error) {
      print_error(fmt::format("stint: warning: a run is left out: {}\n", error.what()));
    }
  }
  std::ranges::stable_sort(runs, {}, [](const ListedRun& listed) { return listed.times.started_at; });
  return runs;
}

protocol::CallCounts calls_of(const std::vector<ListedRun>& runs) {
  protocol::CallCounts calls{{"sbatch", 0}, {"squeue", 0}, {"sacct", 0}};
  for (const ListedRun& listed : runs) {
    for (const auto& [command, count] : listed.calls) calls[command] += count;
  }
  return calls;
}

std::string tabulate(const std::vector<ListedRun>& runs, Folders folders) {
  std::vector<std::vector<std::string>> rows{
      {"FOLDER", "NAME", "STATE", "STARTED", "TIME", "COST", "CALLS", "TASKS"}};
  for (const ListedRun& listed : runs) {
    rows.push_back({place_of(listed.run), listed.name.empty() ? "-" : listed.name,
                    paint(style_of(listed.state), name_of(listed.state)),
                    format_date(listed.times.started_at), format_duration(listed.times.elapsed),
                    describe_cost(listed.cost), std::to_string(sum_of(listed.calls)),
                    describe(listed.counts)});
  }
  if (folders == Folders::shown) {
    const protocol::CallCounts calls = calls_of(runs);
    return tabulate(rows, {4, 5, 6}) +
           fmt::format("Slurm calls: {} in all ({}).\n", sum_of(calls), describe(calls));
  }
  for (std::vector<std::string>& row : rows) row.erase(row.begin());
  return tabulate(rows, {3, 4, 5});
}

Value as_json(const std::vector<ListedRun>& runs) {
  expr::List items;
  for (const ListedRun& listed : runs) {
    items.push_back(object({{"folder", Value::text(listed.run.folder)},
                            {"workflow", Value::text(listed.run.workflow)},
                            {"name", text_or_null(listed.name)},
                            {"state", Value::text(std::string(name_of(listed.state)))},
                            {"started_at", seconds_as_json(listed.times.started_at)},
                            {"elapsed_s", seconds_as_json(listed.times.elapsed.count())},
                            {"counts", Value::table(fields_of(listed.counts))},
                            {"cpu_s", seconds_as_json(listed.cost.cpu_seconds)},
                            {"gpu_s", seconds_as_json(listed.cost.gpu_seconds)},
                            {"slurm_calls", as_json(listed.calls)}}));
  }
  return Value::list(std::move(items));
}

}  // namespace stint::cli
