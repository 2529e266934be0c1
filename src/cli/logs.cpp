#include <fmt/core.h>

#include <thread>

#include "failures.hpp"
#include "project.hpp"
#include "stint/base/text.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using controller::Attempt;

constexpr std::size_t chunk = 1 << 20;

/// Prints the attempt's log from `offset` on, and returns where it got to.
std::int64_t print_log(const protocol::Layout& layout, const Attempt& attempt, std::int64_t offset) {
  const auto [begin, end] = log_range(layout, attempt);
  for (offset = std::max(offset, begin); offset < end;) {
    const std::string bytes =
        read_range(layout.log(attempt.job), offset, std::min(chunk, static_cast<std::size_t>(end - offset)));
    if (bytes.empty()) break;
    print(bytes);
    offset += static_cast<std::int64_t>(bytes.size());
  }
  return offset;
}

/// The one that ran as this job, if `typed` is a job's id, and else the one asked for or the last.
const Attempt* chosen_attempt(const store::TaskRecord& task, const std::string& typed, std::size_t wanted) {
  if (wanted > 0) return wanted <= task.attempts.size() ? &task.attempts[wanted - 1] : nullptr;
  for (auto attempt = task.attempts.rbegin(); attempt != task.attempts.rend(); ++attempt) {
    if (attempt->job_id == typed || attempt->job_id.starts_with(typed + "_")) return &*attempt;
  }
  return task.attempts.empty() ? nullptr : &task.attempts.back();
}

void follow(const Project& project, const std::string& id) {
  std::optional<protocol::JobKey> shown;
  std::int64_t offset = 0;
  for (bool goes_on = true; goes_on;) {
    const bool has_controller = protocol::Lock::holder(project.layout()).has_value();
    goes_on = false;
    store::Archive(*project.require_snapshot())
        .for_each_task(id, std::nullopt, [&](const store::TaskRecord& task) {
          goes_on = has_controller && (task.state == TaskState::waiting || task.state == TaskState::queued ||
                                       task.state == TaskState::running);
          // While it waits, its last attempt is an earlier run's.
          if (task.attempts.empty() || (goes_on && task.state == TaskState::waiting && !shown)) return;
          const Attempt& attempt = task.attempts.back();
          if (shown && *shown != attempt.job) {
            print_error(fmt::format("==> {}, next attempt <==\n", id));
            offset = 0;
          }
          shown = attempt.job;
          offset = print_log(project.layout(), attempt, offset);
        });
    if (goes_on) std::this_thread::sleep_for(Duration(0.5));
  }
}

int logs(const Invocation& invocation) {
  const Project project(invocation);
  const std::string& typed = invocation.arguments.front();
  const double wanted =
      invocation.has("--attempt") ? parse_number(invocation.value("--attempt")).value_or(-1) : 0;
  if (invocation.has("--attempt") && !(wanted >= 1 && wanted < 1e9))
    throw Error("`--attempt` takes a number from 1");
  std::vector<store::TaskRecord> tasks;
  project.for_each_task(*project.require_snapshot(), typed,
                        [&](const store::TaskRecord& task) { tasks.push_back(task); });
  if (invocation.has("--follow")) {
    if (tasks.size() > 1)
      throw Error(
          fmt::format("`{}` selects {} tasks, but only one can be followed", printable(typed), tasks.size()),
          "name one, such as `" + tasks[0].id + "`");
    follow(project, tasks.front().id);
    return exit_done;
  }

  expr::List items;
  for (const store::TaskRecord& task : tasks) {
    const Attempt* attempt = chosen_attempt(task, typed, static_cast<std::size_t>(wanted));
    if (invocation.has("--json")) {
      items.push_back(object({{"id", expr::Value::text(task.id)},
                              {"log", attempt == nullptr ? expr::Value()
                                                         : expr::Value::text(read_log(
                                                               project.layout(), *attempt, 64 * chunk))}}));
      continue;
    }
    if (tasks.size() > 1) print(paint(Style::bold, fmt::format("==> {} <==", task.id)) + "\n");
    if (attempt != nullptr && print_log(project.layout(), *attempt, 0) > attempt->log_begin) continue;
    if (tasks.size() > 1) continue;
    print_error(attempt != nullptr
                    ? fmt::format("stint: `{}` has written nothing\n", task.id)
                    : fmt::format("stint: `{}` has {}; its state is {}{}{}\n", task.id,
                                  task.attempts.empty()
                                      ? "not run"
                                      : "had only " + count_of(task.attempts.size(), "attempt"),
                                  name_of(task.state), task.reason.empty() ? "" : ": ", task.reason));
  }
  if (invocation.has("--json")) print_json(object({{"tasks", expr::Value::list(std::move(items))}}));
  return exit_done;
}

}  // namespace

Command logs_command() {
  return {
      "logs",
      "Print a task's output",
      logs,
      {"TASK", "A task, a prefix or a Slurm job id", 1, 1},
      {{"--follow", "", "", "Keep printing until the task ends; so does a -f with no workflow file after it"},
       {"--attempt", "", "N", "That of the Nth attempt, and not the last"},
       json_option()}};
}

}  // namespace stint::cli
