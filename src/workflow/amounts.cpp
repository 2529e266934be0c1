#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "stages.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/evaluate.hpp"
#include "stint/expr/units.hpp"

namespace stint::workflow {
namespace {

using expr::Node;
using expr::Value;
using Known = std::optional<Value::Kind>;

const Let* let_named_by(const Node& node, const Workflow& workflow, const Step* step) {
  if (node.kind != Node::Kind::name) return nullptr;
  if (meaning_of(node) == Meaning::global_let) return &workflow.lets[node.binding.index];
  return meaning_of(node) == Meaning::step_let ? &step->lets[node.binding.index] : nullptr;
}

/// The step of `STEP.field` or `STEP[...].field`.
const Step* step_behind(const Node& field, const Workflow& workflow) {
  if (field.kind != Node::Kind::field) return nullptr;
  const Node& target = field.children[0];
  const bool is_named = target.kind == Node::Kind::name || target.kind == Node::Kind::select;
  if (!is_named || meaning_of(target) != Meaning::reference) return nullptr;
  return &workflow.steps[workflow.references[target.binding.index].target];
}

class UnitChecker {
 public:
  UnitChecker(const Workflow& workflow, const Step* step, bool results_are_numbers)
      : workflow_(workflow), step_(step), results_are_numbers_(results_are_numbers) {}

  Known infer(const Node& node) {
    return expr::infer_kind(node, [this](const Node& path) { return kind_of_path(path); });
  }

 private:
  std::optional<Value> parameter(const Node& node) const {
    if (node.kind == Node::Kind::name && meaning_of(node) == Meaning::params) return workflow_.params;
    const auto parent = node.kind == Node::Kind::field ? parameter(node.children[0]) : std::nullopt;
    const Value* found =
        parent && parent->is(Value::Kind::table) ? parent->as_table().find(node.name) : nullptr;
    return found == nullptr ? std::nullopt : std::optional(*found);
  }

  Known kind_of_path(const Node& node) {
    if (const Let* let = let_named_by(node, workflow_, step_)) {
      if (!lets_.contains(let)) lets_[let] = infer(let->expression);
      return lets_[let];
    }
    if (const auto value = parameter(node)) {
      // Text such as "4G" is joined to other text, and is a size only beside a number.
      return value->is(Value::Kind::number) ? Known(Value::Kind::number) : std::nullopt;
    }
    if (const Step* upstream = step_behind(node, workflow_)) {
      const auto own = upstream->own_fields();
      const bool is_result = std::find(own.begin(), own.end(), node.name) == own.end();
      return is_result && results_are_numbers_ ? Known(Value::Kind::number) : std::nullopt;
    }
    if (node.kind != Node::Kind::field || node.children[0].kind != Node::Kind::name ||
        meaning_of(node.children[0]) != Meaning::task || node.name == "id" || node.name == "result") {
      return std::nullopt;
    }
    if (node.name == "mem") return Value::Kind::size;
    return node.name == "time" ? Value::Kind::duration : Value::Kind::number;
  }

  const Workflow& workflow_;
  const Step* step_;
  bool results_are_numbers_;
  std::map<const Let*, Known> lets_;
};

void check_amount(const Workflow& workflow, const Step& step, const AmountKey& key, const Node& node,
                  Findings& findings) {
  const Value::Kind wanted = key.kind;
  const std::string subject = fmt::format("`{}` of step `{}`", key.name, step.name);
  const bool is_size = wanted == Value::Kind::size;
  const Known kind = UnitChecker(workflow, &step, false).infer(node);
  if (kind && kind != wanted && kind != Value::Kind::number && kind != Value::Kind::text) {
    return findings.error(
        node.span,
        fmt::format("{} must be {}, but is {}", subject, expr::describe(wanted), expr::describe(*kind)),
        "sizes are in `B K M G T`, and durations in `s min h d`; `x / 1G` is a plain number");
  }
  if (wanted == Value::Kind::number || is_bare(node, workflow, step)) return;
  try {
    if (UnitChecker(workflow, &step, true).infer(node) != Value::Kind::number) return;
  } catch (const expr::ExprError&) {
    return;  // The expression has a unit, and may be right if a result is a size such as "4G".
  }
  findings.error(
      node.span, subject + " is a computed number with no unit",
      fmt::format("multiply by {}, as in `... * {}`; a result that has a unit is read by `{}(...)`",
                  expr::describe(wanted), is_size ? "1M" : "1min", is_size ? "as_size" : "as_duration"));
}

}  // namespace

bool is_bare(const Node& expression, const Workflow& workflow, const Step& step) {
  const auto bare = [&](std::size_t child) { return is_bare(expression.children[child], workflow, step); };
  if (const Let* let = let_named_by(expression, workflow, &step))
    return is_bare(let->expression, workflow, step);
  if (const Step* upstream = step_behind(expression, workflow); upstream != nullptr && upstream != &step) {
    for (const Let& let : upstream->lets) {
      if (let.name == expression.name) return is_bare(let.expression, workflow, *upstream);
    }
  }
  if (expression.kind == Node::Kind::coalesce) return bare(0) && bare(1);
  if (expression.kind == Node::Kind::conditional) return bare(1) && bare(2);
  return expression.kind == Node::Kind::literal || expression.kind == Node::Kind::name ||
         expression.kind == Node::Kind::field || expression.kind == Node::Kind::index;
}

void check_units(const Workflow& workflow, Findings& findings) {
  UnitChecker globals(workflow, nullptr, false);
  for (const Let& let : workflow.lets) reporting(findings, [&] { globals.infer(let.expression); });
  for (const Step& step : workflow.steps) {
    UnitChecker checker(workflow, &step, false);
    for_each_expression(step, [&](const Node& node, Role, std::size_t) {
      reporting(findings, [&] { checker.infer(node); });
    });
    for (std::size_t i = 0; i < step.amounts.size(); ++i) {
      if (step.amounts[i])
        reporting(findings,
                  [&] { check_amount(workflow, step, amount_keys()[i], *step.amounts[i], findings); });
    }
  }
}

}  // namespace stint::workflow
