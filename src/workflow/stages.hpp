#pragma once

#include <functional>

#include "item.hpp"
#include "parts.hpp"
#include "stint/workflow/workflow.hpp"

// The stages of load(), in order.
namespace stint::workflow {

/// Reports the top-level keys that a file of this kind cannot hold. `any` means a user's configuration.
void refuse_unknown_tables(const Document& document, Table::Files kind, Findings& findings);
/// Reports unknown keys in the tables whose `files` is `kind`.
void check_tables(const Document& document, Table::Files kind, Findings& findings);
/// Reads `[workers]` from each file, and checks that the steps name tables that exist.
void read_workers(Workflow& workflow, const SettingFiles& files, Findings& findings);

/// `tables` has the step's own first, then the defaults from the strongest down.
Step read_step(const std::vector<KeyTable>& tables, const Settings& settings, Findings& findings);

expr::Value apply_overrides(expr::Table params, const std::vector<Override>& overrides);
/// Reads each part's [let] and [require], ties names to their meanings, and fills Workflow::references.
void bind_names(Workflow& workflow, const Parts& parts, Findings& findings);
/// Fills Step::dependencies and Workflow::order, and finds cycles. False if there is one.
bool link_steps(Workflow& workflow, Findings& findings);
/// Finds `{sample}`, `#SBATCH` lines and `#!` lines, which would have no effect.
void refuse_foreign_syntax(const Workflow& workflow, Findings& findings);
void check_units(const Workflow& workflow, Findings& findings);
/// Finds unused `--set` keys and `--params` files, and misspellings of what is `declared`.
void check_overrides(const Workflow& workflow, const expr::Table& declared,
                     const std::vector<Override>& overrides, Findings& findings);

/// Finds environment variables that are misspellings of stint's.
void check_variables(Findings& findings);

/// The dotted key of a `--set`.
std::string_view key_of(const Override& setting);
/// Adds the parameters that a `--params` file gives.
void merge_file(expr::Table& params, const Override& file);
/// The name that `word` is almost surely a typo for, or an empty string. Stricter than `nearest`, since it
/// decides whether to stop a run.
std::string misspelt_name(std::string_view word, const std::vector<std::string>& names);

/// Calls `check`, and adds the ExprError that it may throw to the findings.
template <class Check>
void reporting(Findings& findings, Check check) {
  try {
    check();
  } catch (const expr::ExprError& error) {
    findings.error(error.span, error.what(), error.hint());
  }
}

/// What to write for one of Snakemake's names, such as `threads`. Empty for any other.
std::string_view counterpart_of(std::string_view name);

/// Which key of a step an expression belongs to, as far as the rules tell keys apart.
enum class Role { loop, label, let, after, script, step_wide, other };

/// Calls `visit(template, role)` for each template of a Step or const Step.
template <class SomeStep, class Visit>
void for_each_template(SomeStep& step, Visit visit) {
  const auto paths = [&](auto& key, Role role) {
    for (auto& entry : key.entries) {
      for (auto& text : entry.templates) visit(text, role);
    }
  };
  if (step.run) visit(*step.run, Role::script);
  paths(step.inputs, Role::script);
  paths(step.outputs, Role::other);
  if (step.result) visit(*step.result, Role::other);
  for (auto& variable : step.env) visit(variable.second, Role::script);
  for (auto& text : step.modules) visit(text, Role::script);
  visit(step.conda, Role::script);
  visit(step.container, Role::script);
  for (auto& text : step.choices) visit(text, Role::other);
  for (auto& text : step.sbatch_args) visit(text, Role::other);
}

/// Calls `visit(expression, role, loop variables seen)` for each expression of a Step or const Step.
template <class SomeStep, class Visit>
void for_each_expression(SomeStep& step, Visit visit) {
  const std::size_t all = step.loops.size();
  for (std::size_t i = 0; i < all; ++i) {
    visit(step.loops[i].items, Role::loop, i);
    if (step.loops[i].label) visit(*step.loops[i].label, Role::label, i + 1);
  }
  for (auto& let : step.lets) visit(let.expression, Role::let, all);
  if (step.when) visit(*step.when, Role::other, all);
  for (auto& requirement : step.requirements) visit(requirement.expression, Role::other, all);
  for (auto& item : step.after) visit(item, Role::after, all);
  for_each_template(step, [&](auto& text, Role role) {
    for (auto& hole : text.holes) visit(hole, role, all);
  });
  for (auto& amount : step.amounts) {
    if (amount) visit(*amount, Role::other, all);
  }
  for (auto& use : step.uses) visit(use.expression, Role::other, all);
  if (step.priority) visit(*step.priority, Role::other, all);
  if (step.max_parallel) visit(*step.max_parallel, Role::step_wide, 0);
}

}  // namespace stint::workflow
