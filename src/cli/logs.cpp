#include <fmt/core.h>

#include <cmath>
#include <thread>
#include <utility>

#include "failures.hpp"
#include "project.hpp"
#include "standing.hpp"
#include "stint/base/text.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using controller::Attempt;
using expr::Value;

constexpr std::size_t chunk = 1 << 20;
constexpr std::size_t longest_in_json = 64 * chunk;

/// Prints the attempt's log from `offset` on, and returns where it got to.
std::int64_t print_log(const protocol::Layout& layout, const Attempt& attempt, std::int64_t offset) {
  const auto [begin, end] = log_range(layout, attempt);
  for (offset = std::max(offset, begin); offset < end;) {
    const std::string bytes =
        read_range(attempt.log_path(layout), offset, std::min(chunk, static_cast<std::size_t>(end - offset)));
    if (bytes.empty()) break;
    print_verbatim(bytes);
    offset += static_cast<std::int64_t>(bytes.size());
  }
  return offset;
}

/// The one that ran as this job, if `typed` is a job's id, and else the one asked for or the last.
const Attempt* chosen_attempt(const store::TaskRecord& task, const std::string& typed, std::size_t wanted) {
  if (wanted > 0) return wanted <= task.attempts.size() ? &task.attempts[wanted - 1] : nullptr;
  for (auto attempt = task.attempts.rbegin(); attempt != task.attempts.rend(); ++attempt) {
    if (attempt->job_id == typed || protocol::JobId::parse(attempt->job_id).submission == typed)
      return &*attempt;
  }
  return task.attempts.empty() ? nullptr : &task.attempts.back();
}

std::string describe_state(const store::TaskRecord& task) {
  return fmt::format("its state is {}{}{}", name_of(task.state), task.reason.empty() ? "" : ": ",
                     task.reason);
}

/// A task can fail, wait or be skipped without a new attempt, and its last log then tells another story.
void warn_if_outdated(const store::TaskRecord& task, const Attempt* shown) {
  const bool rests_on_attempt = task.state == TaskState::done || task.state == TaskState::queued ||
                                task.state == TaskState::running || fatal_attempt(task) != nullptr;
  if (rests_on_attempt || shown == nullptr || shown != &task.attempts.back()) return;
  print_error(fmt::format("stint: this output is from an earlier run; `{}` has not run since, and {}\n",
                          task.id, describe_state(task)));
}

/// Prints the attempt that is under way and each later one, until the task or the controller ends.
void follow(const Project& project, store::TaskRecord task) {
  const auto is_in_flight = [&] {
    return task.state == TaskState::queued || task.state == TaskState::running;
  };
  // While it waits, its last attempt is over, and may be an earlier run's.
  const bool awaits_next = task.attempts.empty() || task.state == TaskState::waiting;
  std::size_t position = task.attempts.size() - (awaits_next ? 0 : 1);
  if (!awaits_next) warn_if_outdated(task, &task.attempts.back());
  std::int64_t offset = 0;
  for (;; std::this_thread::sleep_for(Duration(0.5))) {
    // Asked first, so that what a controller publishes as it leaves is still read.
    const bool has_controller = live_controller(project.layout()).has_value();
    store::Archive(*project.require_latest())
        .for_each_task(std::string(task.id), std::nullopt, [&](const store::TaskRecord& latest) {
          if (latest.id == task.id) task = latest;
        });
    while (position < task.attempts.size()) {
      offset = print_log(project.layout(), task.attempts[position], offset);
      if (position + 1 == task.attempts.size()) break;
      offset = 0;
      print_error(fmt::format("==> {}, attempt {} <==\n", task.id, ++position + 1));
    }
    if (!has_controller || (!is_in_flight() && task.state != TaskState::waiting)) break;
  }
  if (is_in_flight() && !task.attempts.empty()) {
    print_error(fmt::format("stint: no controller is left to tell when `{}` ends; its job writes to {}\n",
                            task.id, display_path(task.attempts.back().log_path(project.layout()))));
  } else if (task.state != TaskState::done) {
    print_error(fmt::format("stint: `{}` did not finish; {}\n", task.id, describe_state(task)));
  }
}

