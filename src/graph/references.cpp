// What the name of a step, or a selector, stands for.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "scope.hpp"
#include "stint/base/text.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using expr::Value;
using workflow::Reference;

/// How many of a reference's keys count. A name in `foreach` is matched on the variables bound so far.
std::size_t keys_in_use(const Reference& reference, std::size_t depth) {
  if (reference.is_selector()) return reference.keys.size();
  return static_cast<std::size_t>(std::count_if(reference.own.begin(), reference.own.end(),
                                                [depth](const auto& own) { return own->variable < depth; }));
}

bool names_every_variable(const Reference& reference, std::size_t key_count, const workflow::Step& target) {
  if (reference.is_selector() && reference.keys.empty()) return false;
  const auto keys = std::span(reference.keys).first(key_count);
  for (std::uint32_t variable = 0; variable < target.loops.size(); ++variable) {
    if (std::find(keys.begin(), keys.end(), workflow::VariablePath{variable}) == keys.end()) return false;
  }
  return true;
}

Value list_of(Engine& engine, Group& group) {
  if (group.list.is(Value::Kind::list)) return group.list;
  const auto in_order = [&](TaskIndex a, TaskIndex b) { return engine.tasks.in_loop_order(a, b); };
  if (!std::is_sorted(group.members.begin(), group.members.end(), in_order)) {
    std::sort(group.members.begin(), group.members.end(), in_order);
  }
  expr::List items;
  items.reserve(group.members.size() - group.skipped);
  for (const TaskIndex member : group.members) {
    if (!engine.tasks[member].counts_as_skipped()) items.push_back(task_value(engine, member));
  }
  return group.list = Value::list(std::move(items));
}

/// Whether the latest of a step's loops to bind this key gave it a number.
bool holds_numbers(Tasks& tasks, StepIndex step, const workflow::VariablePath& key) {
  const std::vector<TaskIndex>& members = tasks.of_step(step);
  const auto binder = std::find_if(members.rbegin(), members.rend(),
                                   [&](TaskIndex member) { return tasks[member].depth > key.variable; });
  const Value* value = binder == members.rend() ? nullptr : tasks.value_at(*binder, key);
  return value != nullptr && value->is(Value::Kind::number);
}

/// Some of the values that a selector's key has among the tasks of its step.
std::vector<std::string> values_of(const Tasks& tasks, const Reference& selector, std::size_t key) {
  constexpr std::size_t most_looked_at = 1000;
  const workflow::VariablePath& path = selector.keys[key];
  const std::vector<TaskIndex>& members = tasks.of_step(selector.target);
  std::set<std::string> texts;
  for (const TaskIndex member : std::span(members).first(std::min(members.size(), most_looked_at))) {
    if (tasks[member].depth != path.variable + 1) continue;
    const auto value = tasks.value_at(member, path);
    if (!value) continue;
    if (auto text = path.fields.empty() ? tasks.label(member) : expr::scalar_text(*value))
      texts.insert(std::move(*text));
  }
  return {texts.begin(), texts.end()};
}

/// Throws Pending, after making the trace's waiter wait, unless every task of the match has settled.
void await(Engine& engine, const Match& match) {
  if (match.is_settled()) return;
  if (engine.trace.waiter != nobody) engine.tasks.wait_for(engine.trace.waiter, match);
  throw expr::Pending{};
}

}  // namespace

const Value& TaskScope::key_value(const Reference& reference, std::span<const Value> values,
                                  std::size_t key) const {
  return reference.is_selector()
             ? values[key]
             : engine_.tasks[engine_.tasks.binder(task_, reference.own[key]->variable)].value;
}

Match TaskScope::match(const Reference& reference, std::span<const Value> values) {
  if (engine_.trace.is_probe) throw expr::Pending{};
  engine_.trace.used_upstream = true;
  std::vector<KeyPart> parts;
  std::vector<Digest> digests;
  const auto value_at = [&](std::size_t key) -> const Value& { return key_value(reference, values, key); };
  for (std::size_t i = 0; i < keys_in_use(reference, depth()); ++i) {
    parts.push_back({reference.keys[i], value_at(i).kind() < Value::Kind::list});
    digests.push_back(reference.is_selector()
                          ? expr::digest_of(values[i])
                          : engine_.tasks.identity(engine_.tasks.binder(task_, reference.own[i]->variable)));
  }
  Match found = engine_.tasks.match(reference.target, parts, digests);
  if (found.tasks != nullptr || !found.open.empty()) return found;
  require_key_fields(engine_, reference);

  // Nothing is spelt alike, but beside a number, `01` and `1.0` are the number 1.
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i].by_number =
        value_at(i).is(Value::Kind::number) || holds_numbers(engine_.tasks, reference.target, parts[i].path);
    if (parts[i].by_number) digests[i] = numeric_digest(value_at(i));
  }
  return engine_.tasks.match(reference.target, parts, digests);
}

Match TaskScope::resolve(const Reference& reference) {
  expr::List values;
  for (const expr::Node& value : reference.node->children)
    values.push_back(expr::evaluate_present(value, *this));
  return match(reference, values);
}

