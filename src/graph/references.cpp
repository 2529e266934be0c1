// The value of the name of a step, or of a selector.
#include <fmt/core.h>

#include <algorithm>

#include "matcher.hpp"
#include "scope.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using expr::Value;

}  // namespace

Match TaskScope::resolve(const workflow::Reference& reference) {
  expr::List values;
  for (const expr::Node& value : reference.node->children)
    values.push_back(expr::evaluate_present(value, *this));
  return evaluator_.matcher_.match(task_, reference, values);
}

Value TaskScope::list_of(Group& group) {
  if (group.list.is(Value::Kind::list)) return group.list;
  const auto in_order = [&](TaskIndex a, TaskIndex b) { return tasks_.in_loop_order(a, b); };
  if (!std::is_sorted(group.members.begin(), group.members.end(), in_order)) {
    std::sort(group.members.begin(), group.members.end(), in_order);
  }
  expr::List items;
  items.reserve(group.members.size() - group.skipped);
  for (const TaskIndex member : group.members) {
    if (!tasks_[member].counts_as_skipped()) items.push_back(evaluator_.value_of(member));
  }
  return group.list = Value::list(std::move(items));
}

Value TaskScope::value_of(const workflow::Reference& reference, std::span<const Value> values) {
  const Match found = evaluator_.matcher_.match(task_, reference, values);
  evaluator_.matcher_.refuse_unmatched_loops(task_, reference);
  tasks_.await(trace_.waiter, found);
  const workflow::Step& target = workflow_.steps[reference.target];
  const std::size_t count = found.tasks == nullptr ? 0 : found.tasks->members.size();
  if (count == 0 && found.has_skipped_branch) throw expr::Skipped{target.name};
  if (count > 0 && found.tasks->skipped == count) {
    throw expr::Skipped{count == 1 ? tasks_[found.tasks->members.front()].id : target.name};
  }
  if (count > 0 && reference.is_dynamic) {
    ++trace_.effects;
    trace_.uses.versions += found.tasks->versions;
  }

  if (count == 0) return evaluator_.matcher_.value_of_no_match(task_, reference, values);
  if (!evaluator_.matcher_.means_one_task(task_, reference)) return list_of(*found.tasks);
  const std::vector<TaskIndex>& members = found.tasks->members;
  if (count == 1) return evaluator_.value_of(members.front());
  throw ExprError(
      reference.node->span,
      fmt::format("this matches both `{}` and `{}`", tasks_[members[0]].id, tasks_[members[1]].id),
      "their loop values are equal; remove the repeat with `unique(...)`");
}

Value TaskScope::select(const expr::Node& selector, std::span<const Value> values) {
  return value_of(workflow_.references[selector.binding.index], values);
}

void TaskScope::await_after() {
  if (trace_.is_probe) throw expr::Pending{};
  if (on_behalf_of_ != nobody) return TaskScope(evaluator_, on_behalf_of_).await_after();
  if (task_ == nobody || tasks_[task_].settled) return;
  for (const expr::Node& node : tasks_.step_of(task_).after) {
    const workflow::Reference& reference = workflow_.references[node.binding.index];
    const Descent descent(trace_, node.span);
    try {
      tasks_.await(trace_.waiter, resolve(reference));
    } catch (const ExprError&) {
      // In `foreach`, a selector may use a variable that is not bound yet.
      if (tasks_[task_].kind == Task::Kind::task) throw;
      if (reference.target != tasks_[task_].step)
        tasks_.await(trace_.waiter, tasks_.match(reference.target, {}, {}));
    } catch (const expr::Skipped&) {
    }
  }
}

}  // namespace stint::graph
