// Finding mistakes before anything runs.
#include <fmt/core.h>

#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

/// Evaluates each key of a task by itself, as far as it is known.
class Prober {
 public:
  Prober(Engine& engine, workflow::Findings& findings)
      : engine_(engine), findings_(findings), limits_(engine.workflow.settings.limits) {
    // Tasks wait under a limit that was lowered during the run.
    for (auto& [name, amount] : limits_) {
      const auto changed = engine.options.changed_limits.find(name);
      if (changed != engine.options.changed_limits.end()) amount = std::max(amount, changed->second);
    }
  }

  /// False if it could not be evaluated.
  bool attempt(const std::function<void()>& evaluate) {
    try {
      evaluate();
      return true;
    } catch (const expr::ExprError& error) {
      Diagnostic diagnostic = engine_.workflow.sources.diagnose(error.span, error.what(), error.hint());
      if (task_ != nobody && !engine_.trace.is_probe && !engine_.trace.looks_ahead)
        diagnostic.notes.push_back(fmt::format("in task `{}`", engine_.tasks[task_].id));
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
    const workflow::Step& step = engine_.step_of(task);
    bool is_skipped = false;
    TaskScope plain(engine_, task);
    const bool knows_condition =
        attempt([&] { is_skipped = step.when && !expr::evaluate_truth(*step.when, plain); });
    // Under a condition that is not known, a missing value may be just what it guards against.
    if (is_skipped || !knows_condition) return;

    Guesser guesser;
    Ask ask;
    bool knows_request = true;
    for (std::size_t key = 0; key < step.amounts.size() && step.run; ++key) {
      knows_request &= attempt([&] { evaluate_amount(engine_, task, key, 1, guesser, ask); });
    }
    engine_.last_sizing.clear();
    if (step.max_parallel) attempt([&] { max_parallel_of(engine_, engine_.tasks[task].step); });
    if (!step.run) return;
    probe_templates(step, ask.request, knows_request);
    if (knows_request)
      attempt([&] { require_room(step, size_task(engine_, task, 1, guesser), guesser.was_asked); });
    if (engine_.trace.is_probe || engine_.trace.looks_ahead) return;
    attempt([&] { refuse_inputs_among_outputs(engine_, task, inputs_of(engine_, task)); });
    if (knows_request && engine_.tasks[task].handed_out)
      attempt([&] { prepare_work(engine_, task, ask.request, 1); });
  }

 private:
  /// A learned amount is cut to fit.
  void require_room(const workflow::Step& step, const Ask& ask, bool is_learned) const {
    if (engine_.trace.is_probe) return;  // It would stop the other tasks too.
    for (const auto& [name, amount] : draws_of(ask.request, ask.uses)) {
      const auto limit = limits_.find(name);
      if (limit == limits_.end() || amount <= limit->second || (is_learned && name == "mem")) continue;
      const auto here = engine_.options.machine.find(name);
      if (here != engine_.options.machine.end() && here->second <= limit->second &&
          engine_.workflow.settings.executor != "slurm")
        continue;
      throw expr::ExprError(step.name_span, describe_excess(name, amount, limit->second),
                            "raise the limit, or ask for less");
    }
  }

  void probe_templates(const workflow::Step& step, const Request& request, bool knows_request) {
    TaskScope scope(engine_, task_, {.request = &request, .is_stand_in = !knows_request});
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
      attempt([&] { sbatch_argument(engine_, text, scope); });
  }

  Engine& engine_;
  workflow::Findings& findings_;
  workflow::Limits limits_;
  TaskIndex task_ = nobody;
};

/// False if the step is known to have no tasks.
bool probe_loops(Engine& engine, Prober& prober, TaskIndex root) {
  double tasks = 1;
  for (const expr::Loop& loop : engine.step_of(root).loops) {
    prober.attempt([&] {
      TaskScope scope(engine, root);
      const expr::Value items = expr::evaluate_present(loop.items, scope);
      if (items.is(expr::Value::Kind::list)) tasks *= static_cast<double>(items.as_list().size());
      if (tasks > most_tasks) refuse_too_many_tasks(loop);
    });
    if (tasks == 0 || tasks > most_tasks) return false;
  }
  return true;
}

/// Expands the first branch of each of a step's loops, and tries the first tasks that this gives.
void probe_first_tasks(Engine& engine, Prober& prober, StepIndex step) {
  const std::vector<TaskIndex>& members = engine.tasks.of_step(step);
  std::size_t first = 0;
  while (first < members.size() && engine.tasks[members[first]].kind == Task::Kind::branch) {
    const TaskIndex branch = members[first];
    first = members.size();
    prober.attempt([&] { expand(engine, branch); });
  }
  const std::size_t end = std::min(members.size(), first + look_ahead_per_step(engine));
  for (std::size_t i = first; i < end; ++i) prober.probe(members[i]);
}

}  // namespace

