#include "checker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "errors.hpp"
#include "evaluator.hpp"
#include "expander.hpp"
#include "key_fields.hpp"
#include "output_claims.hpp"
#include "problems.hpp"
#include "resources.hpp"
#include "scope.hpp"
#include "selection.hpp"
#include "software.hpp"
#include "stint/base/text.hpp"
#include "trace.hpp"
#include "work_builder.hpp"

namespace stint::graph {
namespace {

/// The first mistake that `look` finds.
std::optional<Diagnostic> first_found(const workflow::Workflow& workflow,
                                      const std::function<void(workflow::Findings&)>& look) {
  workflow::Findings findings(workflow.sources);
  try {
    look(findings);
    findings.stop_on_errors();
  } catch (const DiagnosticError& error) {
    return error.diagnostics().front();
  }
  return std::nullopt;
}

/// Evaluates each key of a task by itself, as far as it is known.
class Prober {
 public:
  Prober(const workflow::Workflow& workflow, const Options& options, Tasks& tasks, Trace& trace,
         Evaluator& evaluator, OutputClaims& claims, ResourceKeys& resources, WorkBuilder& work,
         Software& software, workflow::Findings& findings)
      : workflow_(workflow),
        options_(options),
        tasks_(tasks),
        trace_(trace),
        evaluator_(evaluator),
        claims_(claims),
        resources_(resources),
        work_(work),
        software_(software),
        findings_(findings),
        limits_(workflow.settings.limits) {
    // Tasks wait under a limit that was lowered during the run.
    for (auto& [name, amount] : limits_) {
      const auto changed = options_.changed_limits.find(name);
      if (changed != options_.changed_limits.end()) amount = std::max(amount, changed->second);
    }
  }

  /// False if it could not be evaluated.
  bool attempt(const std::function<void()>& evaluate) {
    try {
      evaluate();
      return true;
    } catch (const expr::ExprError& error) {
      Diagnostic diagnostic = workflow_.sources.diagnose(error.span, error.what(), error.hint());
      if (task_ != nobody && !trace_.is_probe && !trace_.looks_ahead)
        diagnostic.notes.push_back(fmt::format("in task `{}`", tasks_[task_].id));
      findings_.add(std::move(diagnostic));
    } catch (const DiagnosticError& error) {
      findings_.add(error.diagnostics().front());
    } catch (const BadResult&) {
    } catch (const expr::Pending&) {
    } catch (const expr::Skipped&) {
    }
    return false;
  }

  void probe(TaskIndex task) {
    task_ = task;
    const workflow::Step& step = tasks_.step_of(task);
    bool is_skipped = false;
    TaskScope plain(evaluator_, task);
    const bool knows_condition =
        attempt([&] { is_skipped = step.when && !expr::evaluate_truth(*step.when, plain); });
    // If `when` is not known yet, it may be there to guard against the very mistake that would be found.
    if (is_skipped || !knows_condition) return;
    for (const workflow::Let& requirement : step.requirements) {
      bool is_met = true;
      attempt([&] { is_met = expr::evaluate_truth(requirement.expression, plain); });
      if (is_met) continue;
      if (!trace_.is_probe && step.max_failures == 0) attempt([&] { evaluator_.require(task, requirement); });
      return;  // It may guard against a mistake, as `when` may.
    }

    Guesser guesser;
    ResourceNeeds ask;
    bool knows_request = true;
    for (std::size_t key = 0; key < step.amounts.size() && step.run; ++key) {
      knows_request &= attempt([&] { resources_.evaluate_amount(task, key, 1, guesser, ask); });
    }

    if (step.max_parallel) attempt([&] { resources_.max_parallel(tasks_[task].step); });
    if (!step.run) return;
    if (step.priority) attempt([&] { resources_.priority(task); });
    if (knows_request) attempt([&] { require_worker(step, ask.request, guesser.was_asked); });
    probe_templates(step, ask.request, knows_request);
    if (knows_request)
      attempt([&] { require_room(step, resources_.size(task, 1, guesser), guesser.was_asked); });
    if (trace_.is_probe) return;
    // Loops are expanded early in a graph that does not know which files its tasks make.
    if (trace_.reads_ahead_of == nullptr) attempt([&] { software_.recipe_ahead(task); });
    if (trace_.looks_ahead) return;
    attempt([&] { claims_.refuse_inputs_among_outputs(task, paths_in(evaluator_.inputs_of(task))); });
    if (knows_request && tasks_[task].handed_out) attempt([&] { work_.prepare(task, ask.request, 1); });
  }

