#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "failures.hpp"
#include "progress.hpp"
#include "project.hpp"
#include "standing.hpp"
#include "stint/base/text.hpp"
#include "stint/controller/controller.hpp"
#include "stint/graph/ids.hpp"
#include "stint/graph/preview.hpp"
#include "task_json.hpp"
#include "terminal.hpp"
#include "usage.hpp"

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

std::string describe_request(const Attempt& attempt) {
  std::string text = stint::describe(attempt.request);
  const GpuShare gpu = attempt.sharing.gpu.value_or(GpuShare());
  if (gpu.is_shared)
    text += gpu.fraction > 0 ? fmt::format("; {:.3g} of that GPU", gpu.fraction) : "; a share of that GPU";
  if (gpu.mem.request > Mebibytes())
    text += fmt::format("; {} of GPU memory", format_size(gpu.mem.request.bytes()));
  return text;
}

std::string describe_attempt(const store::TaskRecord& task, std::size_t position, bool sees_all_cpu) {
  const Attempt& attempt = task.attempts[position];
  std::string text =
      fmt::format("attempt {}: {}", position + 1, attempt.outcome ? name_of(*attempt.outcome) : "in flight");
  if (!attempt.job_id.empty()) text += ", job " + attempt.job_id;
  if (!attempt.host.empty()) text += " on " + attempt.host;
  text += attempt.cause.empty() ? "\n" : ": " + attempt.cause + "\n";
  const std::string request = describe_request(attempt);
  text += fmt::format("  ran because {}\n  asked for {}\n{}", why_it_ran(task, position),
                      request.empty() ? "the site's defaults" : request, indent(attempt.sizing, "    "));
  for (const std::string& move : attempt.moved) text += "  " + move + "\n";
  const protocol::Measurement& measured = attempt.measurement;
  if (measured.wall > Duration(0)) {
    text += fmt::format(
        "  used {}{} of CPU in {}, after waiting {}\n",
        measured.peak_bytes ? format_size(static_cast<double>(*measured.peak_bytes)) + " and " : "",
        format_duration(measured.cpu), format_duration(measured.wall),
        format_duration(Duration(std::max(0.0, measured.started_at - attempt.sent_at))));
  }
  return text + indent(describe_processors(attempt, sees_all_cpu), "  ");
}

/// A command that does what the task's job would, from the workflow as it is now.
std::string repeat_command(const workflow::Workflow& workflow, const protocol::TaskSpec& spec,
                           bool has_gpus) {
  const std::string result = join_path(workflow.folder, spec.result_path);
  std::set<std::string_view> folders{parent_of(spec.result_path)};
  for (const protocol::OutputSpec& output : spec.outputs) folders.insert(parent_of(output.path));
  std::string text = "(cd " + shell_quote(workflow.folder) + " && mkdir -p --";
  for (const std::string_view folder : folders) text += " " + shell_quote(folder);
  text += " && export STINT_RESULT=" + shell_quote(result);
  if (contains(spec.script, "TMPDIR")) text += R"sh( TMPDIR="$(mktemp -d)")sh";
  for (const auto& [name, value] : spec.env) text += fmt::format(" {}={}", name, shell_quote(value));
  for (const std::string& module : spec.modules) text += " && module load " + shell_quote(module);
  if (!spec.conda.empty()) text += " && conda activate " + shell_quote(spec.conda);
  text += " &&";
  if (!spec.container.empty())
    text += fmt::format(" apptainer exec {}{}", has_gpus ? "--nv " : "", shell_quote(spec.container));
  return text + " bash -euo pipefail -c " + shell_quote(spec.script) + ")";
}

/// What the workflow file, as it is now, says of some tasks under these parameters.
class Outlook {
 public:
  Outlook(const Project& project, store::Store& snapshot, std::vector<workflow::Override> overrides,
          const std::vector<store::TaskRecord>& tasks)
      : workflow_(project.load_unchecked(std::move(overrides))) {
    std::set<std::string> targets;
    for (const store::TaskRecord& task : tasks)
      targets.emplace(tasks.size() > most_explained ? graph::step_of(task.id) : std::string_view(task.id));
    graph::Options options = project.graph_options(&snapshot);
    options.targets.assign(targets.begin(), targets.end());
    graph_.emplace(*workflow_, disk_, snapshot, std::move(options));
    graph_->advance();
    estimator_.emplace(*graph_, &snapshot);
    graph::Preview preview(*graph_);
    for (const graph::StepIndex step : workflow_->order) {
      for (const graph::TaskIndex task : graph_->members(step)) {
        const graph::Prediction prediction = preview.forecast(task);
        tasks_[graph_->id(task)] = {task, prediction.forecast, describe(prediction)};
      }
    }
  }