/// Zero unless `--attempt` was given.
std::size_t wanted_attempt(const Invocation& invocation) {
  if (!invocation.has("--attempt")) return 0;
  const double wanted = parse_number(invocation.value("--attempt")).value_or(0);
  if (wanted >= 1 && wanted < 1e9 && wanted == std::floor(wanted)) return static_cast<std::size_t>(wanted);
  throw Error(fmt::format("`--attempt` takes a whole number from 1, but got `{}`",
                          printable(invocation.value("--attempt"))));
}

Value log_json(const protocol::Layout& layout, const store::TaskRecord& task, const Attempt* attempt) {
  const bool has_run = attempt != nullptr;
  return object({{"id", Value::text(task.id)},
                 {"attempt", has_run ? number(attempt - task.attempts.data() + 1) : Value()},
                 {"log", has_run ? Value::text(attempt->log_path(layout)) : Value()},
                 {"text", has_run ? Value::text(read_log(layout, *attempt, longest_in_json)) : Value()}});
}

void print_alone(const protocol::Layout& layout, const store::TaskRecord& task, const Attempt* attempt) {
  if (attempt == nullptr)
    return print_error(fmt::format("stint: `{}` has not run; {}\n", task.id, describe_state(task)));
  warn_if_outdated(task, attempt);
  if (print_log(layout, *attempt, 0) > attempt->log_begin) return;
  print_error(
      task.attempts.size() == 1
          ? fmt::format("stint: `{}` has written nothing\n", task.id)
          : fmt::format("stint: attempt {} of `{}` has written nothing; `--attempt N` shows another\n",
                        attempt - task.attempts.data() + 1, task.id));
}

int logs(const Invocation& invocation) {
  const Project project = Project::of_a_run(invocation);
  const std::string& typed = invocation.arguments.front();
  const std::size_t wanted = wanted_attempt(invocation);
  for (const char* flag : {"--attempt", "--json"}) {
    if (invocation.has("--follow") && invocation.has(flag))
      throw Error(fmt::format("`--follow` does not go with `{}`", flag));
  }
  std::vector<store::TaskRecord> tasks;
  project.for_each_task(*project.require_latest(), typed,
                        [&](const store::TaskRecord& task) { tasks.push_back(task); });
  if (tasks.size() == 1 && wanted > tasks[0].attempts.size())
    throw Error(fmt::format("`{}` has had {}", tasks[0].id, count_of(tasks[0].attempts.size(), "attempt")));

  if (invocation.has("--follow")) {
    if (tasks.size() > 1)
      throw Error(
          fmt::format("`{}` selects {} tasks, but only one can be followed", printable(typed), tasks.size()),
          "name one, such as `" + tasks[0].id + "`");
    follow(project, tasks.front());
  } else if (invocation.has("--json")) {
    expr::List items;
    for (const store::TaskRecord& task : tasks) {
      const Attempt* attempt = chosen_attempt(task, typed, wanted);
      warn_if_outdated(task, attempt);
      items.push_back(log_json(project.layout(), task, attempt));
    }
    print_json(object({{"tasks", Value::list(std::move(items))}}));
  } else if (tasks.size() == 1) {
    print_alone(project.layout(), tasks[0], chosen_attempt(tasks[0], typed, wanted));
  } else {
    std::string_view separator;
    for (const store::TaskRecord& task : tasks) {
      // A log need not end its last line.
      print(fmt::format("{}{}\n", std::exchange(separator, "\n"),
                        paint(Style::bold, "==> " + task.id + " <==")));
      const Attempt* attempt = chosen_attempt(task, typed, wanted);
      warn_if_outdated(task, attempt);
      if (attempt != nullptr) print_log(project.layout(), *attempt, 0);
    }
  }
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
