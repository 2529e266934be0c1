#include <fmt/core.h>

#include "failures.hpp"
#include "project.hpp"
#include "stint/base/text.hpp"
#include "stint/controller/controller.hpp"

#include "task_json.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using controller::Attempt;

constexpr std::size_t most_explained = 10;

std::string why_it_ran(const store::TaskRecord& task, std::size_t position) {
  if (task.attempts[position].is_resumed)
    return fmt::format("attempt {} left a checkpoint to resume from", position);
  if (position > 0 && task.attempts[position - 1].outcome != Outcome::ok)
    return fmt::format("attempt {} did not succeed", position);
  return task.attempts[position].why;
}

std::string describe(const store::TaskRecord& task, std::size_t position) {
  const Attempt& attempt = task.attempts[position];
  std::string text =
      fmt::format("attempt {}: {}", position + 1, attempt.outcome ? name_of(*attempt.outcome) : "in flight");
  if (!attempt.job_id.empty()) text += ", job " + attempt.job_id;
  if (!attempt.host.empty()) text += " on " + attempt.host;
  text += attempt.cause.empty() ? "\n" : ": " + attempt.cause + "\n";
  const std::string request = stint::describe(attempt.request);
  text += fmt::format("  ran because {}\n  asked for {}\n{}", why_it_ran(task, position),
                      request.empty() ? "the site's defaults" : request, indent(attempt.sizing, "    "));
  const protocol::Measurement& measured = attempt.measurement;
  if (measured.wall > Duration(0)) {
    text += fmt::format(
        "  used {}{} of CPU in {}, after waiting {}\n",
        measured.peak_bytes ? format_size(static_cast<double>(*measured.peak_bytes)) + " and " : "",
        format_duration(measured.cpu), format_duration(measured.wall),
        format_duration(Duration(std::max(0.0, measured.started_at - task.submitted_at[position]))));
  }
  return text;
}

/// A command that does what the task's job would, from the workflow as it is now.
std::string repeat_command(const workflow::Workflow& workflow, const protocol::TaskSpec& spec) {
  std::string text = "(cd " + shell_quote(workflow.folder);
  for (const protocol::OutputSpec& output : spec.outputs) {
    if (parent_of(output.path) != ".") text += " && mkdir -p -- " + shell_quote(parent_of(output.path));
  }
  for (const std::string& module : spec.modules) text += " && module load " + shell_quote(module);
  if (!spec.conda.empty()) text += " && conda activate " + shell_quote(spec.conda);
  text += " && env STINT_RESULT=" + shell_quote(join_path(workflow.folder, spec.result_path));
  for (const auto& [name, value] : spec.env) text += fmt::format(" {}={}", name, shell_quote(value));
  if (!spec.container.empty()) text += " apptainer exec " + shell_quote(spec.container);
  return text + " bash -euo pipefail -c " + shell_quote(spec.script) + ")";
}

/// What the workflow file, as it is now, says of the tasks.
class Outlook {
 public:
  Outlook(const Project& project, store::Store& snapshot, std::vector<std::string> tasks)
      : workflow_(project.load(snapshot.run().overrides)) {
    graph::Options options = project.graph_options();
    options.targets = std::move(tasks);
    options.ignore_existing_outputs = true;
    graph_.emplace(*workflow_, disk_, snapshot, std::move(options));
    graph_->advance();
    estimator_.emplace(*graph_, &snapshot);
    for (const graph::StepIndex step : workflow_->order) {
      for (const graph::TaskIndex task : graph_->members(step))
        tasks_[graph_->id(task)] = {task, graph_->forecast(task)};
    }
  }

  /// Empty unless it would run again.
  std::string next_run(const std::string& id) const {
    const auto found = tasks_.find(id);
    return found != tasks_.end() && found->second.second.first == graph::Forecast::will_run
               ? found->second.second.second
               : "";
  }

  /// Empty unless every value in its script is known.
  std::string command(const store::TaskRecord& task) {
    const auto found = tasks_.find(task.id);
    if (found == tasks_.end() || task.state == TaskState::skipped) return {};
    const graph::TaskIndex index = found->second.first;
    const auto request = task.attempts.empty() ? estimator_->request(index) : task.attempts.back().request;
    const auto work = request ? graph_->peek_work(index, *request) : std::nullopt;
    return work ? repeat_command(*workflow_, work->spec) : "";
  }

 private:
  std::unique_ptr<const workflow::Workflow> workflow_;
  graph::Disk disk_{graph::Disk::Access::read_only};
  std::optional<graph::Graph> graph_;
  std::optional<controller::Estimator> estimator_;
  std::map<std::string, std::pair<graph::TaskIndex, std::pair<graph::Forecast, std::string>>> tasks_;
};

std::string describe(const Project& project, const store::TaskRecord& task, const std::string& next_run,
                     const std::string& command) {
  std::string text = fmt::format("{} {} {}{}{}\n{}", paint(Style::bold, task.id),
                                 task.state == TaskState::failed ? "has" : "is", name_of(task.state),
                                 task.reason.empty() ? "" : ": ", task.reason, indent(task.detail, "  "));
  for (std::size_t i = 0; i < task.attempts.size(); ++i) text += describe(task, i);
  if (const Attempt* attempt = fatal_attempt(task))
    text += indent(end_of_log(project.layout(), *attempt, 5), "  | ");
  if (task.state == TaskState::done && !next_run.empty())
    text += fmt::format("The next run would run it again, because {}.\n", next_run);
  if (!command.empty()) text += "To repeat it by hand:\n" + command + "\n";
  return text;
}

int explain(const Invocation& invocation) {
  const Project project(invocation);
  const auto snapshot = project.require_snapshot();
  std::vector<store::TaskRecord> tasks;
  std::vector<std::string> ids;
  std::size_t selected = 0;
  project.for_each_task(*snapshot, invocation.arguments.front(), [&](const store::TaskRecord& task) {
    if (++selected > most_explained && !invocation.has("--verbose") && !invocation.has("--json")) return;
    tasks.push_back(task);
    ids.push_back(task.id);
  });
  std::optional<Outlook> outlook;
  try {
    outlook.emplace(project, *snapshot, std::move(ids));
  } catch (const Error& error) {
    print_error(fmt::format("stint: warning: this leaves out what only the workflow file can tell: {}\n",
                            error.what()));
  }

  expr::List items;
  std::vector<std::string> texts;
  for (const store::TaskRecord& task : tasks) {
    const std::string next_run = outlook ? outlook->next_run(task.id) : "";
    const std::string command = outlook ? outlook->command(task) : "";
    texts.push_back(describe(project, task, next_run, command));
    expr::Table fields = as_json(task, project.layout()).as_table();
    fields.set("next_run", text_or_null(next_run));
    fields.set("command", text_or_null(command));
    items.push_back(expr::Value::table(std::move(fields)));
  }
  if (selected > tasks.size())
    texts.push_back(
        fmt::format("{} not shown; -v shows all\n", count_of(selected - tasks.size(), "more task")));
  invocation.has("--json") ? print_json(object({{"tasks", expr::Value::list(std::move(items))}}))
                           : print(join(texts, "\n"));
  return exit_done;
}

}  // namespace

Command explain_command() {
  return {"explain",
          "Say why a task waits or ran, and how its request was worked out",
          explain,
          {"TASK", "A task, a prefix or a Slurm job id", 1, 1},
          {json_option()}};
}

}  // namespace stint::cli
