#include "stint/graph/preview.hpp"

#include <algorithm>
#include <set>

#include "forecaster.hpp"
#include "parts.hpp"
#include "scope.hpp"

namespace stint::graph {

std::string describe(const Prediction& prediction) {
  return prediction.reason ? describe(*prediction.reason) : prediction.obstacle;
}

Preview::Preview(Graph& graph) : graph_(graph), parts_(*graph.parts_) {}
Preview::~Preview() = default;

void Preview::check_every_task() {
  graph_.advance();
  graph_.fail_deadlocked();
  parts_.checker.check_every_task();
  graph_.warn_of_waiting_loops();
}

std::vector<Diagnostic> Preview::mistakes_ahead() { return parts_.checker.mistakes_ahead(); }

Prediction Preview::forecast(TaskIndex task) {
  if (!forecaster_) {
    Parts& p = parts_;
    forecaster_ = std::make_unique<Forecaster>(p.workflow, p.history, p.tasks, p.trace, p.selection,
                                               p.reasons, p.users, p.purged, p.temps, p.evaluator, p.shared,
                                               p.replacer, p.acceptor, p.resources, p.outcomes, p.checker);
  }
  return forecaster_->forecast(task);
}

bool Preview::is_open_loop(TaskIndex task) const { return parts_.tasks[task].is_open_loop(); }

bool Preview::is_for_purged_file(TaskIndex task, const RunReason& reason) {
  if (parts_.purged.are_kept()) return false;
  if (reason.kind == RunReason::Kind::output_missing) return parts_.purged.is_intermediate(graph_.step(task));
  return reason.kind == RunReason::Kind::input_changed &&
         !parts_.files.exists(parts_.project.absolute(reason.names.front()));
}

bool Preview::has_earlier_result(TaskIndex task) {
  const auto completion = parts_.history.completion(graph_.id(task));
  if (completion && completion->invalidated == Invalidation::none) return true;
  const auto outputs = if_known(parts_.trace, [&] { return parts_.evaluator.outputs_of(task); });
  return outputs && std::any_of(outputs->begin(), outputs->end(), [&](const DeclaredPath& output) {
           const auto made = parts_.history.made(parts_.project.key_of(output.path));
           return made && made->origin != MadeFile::Origin::unfinished &&
                  parts_.files.exists(parts_.project.absolute(output.path));
         });
}

std::string Preview::maker_of(const std::vector<std::string>& paths) {
  graph_.advance();
  // A task whose `when` is not known yet has not claimed its outputs.
  for (TaskIndex task = 0; task < parts_.tasks.size(); ++task) {
    if (parts_.tasks[task].kind == Task::Kind::task && graph_.state(task) == TaskState::waiting)
      parts_.claims.claim_if_known(task);
  }
  for (const std::string& path : paths) {
    const std::string key = parts_.project.key_of(path);
    if (const OutputOwner owner = parts_.output_index.owner_of(key)) return graph_.id(owner.task);
    if (const auto made = parts_.history.made(key)) return made->task;
  }
  return {};
}

Digest Preview::known_values(TaskIndex task) {
  Hasher values;
  const auto add = [&](const expr::Template& text) {
    for (const expr::Node& hole : text.holes) {
      TaskScope scope(parts_.evaluator, task);
      values.add(
          if_known(parts_.trace, [&] { return expr::digest_of(expr::evaluate(hole, scope)); }).value_or(0));
    }
  };
  const workflow::Step& step = parts_.tasks.step_of(task);
  add(*step.run);
  for (const auto& variable : step.env) add(variable.second);
  return values.digest();
}

SoftwareNeeds Preview::software_needs() {
  const workflow::Workflow& workflow = parts_.workflow;
  workflow::Findings findings(workflow.sources);
  SoftwareNeeds needs;
  std::set<std::string> targets;
  // False if it is not known yet.
  const auto add = [&](TaskIndex task) {
    try {
      const auto recipe = parts_.software.recipe_ahead(task);
      if (!recipe) return false;
      if (*recipe != nullptr && targets.insert((*recipe)->target).second) {
        needs.recipes.push_back(if_known(parts_.trace, [&] {
                                  return parts_.software.with_setup(task, **recipe);
                                }).value_or(**recipe));
      }
    } catch (const expr::ExprError& error) {
      findings.error(error.span, error.what(), error.hint());
    }
    return true;
  };
  for (const StepIndex index : workflow.order) {
    bool is_known = true;
    for (const TaskIndex task : graph_.members(index)) {
      if (graph_.state(task) != TaskState::skipped) is_known &= add(task);
    }
    if (!is_known) needs.steps_not_known.push_back(index);
  }
  findings.stop_on_errors();
  return needs;
}

std::optional<Work> Preview::work(TaskIndex task, const Request& granted) {
  if (!parts_.tasks.step_of(task).run || parts_.tasks[task].kind != Task::Kind::task) return std::nullopt;
  return if_known(parts_.trace, [&] { return parts_.work.prepare(task, granted, 1); });
}

}  // namespace stint::graph
