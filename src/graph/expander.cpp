#include "expander.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "errors.hpp"
#include "evaluator.hpp"
#include "scope.hpp"
#include "selection.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/readings.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using expr::Value;

std::string default_label(const Value& value, Span span) {
  constexpr std::size_t hash_digits = 12;
  if (auto text = expr::scalar_text(value)) return std::move(*text);
  if (value.is(Value::Kind::object)) return value.as_object().identity();
  for (const char* name : {"name", "id"}) {
    const Value* field = value.is(Value::Kind::table) ? value.as_table().find_in_any_case(name) : nullptr;
    if (field != nullptr && field->is_unreadable()) throw expr::TwoReadings(span, *field);
    if (auto text = field == nullptr ? std::nullopt : expr::scalar_text(*field)) return std::move(*text);
  }
  return to_hex(expr::digest_by_amount(value)).substr(0, hash_digits);
}

/// A branch's scope, with the next variable bound to an item that is no task yet.
class LabelScope {
 public:
  LabelScope(Tasks& tasks, Evaluator& evaluator, TaskIndex branch) : tasks_(tasks), evaluator_(evaluator) {
    const Task& parent = tasks_[branch];
    stand_in_ = tasks_.add({.parent = branch,
                            .step = parent.step,
                            .depth = static_cast<std::uint8_t>(parent.depth + 1),
                            .kind = Task::Kind::helper});
  }

  std::string label(const expr::Node& expression, const Value& item) {
    tasks_[stand_in_].value = item;
    tasks_[stand_in_].identity = 0;
    TaskScope scope(evaluator_, stand_in_);
    const Value value = expr::evaluate_present(expression, scope);
    std::vector<std::string> texts;
    expr::append_texts(value, expression.span, texts);
    return join(texts, "-");
  }

 private:
  Tasks& tasks_;
  Evaluator& evaluator_;
  TaskIndex stand_in_;
};

const expr::List& items_of(const Value& list, const expr::Loop& loop) {
  if (list.is(Value::Kind::list)) return list.as_list();
  std::string hint =
      "for a single item, write `[item]`; with `--set`, a list is written as JSON: `--set 'xs=[1, 2]'`";
  if (list.is(Value::Kind::table)) hint = "loop over `keys(table)` or `values(table)`";
  if (list.is(Value::Kind::object))
    hint = "name a field of its result; a result that is a list is under `.value`";
  if (expr::as_quantity(list)) hint = "to count, write `range(n)`";
  throw ExprError(loop.items.span,
                  fmt::format("`foreach` needs a list, but this is {}", expr::describe(list)), hint);
}

void refuse_duplicates(const std::vector<std::string>& ids, const expr::List& items, const expr::Loop& loop) {
  std::vector<std::pair<Digest, std::uint32_t>> order;
  order.reserve(ids.size());
  for (std::uint32_t i = 0; i < ids.size(); ++i) order.emplace_back(digest_of(ids[i]), i);
  std::sort(order.begin(), order.end());
  for (std::size_t i = 1; i < order.size(); ++i) {
    const std::uint32_t first = order[i - 1].second;
    const std::uint32_t second = order[i].second;
    if (order[i - 1].first != order[i].first || ids[first] != ids[second]) continue;
    throw Clash(
        loop.label ? loop.label->span : loop.items.span,
        fmt::format("two tasks have the id `{}`: item {}, {}, and item {}, {}", printable(ids[first]),
                    first + 1, expr::describe(items[first]), second + 1, expr::describe(items[second])),
        fmt::format("drop repeats with `unique(...)`, or tell them apart with `{} in ... by LABEL`",
                    loop.variable));
  }
}

}  // namespace

Expander::Expander(const workflow::Workflow& workflow, Tasks& tasks, Selection& selection,
                   Evaluator& evaluator)
    : workflow_(workflow), tasks_(tasks), selection_(selection), evaluator_(evaluator) {}

void Expander::add_to_graph(Task task) {
  const workflow::Step& step = workflow_.steps[task.step];
  task.kind = task.depth == step.loops.size() ? Task::Kind::task : Task::Kind::branch;
  const TaskIndex index = tasks_.add(std::move(task));
  selection_.note(index);
  if (selection_.is_target(index)) tasks_.want(index);
}

void Expander::add_roots() {
  for (std::size_t step = 0; step < workflow_.steps.size(); ++step) {
    add_to_graph({.id = workflow_.steps[step].name, .step = static_cast<std::uint16_t>(step)});
  }
}

void Expander::expand(TaskIndex branch) {
  const Task& parent = tasks_[branch];
  const expr::Loop& loop = tasks_.step_of(branch).loops[parent.depth];
  TaskScope scope(evaluator_, branch);
  const Value list = expr::as_items(expr::evaluate_present(loop.items, scope));
  const expr::List& items = items_of(list, loop);
  // Branches cost as much memory as tasks, so they have the same limit, besides each step's root.
  const bool makes_tasks = parent.depth + 1U == tasks_.step_of(branch).loops.size();
  const std::size_t most = most_tasks + (makes_tasks ? 0 : workflow_.steps.size());
  if (tasks_.count_of(makes_tasks ? Task::Kind::task : Task::Kind::branch) + items.size() > most)
    refuse_too_many_tasks(loop);

  std::optional<LabelScope> labels;
  if (loop.label) labels.emplace(tasks_, evaluator_, branch);
  std::vector<std::string> ids;
  ids.reserve(items.size());
  for (const Value& item : items) {
    expr::require_present(item, loop.items.span);
    ids.push_back(
        parent.id + "/" +
        encode_label(labels ? labels->label(*loop.label, item) : default_label(item, loop.items.span)));
  }
  refuse_duplicates(ids, items, loop);

  for (std::uint32_t i = 0; i < items.size(); ++i) {
    add_to_graph({.id = std::move(ids[i]),
                  .value = items[i],
                  .parent = branch,
                  .position = i,
                  .step = parent.step,
                  .depth = static_cast<std::uint8_t>(parent.depth + 1)});
  }
  tasks_.set_state(branch, TaskState::done);
  tasks_.settle(branch);
}

void refuse_too_many_tasks(const expr::Loop& loop) {
  throw Clash(loop.items.span,
              fmt::format("this loop takes the workflow past the limit of {} tasks", most_tasks),
              "give each task several items, or run the workflow in parts");
}

}  // namespace stint::graph