void warn_of_waiting_loops(Engine& engine) {
  // A graph of its own, since the real one must expand these loops from the files as they will be later.
  std::optional<Engine> early;
  for (StepIndex step = 0; step < engine.workflow.steps.size(); ++step) {
    if (engine.workflow.steps[step].after.empty() || engine.tasks.counts(step).open_loops == 0) continue;
    if (!early) plant_roots(early.emplace(engine.workflow, engine.files, engine.history, engine.options));
    early->trace = {.looks_ahead = true, .reads_ahead_of = &engine};
    workflow::Findings findings(engine.workflow.sources);
    Prober prober(*early, findings);
    try {
      probe_first_tasks(*early, prober, step);
      findings.stop_on_errors();
    } catch (const DiagnosticError& error) {
      Diagnostic& warning = engine.warnings.emplace_back(error.diagnostics().front());
      warning.severity = Diagnostic::Severity::warning;
      warning.notes.push_back(
          fmt::format("`{}` will fail on this, unless a step in its `after` changes what it reads",
                      engine.workflow.steps[step].name));
    }
  }
}

void check_constants(Engine& engine) {
  workflow::Findings findings(engine.workflow.sources);
  Prober prober(engine, findings);
  engine.trace = {.is_probe = true};
  for (TaskIndex root = 0; root < engine.workflow.steps.size(); ++root) {
    if (probe_loops(engine, prober, root)) prober.probe(root);
  }
  engine.trace = {};
  findings.stop_on_errors();
}

void check_every_task(Engine& engine) {
  workflow::Findings findings(engine.workflow.sources);
  for (Diagnostic& diagnostic : engine.diagnostics) findings.add(std::move(diagnostic));
  Prober prober(engine, findings);
  engine.trace = {};
  for (const workflow::Reference& reference : engine.workflow.references)
    prober.attempt([&] { refuse_misspelt_key_fields(engine, reference); });
  for (TaskIndex task = 0; task < engine.tasks.size(); ++task) {
    if (engine.tasks[task].kind == Task::Kind::task && engine.tasks[task].state == TaskState::waiting)
      prober.probe(task);
  }
  findings.stop_on_errors();
}

std::size_t look_ahead_per_step(const Engine& engine) {
  constexpr std::size_t most_in_all = 500;
  return 1 + most_in_all / engine.workflow.steps.size();
}

std::optional<Diagnostic> look_ahead(Engine& engine, TaskIndex task) {
  workflow::Findings findings(engine.workflow.sources);
  std::optional<Diagnostic> first;
  engine.trace = {.looks_ahead = true};
  try {
    Prober(engine, findings).probe(task);
    findings.stop_on_errors();
  } catch (const DiagnosticError& error) {
    first = error.diagnostics().front();
  }
  engine.trace = {};
  return first;
}

std::vector<Diagnostic> mistakes_ahead(Engine& engine) {
  std::vector<Diagnostic> warnings;
  for (StepIndex step = 0; step < engine.workflow.steps.size(); ++step) {
    std::size_t left = look_ahead_per_step(engine);
    for (const TaskIndex task : engine.tasks.of_step(step)) {
      const Task& self = engine.tasks[task];
      if (self.kind != Task::Kind::task || self.state != TaskState::waiting || self.pending == 0) continue;
      if (left-- == 0) break;
      if (engine.history.completion(self.id) || selects_any(engine.options.accept, self.id)) continue;
      if (auto mistake = look_ahead(engine, task)) {
        mistake->severity = Diagnostic::Severity::warning;
        mistake->notes.push_back(fmt::format("`{}` will fail on this when its turn comes", self.id));
        warnings.push_back(std::move(*mistake));
        break;
      }
    }
  }
  return warnings;
}

}  // namespace stint::graph