Value TaskScope::no_such_task(const Reference& reference, std::span<const Value> values) {
  const workflow::Step& target = engine_.workflow.steps[reference.target];
  std::vector<std::string> conditions;
  for (std::size_t i = 0; i < keys_in_use(reference, depth()); ++i) {
    const Value& value = key_value(reference, values, i);
    conditions.push_back(
        fmt::format("{} = {}", target.loops[reference.keys[i].variable].variable, expr::describe(value)));
  }
  return Value::missing(fmt::format("step `{}` has no task with {}", target.name, join(conditions, " and ")));
}

std::optional<Value> TaskScope::unknown_literal(const Reference& selector, std::span<const Value> values) {
  for (std::size_t key = 0; key < values.size(); ++key) {
    if (selector.node->children[key].kind != expr::Node::Kind::literal) continue;
    const Match alone =
        match({.target = selector.target, .node = selector.node, .keys = {selector.keys[key]}},
              values.subspan(key, 1));
    // A loop that has the value may be empty, and a step's later loops may be waiting for this very task.
    if (alone.tasks != nullptr || alone.has_skipped_branch || alone.has_keyed_branch) continue;
    if (!alone.open.empty() && task_ != nobody && engine_.tasks[task_].step == selector.target) continue;
    await(engine_, alone);
    // An empty list is no mistake, and has no value to compare with.
    if (engine_.tasks.match(selector.target, {}, {}).tasks == nullptr) break;
    return Value::missing(
        fmt::format("step `{}` has no task with {} = {}", engine_.workflow.steps[selector.target].name,
                    printable(selector.node->keys[key]), expr::describe(values[key])),
        suggest(expr::scalar_text(values[key]).value_or(""), values_of(engine_.tasks, selector, key),
                "its tasks have"));
  }
  return std::nullopt;
}

void TaskScope::refuse_unmatched_loops(const Reference& reference) {
  if (reference.is_selector() || !reference.keys.empty() || task_ == nobody ||
      engine_.tasks[task_].kind != Task::Kind::task)
    return;
  const workflow::Step& step = engine_.step_of(task_);
  const workflow::Step& target = engine_.workflow.steps[reference.target];
  for (std::uint32_t ours = 0; ours < step.loops.size(); ++ours) {
    const TaskIndex binder = engine_.tasks.binder(task_, ours);
    const Value& value = engine_.tasks[binder].value;
    // Seeds and folds count alike by chance.
    if (!value.is(Value::Kind::text) && !value.is(Value::Kind::table)) continue;
    const Digest label = expr::digest_of(Value::text(engine_.tasks.label(binder)));
    for (std::uint32_t theirs = 0; theirs < target.loops.size(); ++theirs) {
      if (engine_.tasks.match(reference.target, {{.path = {theirs}, .by_label = true}}, {&label, 1}).tasks !=
          nullptr)
        throw workflow::unmatched_loops(reference, step, step.loops[ours], target, target.loops[theirs]);
    }
  }
}

Value TaskScope::value_of(const Reference& reference, std::span<const Value> values) {
  const Match found = match(reference, values);
  refuse_unmatched_loops(reference);
  await(engine_, found);
  const workflow::Step& target = engine_.workflow.steps[reference.target];
  const std::size_t count = found.tasks == nullptr ? 0 : found.tasks->members.size();
  if (count == 0 && found.has_skipped_branch) throw expr::Skipped{target.name};
  if (count > 0 && found.tasks->skipped == count) {
    throw expr::Skipped{count == 1 ? engine_.tasks[found.tasks->members.front()].id : target.name};
  }
  if (count > 0 && reference.is_dynamic) engine_.trace.uses.versions += found.tasks->versions;

  if (!names_every_variable(reference, keys_in_use(reference, depth()), target)) {
    return count == 0 ? unknown_literal(reference, values).value_or(Value::list({}))
                      : list_of(engine_, *found.tasks);
  }
  if (count == 0) return no_such_task(reference, values);
  const std::vector<TaskIndex>& members = found.tasks->members;
  if (count == 1) return task_value(engine_, members.front());
  throw ExprError(reference.node->span,
                  fmt::format("this matches both `{}` and `{}`", engine_.tasks[members[0]].id,
                              engine_.tasks[members[1]].id),
                  "their loop values are equal; remove the repeat with `unique(...)`");
}

Value TaskScope::select(const expr::Node& selector, std::span<const Value> values) {
  return value_of(engine_.workflow.references[selector.binding.index], values);
}

void TaskScope::await_after() {
  if (engine_.trace.is_probe) throw expr::Pending{};
  if (on_behalf_of_ != nobody) return TaskScope(engine_, on_behalf_of_).await_after();
  if (task_ == nobody || engine_.tasks[task_].settled) return;
  for (const expr::Node& node : engine_.step_of(task_).after) {
    const Reference& reference = engine_.workflow.references[node.binding.index];
    const Descent descent(engine_.trace, node.span);
    try {
      await(engine_, resolve(reference));
    } catch (const ExprError&) {
      // In `foreach`, a selector may use a variable that is not bound yet.
      if (engine_.tasks[task_].kind == Task::Kind::task) throw;
      if (reference.target != engine_.tasks[task_].step)
        await(engine_, engine_.tasks.match(reference.target, {}, {}));
    } catch (const expr::Skipped&) {
    }
  }
}

}  // namespace stint::graph