 private:
  /// Throws if the step's workers cannot be asked for, or can never hold the request.
  void require_worker(const workflow::Step& step, Request request, bool is_learned) const {
    if (step.workers.empty()) return;
    const workflow::WorkerTable& table = workflow_.workers.at(step.workers);
    for (const std::string& argument : table.request.sbatch_args) {
      if (const auto why = options_.refuse_argument ? options_.refuse_argument(argument) : std::nullopt)
        throw expr::ExprError(table.sbatch_args_span,
                              fmt::format("`sbatch_args` cannot hold `{}`", printable(argument)), *why);
    }
    if (step.workers == workflow::WorkerTable::automatic || step.local || step.resume > 0 ||
        has_own_layout(request))
      return;
    if (is_learned) request = {.cpus = request.cpus, .gpus = request.gpus};  // The rest is cut to fit.
    if (const std::string why = table.why_too_large(request); !why.empty()) {
      throw expr::ExprError(step.name_span,
                            fmt::format("step `{}` fits no worker of `{}`: {}", step.name, step.workers, why),
                            "give the workers more, or give this step `workers = \"off\"`");
    }
  }

  /// Throws if the request can never fit the limits. A learned amount is cut to fit, so it passes.
  void require_room(const workflow::Step& step, const ResourceNeeds& ask, bool is_learned) const {
    if (trace_.is_probe) return;  // An error here would stop the tasks of other steps too.
    for (const auto& [name, amount] : usage_of(ask.request, ask.uses)) {
      const auto limit = limits_.find(name);
      if (limit == limits_.end() || amount <= limit->second || (is_learned && name == "mem")) continue;
      const auto here = options_.machine.find(name);
      if (here != options_.machine.end() && here->second <= limit->second &&
          workflow_.settings.executor != workflow::ExecutorKind::slurm)
        continue;
      throw expr::ExprError(step.name_span, describe_excess(name, amount, limit->second),
                            "raise the limit, or ask for less");
    }
  }

  void probe_templates(const workflow::Step& step, const Request& request, bool knows_request) {
    TaskScope scope(evaluator_, task_, {.request = &request, .is_stand_in = !knows_request});
    const auto holes = [&](const expr::Template& text) {
      for (const expr::Node& hole : text.holes) attempt([&] { expr::evaluate_present(hole, scope); });
    };
    holes(*step.run);
    for (const auto& variable : step.env) holes(variable.second);
    for (const workflow::Paths* key : {&step.inputs, &step.outputs}) {
      for (const workflow::Paths::Entry& entry : key->entries) {
        for (const expr::Template& text : entry.templates) holes(text);
      }
    }
    for (const expr::Template& text : step.choices) holes(text);
    for (const expr::Template& text : step.sbatch_args)
      attempt([&] { resources_.sbatch_argument(text, scope); });
  }

