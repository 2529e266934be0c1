#include "matcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "key_fields.hpp"
#include "stint/base/text.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

using expr::Value;
using workflow::Reference;

/// How many of a reference's keys count. A name in `foreach` is matched on the variables bound so far.
std::size_t keys_in_use(const Reference& reference, std::size_t depth) {
  if (reference.is_selector()) return reference.keys.size();
  return static_cast<std::size_t>(std::count_if(reference.own.begin(), reference.own.end(),
                                                [depth](const auto& own) { return own->variable < depth; }));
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

}  // namespace

Matcher::Matcher(const workflow::Workflow& workflow, Tasks& tasks, Trace& trace, KeyFields& key_fields)
    : workflow_(workflow), tasks_(tasks), trace_(trace), key_fields_(key_fields) {}

const Value& Matcher::key_value(TaskIndex task, const Reference& reference, std::span<const Value> values,
                                std::size_t key) const {
  return reference.is_selector() ? values[key]
                                 : tasks_[tasks_.binder(task, reference.own[key]->variable)].value;
}

Match Matcher::match(TaskIndex task, const Reference& reference, std::span<const Value> values) {
  if (trace_.is_probe) throw expr::Pending{};
  trace_.used_upstream = true;
  std::vector<KeyPart> parts;
  std::vector<Digest> digests;
  const auto value_at = [&](std::size_t key) -> const Value& {
    return key_value(task, reference, values, key);
  };
  for (std::size_t i = 0; i < keys_in_use(reference, depth_of(task)); ++i) {
    parts.push_back({reference.keys[i], value_at(i).kind() < Value::Kind::list});
    digests.push_back(reference.is_selector()
                          ? expr::digest_of(values[i])
                          : tasks_.identity(tasks_.binder(task, reference.own[i]->variable)));
  }
  Match found = tasks_.match(reference.target, parts, digests);
  if (found.tasks != nullptr || !found.open.empty()) return found;
  key_fields_.require(reference);

  // No value has the same spelling. Try again by amount, since beside a number `01` and `1.0` both mean 1.
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i].by_number =
        value_at(i).is(Value::Kind::number) || holds_numbers(tasks_, reference.target, parts[i].path);
    if (parts[i].by_number) digests[i] = numeric_digest(value_at(i));
  }
  return tasks_.match(reference.target, parts, digests);
}

Value Matcher::no_such_task(TaskIndex task, const Reference& reference, std::span<const Value> values) {
  const workflow::Step& target = workflow_.steps[reference.target];
  std::vector<std::string> conditions;
  for (std::size_t i = 0; i < keys_in_use(reference, depth_of(task)); ++i) {
    const Value& value = key_value(task, reference, values, i);
    conditions.push_back(
        fmt::format("{} = {}", target.loops[reference.keys[i].variable].variable, expr::describe(value)));
  }
  return Value::missing(fmt::format("step `{}` has no task with {}", target.name, join(conditions, " and ")));
}

std::optional<Value> Matcher::unknown_literal(TaskIndex task, const Reference& selector,
                                              std::span<const Value> values) {
  for (std::size_t key = 0; key < values.size(); ++key) {
    if (selector.node->children[key].kind != expr::Node::Kind::literal) continue;
    const Match alone =
        match(task, {.target = selector.target, .node = selector.node, .keys = {selector.keys[key]}},
              values.subspan(key, 1));
    // A loop that has the value may be empty, and a step's later loops may be waiting for this very task.
    if (alone.tasks != nullptr || alone.has_skipped_branch || alone.has_keyed_branch) continue;
    if (!alone.open.empty() && task != nobody && tasks_[task].step == selector.target) continue;
    tasks_.await(trace_.waiter, alone);
    // An empty list is no mistake, and has no value to compare with.
    if (tasks_.match(selector.target, {}, {}).tasks == nullptr) break;
    return Value::missing(
        fmt::format("step `{}` has no task with {} = {}", workflow_.steps[selector.target].name,
                    printable(selector.node->keys[key]), expr::describe(values[key])),
        suggest(expr::scalar_text(values[key]).value_or(""), values_of(tasks_, selector, key),
                "its tasks have"));
  }
  return std::nullopt;
}

void Matcher::refuse_unmatched_loops(TaskIndex task, const Reference& reference) {
  if (reference.is_selector() || !reference.keys.empty() || task == nobody ||
      tasks_[task].kind != Task::Kind::task)
    return;
  const workflow::Step& step = tasks_.step_of(task);
  const workflow::Step& target = workflow_.steps[reference.target];
  for (std::uint32_t ours = 0; ours < step.loops.size(); ++ours) {
    const TaskIndex binder = tasks_.binder(task, ours);
    const Value& value = tasks_[binder].value;
    // Numbers such as seeds and folds are often equal by chance.
    if (!value.is(Value::Kind::text) && !value.is(Value::Kind::table)) continue;
    const Digest label = expr::digest_of(Value::text(tasks_.label(binder)));
    const Digest identity = tasks_.identity(binder);
    for (std::uint32_t theirs = 0; theirs < target.loops.size(); ++theirs) {
      const auto has = [&](Digest key, bool by_label) {
        return tasks_.match(reference.target, {{.path = {theirs}, .by_label = by_label}}, {&key, 1}).tasks !=
               nullptr;
      };
      // With `by`, the two loops may give the same value different labels.
      if (has(label, true) || has(identity, !value.is(Value::Kind::table)))
        throw workflow::unmatched_loops(reference, step, step.loops[ours], target, target.loops[theirs]);
    }
  }
}

bool Matcher::means_one_task(TaskIndex task, const Reference& reference) const {
  if (reference.is_selector() && reference.keys.empty()) return false;
  const auto keys = std::span(reference.keys).first(keys_in_use(reference, depth_of(task)));
  for (std::uint32_t variable = 0; variable < workflow_.steps[reference.target].loops.size(); ++variable) {
    if (std::find(keys.begin(), keys.end(), workflow::VariablePath{variable}) == keys.end()) return false;
  }
  return true;
}

Value Matcher::value_of_no_match(TaskIndex task, const Reference& reference, std::span<const Value> values) {
  if (means_one_task(task, reference)) return no_such_task(task, reference, values);
  return unknown_literal(task, reference, values).value_or(Value::list({}));
}

}  // namespace stint::graph
