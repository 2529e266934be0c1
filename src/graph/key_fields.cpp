#include "key_fields.hpp"

#include <fmt/core.h>

#include "stint/base/text.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

using expr::Value;

void look_for_field(const Value& loop_value, const workflow::VariablePath& key, FieldSurvey& survey) {
  const Value* value = &loop_value;
  for (std::size_t part = 0; part < key.fields.size(); ++part) {
    if (value->is(Value::Kind::missing)) return;  // It tells nothing either way.
    const Value* field =
        value->is(Value::Kind::table) ? value->as_table().find_in_any_case(key.fields[part]) : nullptr;
    if (field == nullptr) {
      if (survey.example && survey.part_lacked >= part) return;
      survey.example = *value;
      survey.part_lacked = part;
      return;
    }
    value = field;
  }
  survey.is_found = true;
}

}  // namespace

KeyFields::KeyFields(const workflow::Workflow& workflow, Tasks& tasks, Trace& trace)
    : workflow_(workflow), tasks_(tasks), trace_(trace) {}

const FieldSurvey* KeyFields::lack_of(StepIndex step, const workflow::VariablePath& key) {
  if (key.fields.empty()) return nullptr;
  FieldSurvey& survey = surveys_[{step, key}];
  const std::vector<TaskIndex>& members = tasks_.of_step(step);
  while (!survey.is_found && survey.members_seen < members.size()) {
    const Task& member = tasks_[members[survey.members_seen++]];
    if (member.depth == key.variable + 1) look_for_field(member.value, key, survey);
  }
  return survey.is_found || !survey.example ? nullptr : &survey;
}

Match KeyFields::loops_to_come(StepIndex step, const workflow::VariablePath& key) {
  Match loops{.open = tasks_.match(step, {}, {}).open};
  std::erase_if(loops.open,
                [&](const Group* group) { return tasks_[group->members.front()].depth > key.variable; });
  return loops;
}

void KeyFields::refuse(const workflow::Reference& selector, const workflow::VariablePath& key,
                       const FieldSurvey& lack) const {
  const workflow::Step& target = workflow_.steps[selector.target];
  std::string holder = target.loops[key.variable].variable;
  for (std::size_t part = 0; part < lack.part_lacked; ++part) holder += "." + printable(key.fields[part]);
  const std::string& field = key.fields[lack.part_lacked];
  if (lack.example->is(Value::Kind::table)) {
    throw expr::ExprError(
        selector.node->span,
        fmt::format("no `{}` of step `{}` has a field `{}`", holder, target.name, printable(field)),
        suggest(field, lack.example->as_table().names(), "its fields are"));
  }
  throw expr::ExprError(
      selector.node->span,
      fmt::format(
          "a selector cannot match on the field `{}`, since `{}` of step `{}` is {}, and no plain table",
          printable(field), holder, target.name, expr::describe(*lack.example)),
      fmt::format("match on `{}` itself, or write `[t for t in {}[] if condition]`", holder, target.name));
}

void KeyFields::require(const workflow::Reference& selector) {
  for (const workflow::VariablePath& key : selector.keys) {
    const FieldSurvey* lack = lack_of(selector.target, key);
    if (lack == nullptr) continue;
    const Match loops = loops_to_come(selector.target, key);
    if (loops.is_settled()) refuse(selector, key, *lack);
    const TaskIndex waiter = trace_.waiter;
    // A step's later loops may be waiting for this very task.
    if (waiter != nobody && tasks_[waiter].step == selector.target) continue;
    tasks_.await(waiter, loops);
  }
}

void KeyFields::refuse_misspelt(const workflow::Reference& selector) {
  for (const workflow::VariablePath& key : selector.keys) {
    const FieldSurvey* lack = lack_of(selector.target, key);
    if (lack == nullptr || !loops_to_come(selector.target, key).is_settled()) continue;
    if (lack->example->is(Value::Kind::table) &&
        !nearest(key.fields[lack->part_lacked], lack->example->as_table().names()).empty())
      refuse(selector, key, *lack);
  }
}

}  // namespace stint::graph
