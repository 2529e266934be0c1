#include "summary.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstring>

#include "failures.hpp"
#include "progress.hpp"
#include "stint/base/text.hpp"
#include "usage.hpp"
#include "workers.hpp"

namespace stint::cli {
namespace {

using runner::Ending;

/// In the unit that suits `scale`.
std::string memory_hours(double byte_seconds, double scale) {
  constexpr double gib = 1024 * bytes_per_mib;
  if (scale >= gib * 3600) return fmt::format("{:.1f} GiB-hours", byte_seconds / gib / 3600);
  return scale >= gib ? fmt::format("{:.1f} GiB-seconds", byte_seconds / gib)
                      : fmt::format("{:.1f} MiB-seconds", byte_seconds / bytes_per_mib);
}

std::string describe_memory(store::Archive& archive, const workflow::Workflow& workflow, bool is_list) {
  constexpr std::size_t most_advised = 3;
  constexpr double worth_saving = 256 * bytes_per_mib;
  const std::vector<store::MemoryUse> steps = archive.memory_use();
  double requested = 0;
  double used = 0;
  std::vector<std::string> advice;
  for (const store::MemoryUse& step : steps) {
    requested += step.requested;
    used += step.used;
    const auto index = workflow.find_step(step.step);
    if (!index || advice.size() == most_advised || 2 * step.used > step.requested ||
        (step.requested - step.used) / step.seconds < worth_saving)
      continue;
    if (learns(workflow, workflow.steps[*index], "mem")) continue;
    advice.push_back(fmt::format("`{}` (used {:.0f}%, at most {})", step.step,
                                 100 * step.used / step.requested,
                                 format_size(static_cast<double>(step.largest_peak))));
  }
  if (requested == 0) return {};
  return fmt::format("Memory: {} requested, {} used ({:.0f}%), while tasks ran.\n",
                     memory_hours(requested, requested), memory_hours(used, requested),
                     100 * used / requested) +
         (advice.empty()
              ? ""
              : fmt::format("  `{}` would save most in {}.\n",
                            is_list ? "--mem 'learn(...)'" : "mem = \"learn(...)\"", join(advice, ", ")));
}

std::string describe_queueing(store::Archive& archive, const workflow::Workflow& workflow) {
  constexpr double least_worth_saying = 60;
  const auto [queued, running] = archive.queued_and_running();
  const bool has_workers = std::any_of(workflow.steps.begin(), workflow.steps.end(),
                                       [](const workflow::Step& step) { return !step.workers.empty(); });
  if (has_workers || queued < std::max(running, least_worth_saying) || archive.calls()["sbatch"] < 2)
    return {};
  return fmt::format(
      "Tasks spent {:.0f}% of their time in the queue. `--workers auto` runs many side by side in a few "
      "jobs, which queue once.\n",
      100 * queued / (queued + running));
}

std::string headline(const RunReport& report) {
  const graph::StepCounts& total = report.total;
  const std::string elapsed = format_duration(report.elapsed);

  const std::string counts =
      describe(total) +
      (total.tolerated > 0 ? fmt::format(" ({} within `max_failures`)", total.tolerated) : "");
  switch (report.ending) {
    case Ending::succeeded:
      if (report.tasks_run + total.tolerated == 0)
        return fmt::format("{}: {}.\n", paint(Style::good, "Nothing to do"), counts);
      return fmt::format("{} in {}: {}{}.\n", paint(Style::good, "Finished"), elapsed, counts,
                         report.tasks_run < report.scripts_done
                             ? fmt::format("; this run did the work of {}", report.tasks_run)
                             : "");
    case Ending::failed:
      return fmt::format("{} after {}: {}.\n", paint(Style::bad, "Not finished"), elapsed, counts);
    case Ending::work_remains: return fmt::format("Work remains: {}.\n", counts);
    case Ending::stopped_by_signal: break;
  }
  return fmt::format("{} by signal {} ({}): {}.\n", paint(Style::warning, "Stopped"), report.signal,
                     ::strsignal(report.signal), counts);
}

}  // namespace

std::string summarize(const Project& project, store::Store& store, const workflow::Workflow& workflow,
                      const RunReport& report) {
  store::Archive archive(store);
  std::string text;
  if (count_in(report.total, TaskState::failed) + count_in(report.total, TaskState::cancelled) > 0) {
    text = describe(group_failures(archive, project.layout()), project.layout()) + "\n";
  }
  text += headline(report);
  if (report.tasks_restored > 0)
    text += fmt::format("Restored {} from the cache.\n", count_of(report.tasks_restored, "task"));
  if (report.tasks_run > 0 && report.ending != Ending::work_remains)
    text += describe_memory(archive, workflow, project.is_list()) + describe_processors(archive, workflow) +
            cli::describe(archive.workers(wall_now()), wall_now()) + describe_queueing(archive, workflow);
  if (store.run().executor == workflow::ExecutorKind::slurm)
    text += fmt::format("Slurm calls: {}.\n", describe(archive.calls()));
  if (report.ending == Ending::failed)
    text += fmt::format("{} runs only what is left.\n",
                        project.is_list() ? "The same command" : "`" + project.command_to_resume() + "`");
  if (project.is_list() && report.ending == Ending::succeeded && report.scripts_done > 0) {
    text += report.tasks_run == 0
                ? "`stint each --force` runs them again.\n"
                : fmt::format("`{}` shows what the commands printed.\n", project.command_line("logs each"));
  }
  if (report.ending == Ending::stopped_by_signal && store.run().has_ended) {
    text += fmt::format("The run is cancelled. `{}` runs only what is left.\n", project.command_to_resume());
  } else if (report.ending == Ending::stopped_by_signal) {
    const bool has_jobs =
        count_in(report.total, TaskState::queued) + count_in(report.total, TaskState::running) > 0;
    text +=
        fmt::format("{}Resume with `{}`, or cancel with `{}`.\n", has_jobs ? "Slurm jobs keep running. " : "",
                    project.command_to_resume(), project.command_line("cancel"));
  }
  return text;
}

void notify(const std::string& command, const std::string& folder, std::string_view summary,
            int exit_status) {
  const std::string script = fmt::format("cd {} && export STINT_EXIT_STATUS={} && exec bash -c {}",
                                         shell_quote(folder), exit_status, shell_quote(command));
  std::FILE* input = ::popen(script.c_str(), "we");
  if (input != nullptr) std::fwrite(summary.data(), 1, summary.size(), input);
  const int status = input == nullptr ? -1 : ::pclose(input);
  if (status != 0) {
    print_error(fmt::format("stint: warning: the `on_exit` command failed{}\n",
                            WIFEXITED(status) ? fmt::format(" with status {}", WEXITSTATUS(status)) : ""));
  }
}

}  // namespace stint::cli