  /// Empty unless it would run.
  std::string why_it_would_run(const std::string& id) const {
    return reason_for(id, graph::Forecast::will_run);
  }
  std::string why_it_would_stop(const std::string& id) const {
    return reason_for(id, graph::Forecast::will_fail);
  }

  bool runs_on_its_own_cpus(const store::TaskRecord& task) const {
    const auto step = workflow_->find_step(graph::step_of(task.id));
    return step && workflow_->steps[*step].run && !controller::starts_steps(workflow_->steps[*step]);
  }

  /// Empty unless every value in its script is known.
  std::string command(const store::TaskRecord& task) {
    const auto found = tasks_.find(task.id);
    if (found == tasks_.end() || task.state == TaskState::skipped) return {};
    const graph::TaskIndex index = found->second.index;
    const auto request = task.attempts.empty() ? estimator_->request(index) : task.attempts.back().request;
    const auto work = request ? graph::Preview(*graph_).work(index, *request) : std::nullopt;
    return work ? repeat_command(*workflow_, work->spec, request->gpus > 0) : "";
  }

  /// What can keep a task back once all that it needs is done. Empty for any other task.
  std::string restraints(const store::TaskRecord& task, store::Store& snapshot) {
    const auto found = tasks_.find(task.id);
    if (task.state != TaskState::waiting || found == tasks_.end() || !graph_->is_ready(found->second.index))
      return {};
    const graph::StepIndex index = graph_->step(found->second.index);
    const workflow::Step& step = workflow_->steps[index];
    const LimitId own_limit{LimitId::Kind::step, step.name};
    LimitAmounts limits = snapshot.changed_limits();
    for (const auto& [name, amount] : workflow_->settings.limits)
      limits.emplace(LimitId::named(name), amount);
    if (const auto most = graph_->peek_max_parallel(index)) limits.emplace(own_limit, *most);
    std::vector<std::string> named;
    for (const auto& [limit, amount] : limits) {
      const bool is_used = limit.kind == LimitId::Kind::pool &&
                           std::ranges::find(step.uses, limit.name, &workflow::Let::name) != step.uses.end();
      if (limit == own_limit || limit.name.empty() || is_used) named.push_back(describe_limit(limit, amount));
    }
    std::string text = fmt::format("it needs room under each limit: {}\n", join(named, ", "));
    const auto executor = snapshot.run().executor;
    if (!step.workers.empty() && !step.local && executor == workflow::ExecutorKind::slurm)
      text += fmt::format("it needs room in a running worker of `{}`; `stint status` lists those\n",
                          step.workers);
    if (executor == workflow::ExecutorKind::allocation) {
      text += "it needs free cores and memory on a node of the allocation\n";
    } else if (step.local || executor == workflow::ExecutorKind::local) {
      text += "it needs free cores and memory on this machine\n";
    }
    if (learns(*workflow_, step, "mem") || learns(*workflow_, step, "time") ||
        learns(*workflow_, step, "gpu_mem"))
      text += "a step that has not been measured yet sends a few probes first\n";
    return text;
  }

 private:
  struct Known {
    graph::TaskIndex index = 0;
    graph::Forecast forecast = graph::Forecast::may_run;
    std::string why;
  };

  std::string reason_for(const std::string& id, graph::Forecast forecast) const {
    const auto found = tasks_.find(id);
    return found == tasks_.end() || found->second.forecast != forecast ? "" : found->second.why;
  }

  std::unique_ptr<const workflow::Workflow> workflow_;
  graph::Disk disk_{graph::Disk::Access::read_only};
  std::optional<graph::Graph> graph_;
  std::optional<controller::Estimator> estimator_;
  std::map<std::string, Known> tasks_;
};

struct Explanation {
  store::TaskRecord task;
  std::string holdup;     ///< Lines on what an unfinished task waits for, beyond its `reason`.
  std::string next_run;   ///< Why the next run would run it.
  std::string next_stop;  ///< Why the next run would stop at it.
  std::string command;
  bool sees_all_cpu = false;
};

