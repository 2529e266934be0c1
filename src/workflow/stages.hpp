#pragma once

#include <functional>

#include "stint/workflow/workflow.hpp"

// The stages of load(), in order.
namespace stint::workflow {

/// A table of step keys: a step's own, or some file's [defaults].
struct KeyTable {
  const Document* document;
  const data::TomlNode* table;
};

/// `tables` has the step's own first, then the defaults from the strongest down.
Step read_step(const std::vector<KeyTable>& tables, const Settings& settings, Findings& findings);
std::vector<Let> read_lets(const Document& document, const data::TomlNode& table, Findings& findings);

expr::Value apply_overrides(expr::Table params, const std::vector<Override>& overrides);
/// Ties names to their meanings, and fills Workflow::references.
void bind_names(Workflow& workflow, Findings& findings);
/// Fills Step::dependencies and Workflow::order, and finds cycles. False if there is one.
bool link_steps(Workflow& workflow, Findings& findings);
void check_units(const Workflow& workflow, Findings& findings);
/// Finds a `--set` of something that is neither in `declared` nor used.
void check_overrides(Workflow& workflow, const expr::Table& declared, const std::vector<Override>& overrides,
                     Findings& findings);

/// Which key of a step an expression belongs to, as far as the rules tell keys apart.
enum class Role { loop, label, let, after, script, step_wide, other };

/// Calls `visit(expression, role, loop variables seen)` for each expression of a Step or const Step.
template <class SomeStep, class Visit>
void for_each_expression(SomeStep& step, Visit visit) {
  const std::size_t all = step.loops.size();
  const auto holes = [&](auto& text, Role role) {
    for (auto& hole : text.holes) visit(hole, role, all);
  };
  const auto paths = [&](auto& key, Role role) {
    for (auto& entry : key.entries) {
      for (auto& text : entry.templates) holes(text, role);
    }
  };
  for (std::size_t i = 0; i < all; ++i) {
    visit(step.loops[i].items, Role::loop, i);
    if (step.loops[i].label) visit(*step.loops[i].label, Role::label, i + 1);
  }
  for (auto& let : step.lets) visit(let.expression, Role::let, all);
  if (step.when) visit(*step.when, Role::other, all);
  for (auto& item : step.after) visit(item, Role::after, all);
  if (step.run) holes(*step.run, Role::script);
  paths(step.inputs, Role::script);
  paths(step.outputs, Role::other);
  if (step.result) holes(*step.result, Role::other);
  for (auto& variable : step.env) holes(variable.second, Role::script);
  for (auto& text : step.modules) holes(text, Role::script);
  holes(step.conda, Role::script);
  holes(step.container, Role::script);
  for (auto& amount : step.amounts) {
    if (amount) visit(*amount, Role::other, all);
  }
  for (auto& text : step.choices) holes(text, Role::other);
  for (auto& text : step.sbatch_args) holes(text, Role::other);
  for (auto& use : step.uses) visit(use.expression, Role::other, all);
  if (step.max_parallel) visit(*step.max_parallel, Role::step_wide, 0);
}

}  // namespace stint::workflow
