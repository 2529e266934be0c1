#include <fmt/core.h>

#include "progress.hpp"
#include "project.hpp"
#include "stint/base/text.hpp"
#include "stint/controller/controller.hpp"
#include "stint/graph/preview.hpp"

namespace stint::cli {
namespace {

expr::Value diagnostics_json(const std::vector<Diagnostic>& diagnostics) {
  expr::List items;
  for (const Diagnostic& found : diagnostics) {
    items.push_back(object({{"file", text_or_null(found.file)},
                            {"line", found.line > 0 ? number(found.line) : expr::Value()},
                            {"column", found.line > 0 ? number(found.column) : expr::Value()},
                            {"message", text_or_null(found.message)},
                            {"hint", text_or_null(found.hint)}}));
  }
  return expr::Value::list(std::move(items));
}

void print_findings(const std::vector<Diagnostic>& errors, const std::vector<Diagnostic>& warnings,
                    const expr::Value& task_count) {
  print_json(object({{"errors", diagnostics_json(errors)},
                     {"warnings", diagnostics_json(warnings)},
                     {"task_count", task_count}}));
}

/// Every task is checked as if it had never run, but a `glob` must still tell stint's files from the user's.
class MadeFilesOnly final : public graph::History {
 public:
  explicit MadeFilesOnly(store::Store* snapshot) : snapshot_(snapshot) {}

  std::optional<graph::MadeFile> made(std::string_view key) override {
    return snapshot_ == nullptr ? std::nullopt : snapshot_->made(key);
  }
  std::vector<std::pair<std::string, std::string>> made_within(std::string_view key,
                                                               std::size_t limit) override {
    return snapshot_ == nullptr ? History::made_within(key, limit) : snapshot_->made_within(key, limit);
  }

 private:
  store::Store* snapshot_;
};

/// For the steps that ask to share GPUs, and cannot.
std::vector<Diagnostic> whole_gpu_warnings(const workflow::Workflow& workflow) {
  std::vector<Diagnostic> warnings;
  const workflow::Settings& settings = workflow.settings;
  const bool uses_jobs =
      settings.executor.value_or(workflow::ExecutorKind::slurm) == workflow::ExecutorKind::slurm;
  for (const workflow::Step& step : workflow.steps) {
    const auto& key = step.amount("gpus");
    const double gpus = key && key->kind == expr::Node::Kind::literal ? key->value.amount() : 1;
    if (!step.run || gpus == 0 || !(step.share_gpu || gpus < 1)) continue;
    const auto warn = [&](std::string_view why, std::string hint) {
      warnings.push_back(workflow.sources.diagnose(
          step.name_span, fmt::format("each task of step `{}` takes {}", step.name, why), std::move(hint)));
      warnings.back().severity = Diagnostic::Severity::warning;
    };
    if (gpus > 1) {
      warn("whole GPUs, since only a task with one GPU can share it", "leave `share_gpu` out");
    } else if (uses_jobs && !step.local && step.workers.empty()) {
      warn("a whole GPU on Slurm, in a job of its own",
           "set `workers = \"auto\"`, since only workers share a GPU");
    } else if (uses_jobs && !step.local &&
               (step.resume > 0 || !step.sbatch_args.empty() || controller::starts_steps(step))) {
      warn("a whole GPU on Slurm, in a job of its own",
           "a task with `resume`, `sbatch_args` or srun runs in no worker");
    }
  }
  return warnings;
}

int check_workflow(const Invocation& invocation) {
  const Project project(invocation);
  const auto snapshot = project.snapshot();
  const auto workflow = project.load(snapshot.get());
  graph::Disk disk(graph::Disk::Access::read_only);
  MadeFilesOnly history(snapshot.get());
  graph::Options options = project.graph_options(nullptr);
  options.ignore_existing_outputs = true;
  graph::Graph graph(*workflow, disk, history, std::move(options));
  graph::Preview(graph).check_every_task();
  std::vector<Diagnostic> found = whole_gpu_warnings(*workflow);
  found.insert(found.begin(), graph.warnings().begin(), graph.warnings().end());
  project.warn_of(found);

  std::size_t tasks = 0;
  bool has_open_loops = false;
  for (graph::StepIndex step = 0; step < workflow->steps.size(); ++step) {
    if (workflow->steps[step].run) tasks += count_in(graph.counts(step), TaskState::waiting);
    has_open_loops |= graph.counts(step).open_loops > 0;
  }
  if (invocation.has("--json")) {
    std::vector<Diagnostic> warnings = workflow->warnings;
    warnings.insert(warnings.end(), found.begin(), found.end());
    print_findings({}, warnings, number(tasks));
  } else if (!invocation.has("--quiet")) {
    print(fmt::format("{} is fine: {}, {}{}.\n", display_path(project.workflow_path()),
                      count_of(workflow->steps.size(), "step"), count_of(tasks, "task"),
                      has_open_loops ? ", and more that depend on results" : ""));
  }
  return exit_done;
}

int check(const Invocation& invocation) {
  try {
    return check_workflow(invocation);
  } catch (const DiagnosticError& error) {
    std::vector<Diagnostic> errors;
    std::vector<Diagnostic> warnings;
    for (const Diagnostic& found : error.diagnostics())
      (found.severity == Diagnostic::Severity::error ? errors : warnings).push_back(found);
    if (invocation.has("--json")) print_findings(errors, warnings, {});
    throw;
  } catch (const Error& error) {
    if (invocation.has("--json")) print_findings({{.message = error.what(), .hint = error.hint()}}, {}, {});
    throw;
  }
}

}  // namespace

Command check_command() {
  return {"check",
          "Find every mistake that can be found without running",
          check,
          {},
          with_parameter_options({json_option()}),
          every_setting_section()};
}

}  // namespace stint::cli