  const workflow::Workflow& workflow_;
  const Options& options_;
  Tasks& tasks_;
  Trace& trace_;
  Evaluator& evaluator_;
  OutputClaims& claims_;
  ResourceKeys& resources_;
  WorkBuilder& work_;
  Software& software_;
  workflow::Findings& findings_;
  workflow::Limits limits_;
  TaskIndex task_ = nobody;
};

}  // namespace

Checker::Checker(const workflow::Workflow& workflow, const Options& options, History& history, Tasks& tasks,
                 Trace& trace, Selection& selection, Problems& problems, KeyFields& key_fields,
                 Evaluator& evaluator, Expander& expander, OutputClaims& claims, ResourceKeys& resources,
                 WorkBuilder& work, Software& software)
    : workflow_(workflow),
      options_(options),
      history_(history),
      tasks_(tasks),
      trace_(trace),
      selection_(selection),
      problems_(problems),
      key_fields_(key_fields),
      evaluator_(evaluator),
      expander_(expander),
      claims_(claims),
      resources_(resources),
      work_(work),
      software_(software) {}

bool Checker::probe_loops(workflow::Findings& findings, TaskIndex root) {
  Prober prober(workflow_, options_, tasks_, trace_, evaluator_, claims_, resources_, work_, software_,
                findings);
  double tasks = 1;
  for (const expr::Loop& loop : tasks_.step_of(root).loops) {
    prober.attempt([&] {
      TaskScope scope(evaluator_, root);
      const expr::Value items = expr::evaluate_present(loop.items, scope);
      if (items.is(expr::Value::Kind::list)) tasks *= static_cast<double>(items.as_list().size());
      if (tasks > most_tasks) refuse_too_many_tasks(loop);
    });
    if (tasks == 0 || tasks > most_tasks) return false;
  }
  return true;
}

void Checker::probe_first_tasks(workflow::Findings& findings, StepIndex step) {
  Prober prober(workflow_, options_, tasks_, trace_, evaluator_, claims_, resources_, work_, software_,
                findings);
  const std::vector<TaskIndex>& members = tasks_.of_step(step);
  std::size_t first = 0;
  while (first < members.size() && tasks_[members[first]].kind == Task::Kind::branch) {
    const TaskIndex branch = members[first];
    first = members.size();
    prober.attempt([&] { expander_.expand(branch); });
  }
  const std::size_t end = std::min(members.size(), first + look_ahead_per_step());
  for (std::size_t i = first; i < end; ++i) prober.probe(members[i]);
}

void Checker::check_constants() {
  workflow::Findings findings(workflow_.sources);
  trace_ = {.is_probe = true};
  for (TaskIndex root = 0; root < workflow_.steps.size(); ++root) {
    if (probe_loops(findings, root))
      Prober(workflow_, options_, tasks_, trace_, evaluator_, claims_, resources_, work_, software_, findings)
          .probe(root);
  }
  trace_ = {};
  findings.stop_on_errors();
}

void Checker::check_requirements() {
  workflow::Findings findings(workflow_.sources);
  Prober prober(workflow_, options_, tasks_, trace_, evaluator_, claims_, resources_, work_, software_,
                findings);
  for (const workflow::Let& requirement : workflow_.requirements) {
    const std::size_t reported = findings.reported();
    if (!prober.attempt([&] { evaluator_.require(nobody, requirement); }) &&
        findings.reported() == reported) {
      findings.error(requirement.expression.span, "this cannot be known before the run starts",
                     "a condition on `cluster` belongs in the `require` of a step");
    }
  }
  findings.stop_on_errors();
}

void Checker::check_every_task() {
  workflow::Findings findings(workflow_.sources);
  for (const Diagnostic& error : problems_.errors()) findings.add(error);
  Prober prober(workflow_, options_, tasks_, trace_, evaluator_, claims_, resources_, work_, software_,
                findings);
  trace_ = {};
  for (const workflow::Reference& reference : workflow_.references)
    prober.attempt([&] { key_fields_.refuse_misspelt(reference); });
  for (TaskIndex task = 0; task < tasks_.size(); ++task) {
    if (tasks_[task].kind == Task::Kind::task && tasks_[task].state == TaskState::waiting) prober.probe(task);
    if (tasks_[task].is_open_loop() && !tasks_.step_of(task).when)
      prober.attempt([&] { software_.recipe_ahead(task); });
  }
  findings.stop_on_errors();
}

std::size_t Checker::look_ahead_per_step() const {
  constexpr std::size_t most_in_all = 500;
  return 1 + most_in_all / workflow_.steps.size();
}

std::vector<Diagnostic> Checker::mistakes_ahead() {
  std::vector<Diagnostic> warnings;
  for (StepIndex step = 0; step < workflow_.steps.size(); ++step) {
    std::size_t left = look_ahead_per_step();
    for (const TaskIndex task : tasks_.of_step(step)) {
      const Task& self = tasks_[task];
      if (self.kind != Task::Kind::task || self.state != TaskState::waiting || self.pending == 0) continue;
      if (left-- == 0) break;
      if (history_.packed_completion(self.id) || selection_.is_accepted(task)) continue;
      if (auto mistake = look_ahead(task)) {
        mistake->severity = Diagnostic::Severity::warning;
        mistake->notes.push_back(fmt::format("`{}` will fail on this when its turn comes", self.id));
        warnings.push_back(std::move(*mistake));
        break;
      }
    }
  }
  return warnings;
}

std::optional<Diagnostic> Checker::look_ahead(TaskIndex task) {
  trace_ = {.looks_ahead = true};
  auto first = first_found(workflow_, [&](workflow::Findings& findings) {
    Prober(workflow_, options_, tasks_, trace_, evaluator_, claims_, resources_, work_, software_, findings)
        .probe(task);
  });
  trace_ = {};
  return first;
}

std::optional<Diagnostic> Checker::expand_early(StepIndex step, const OutputIndex& outputs) {
  trace_ = {.looks_ahead = true, .reads_ahead_of = &outputs};
  return first_found(workflow_, [&](workflow::Findings& findings) { probe_first_tasks(findings, step); });
}

}  // namespace stint::graph