std::vector<Explanation> explanations_of(const Project& project, store::Store& snapshot,
                                         const std::vector<store::TaskRecord>& tasks) {
  const store::Run run = snapshot.run();
  std::optional<Outlook> as_run;
  // A run that has succeeded leaves its parameters behind.
  std::optional<Outlook> as_next_run;
  std::string left_out;
  try {
    as_run.emplace(project, snapshot, run.overrides, tasks);
    const Parameters next = project.parameters(run);
    left_out = describe(next.left_out());
    if (next.overrides() != run.overrides) as_next_run.emplace(project, snapshot, next.overrides(), tasks);
  } catch (const Error& error) {
    print_error(fmt::format("stint: warning: this leaves out what only the workflow file can tell: {}\n",
                            error.what()));
  }
  const bool has_controller = live_controller(project.layout()).has_value();
  std::vector<Explanation> all;
  for (const store::TaskRecord& task : tasks) {
    Explanation& one = all.emplace_back(Explanation{task});
    if (as_run) {
      one.holdup = as_run->restraints(task, snapshot);
      const Outlook& next = as_next_run ? *as_next_run : *as_run;
      one.next_run = next.why_it_would_run(task.id);
      one.next_stop = next.why_it_would_stop(task.id);
      if (!one.next_run.empty() && !left_out.empty() && as_run->why_it_would_run(task.id).empty())
        one.next_stop = fmt::format("it goes without {}, unless `--reset-params` is given", left_out);
      one.command = as_run->command(task);
      one.sees_all_cpu = as_run->runs_on_its_own_cpus(task);
    }
    const bool is_in_flight = task.state == TaskState::queued || task.state == TaskState::running;
    if (!has_controller && (is_in_flight || !one.holdup.empty()))
      one.holdup =
          fmt::format("no controller is running, and `{}` starts one\n", project.command_line("run"));
  }
  return all;
}

std::string explanation_text(const Project& project, const Explanation& explanation) {
  const store::TaskRecord& task = explanation.task;
  std::string text = fmt::format("{} {} {}{}{}\n", paint(Style::bold, task.id),
                                 task.state == TaskState::failed ? "has" : "is", name_of(task.state),
                                 task.reason.empty() ? "" : ": ", task.reason);
  text += indent(task.detail, "  ") + indent(explanation.holdup, "  ");
  for (std::size_t i = 0; i < task.attempts.size(); ++i)
    text += describe_attempt(task, i, explanation.sees_all_cpu);
  if (const Attempt* attempt = fatal_attempt(task))
    text += indent(end_of_log(project.layout(), *attempt, 5), "  | ");
  if (task.state == TaskState::done && !explanation.next_run.empty())
    text += fmt::format("The next run would run it again, because {}.\n", explanation.next_run);
  if (task.state == TaskState::done && !explanation.next_stop.empty())
    text += fmt::format("{} would stop at it, because {}.\n",
                        explanation.next_run.empty() ? "The next run" : "But it", explanation.next_stop);
  if (!explanation.command.empty()) text += "To repeat it by hand:\n" + explanation.command + "\n";
  return text;
}

expr::Value explanation_json(const Project& project, const Explanation& explanation) {
  expr::Table fields = as_json(explanation.task, project.layout()).as_table();
  fields.set("next_run", text_or_null(explanation.next_run));
  fields.set("next_stop", text_or_null(explanation.next_stop));
  fields.set("command", text_or_null(explanation.command));
  return expr::Value::table(std::move(fields));
}

int explain(const Invocation& invocation) {
  const Project project = Project::of_a_run(invocation);
  const auto snapshot = project.require_latest();
  const bool is_json = invocation.has("--json");
  std::vector<store::TaskRecord> tasks;
  std::size_t selected = 0;
  project.for_each_task(*snapshot, invocation.arguments.front(), [&](const store::TaskRecord& task) {
    if (++selected <= most_explained || invocation.has("--verbose") || is_json) tasks.push_back(task);
  });

  expr::List items;
  std::vector<std::string> texts;
  for (const Explanation& explanation : explanations_of(project, *snapshot, tasks))
    is_json ? items.push_back(explanation_json(project, explanation))
            : texts.push_back(explanation_text(project, explanation));
  if (selected > tasks.size())
    texts.push_back(
        fmt::format("{} not shown; -v shows all\n", count_of(selected - tasks.size(), "more task")));
  is_json ? print_json(object({{"tasks", expr::Value::list(std::move(items))}})) : print(join(texts, "\n"));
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
