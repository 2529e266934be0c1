// A selector whose key names a field that does not exist would match nothing, and its gather run on no files.
#include <fmt/core.h>

#include "engine.hpp"
#include "stint/base/text.hpp"

namespace stint::graph {
namespace {

using expr::Value;
using workflow::Reference;
using workflow::VariablePath;

void look_for_field(const Value& loop_value, const VariablePath& key, FieldSurvey& survey) {
  const Value* value = &loop_value;
  for (std::size_t part = 0; part < key.fields.size(); ++part) {
    if (value->is(Value::Kind::missing)) return;  // It tells nothing either way.
    const Value* field =
        value->is(Value::Kind::table) ? value->as_table().find_in_any_case(key.fields[part]) : nullptr;
    if (field == nullptr) {
      if (survey.lacker && survey.part_lacked >= part) return;
      survey.lacker = *value;
      survey.part_lacked = part;
      return;
    }
    value = field;
  }
  survey.is_found = true;
}

/// Null unless the step has loop values for this key, and all of those so far lack its field.
const FieldSurvey* lack_of(Engine& engine, StepIndex step, const VariablePath& key) {
  if (key.fields.empty()) return nullptr;
  FieldSurvey& survey = engine.field_surveys[{step, key}];
  const std::vector<TaskIndex>& members = engine.tasks.of_step(step);
  while (!survey.is_found && survey.members_seen < members.size()) {
    const Task& member = engine.tasks[members[survey.members_seen++]];
    if (member.depth == key.variable + 1) look_for_field(member.value, key, survey);
  }
  return survey.is_found || !survey.lacker ? nullptr : &survey;
}

/// The loops that may yet give the key's variable more values.
Match loops_to_come(Engine& engine, StepIndex step, const VariablePath& key) {
  Match loops{.open = engine.tasks.match(step, {}, {}).open};
  std::erase_if(loops.open, [&](const Group* group) {
    return engine.tasks[group->members.front()].depth > key.variable;
  });
  return loops;
}

[[noreturn]] void refuse(const Engine& engine, const Reference& selector, const VariablePath& key,
                         const FieldSurvey& lack) {
  const workflow::Step& target = engine.workflow.steps[selector.target];
  std::string holder = target.loops[key.variable].variable;
  for (std::size_t part = 0; part < lack.part_lacked; ++part) holder += "." + printable(key.fields[part]);
  const std::string& field = key.fields[lack.part_lacked];
  if (lack.lacker->is(Value::Kind::table)) {
    throw expr::ExprError(
        selector.node->span,
        fmt::format("no `{}` of step `{}` has a field `{}`", holder, target.name, printable(field)),
        suggest(field, lack.lacker->as_table().names(), "its fields are"));
  }
  throw expr::ExprError(
      selector.node->span,
      fmt::format(
          "a selector cannot match on the field `{}`, since `{}` of step `{}` is {}, and no plain table",
          printable(field), holder, target.name, expr::describe(*lack.lacker)),
      fmt::format("match on `{}` itself, or write `[t for t in {}[] if condition]`", holder, target.name));
}

}  // namespace

void require_key_fields(Engine& engine, const Reference& selector) {
  for (const VariablePath& key : selector.keys) {
    const FieldSurvey* lack = lack_of(engine, selector.target, key);
    if (lack == nullptr) continue;
    const Match loops = loops_to_come(engine, selector.target, key);
    if (loops.is_settled()) refuse(engine, selector, key, *lack);
    const TaskIndex waiter = engine.trace.waiter;
    // A step's later loops may be waiting for this very task.
    if (waiter != nobody && engine.tasks[waiter].step == selector.target) continue;
    if (waiter != nobody) engine.tasks.wait_for(waiter, loops);
    throw expr::Pending{};
  }
}

void refuse_misspelt_key_fields(Engine& engine, const Reference& selector) {
  for (const VariablePath& key : selector.keys) {
    const FieldSurvey* lack = lack_of(engine, selector.target, key);
    if (lack == nullptr || !loops_to_come(engine, selector.target, key).is_settled()) continue;
    if (lack->lacker->is(Value::Kind::table) &&
        !nearest(key.fields[lack->part_lacked], lack->lacker->as_table().names()).empty())
      refuse(engine, selector, key, *lack);
  }
}

}  // namespace stint::graph
