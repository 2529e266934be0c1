#include "users.hpp"

#include <algorithm>
#include <map>

#include "needs.hpp"
#include "stint/base/text.hpp"
#include "value_cache.hpp"

namespace stint::graph {
namespace {

using expr::Node;
using expr::Value;
using workflow::Meaning;

/// Stands for a key that the loop values alone do not tell, and that may therefore be any.
constexpr Digest unknown_key = 1;
/// Each key multiplies the lookups. Leaving some out only finds more users.
constexpr std::size_t most_keys = 4;

/// A scope without steps or files. It is used while an index is being built, so it must not match any task.
class PlainScope final : public expr::Scope {
 public:
  PlainScope(const workflow::Workflow& workflow, Tasks& tasks, ValueCache& cache, TaskIndex task)
      : workflow_(workflow), tasks_(tasks), cache_(cache), task_(task) {}

  Value lookup(const Node& name) override {
    const std::uint32_t index = name.binding.index;
    const Meaning meaning = workflow::meaning_of(name);
    if (meaning == Meaning::params) return workflow_.params;
    if (meaning == Meaning::step_let) {
      if (!lets_.contains(index))
        lets_[index] = expr::evaluate(tasks_.step_of(task_).lets[index].expression, *this);
      return lets_[index];
    }
    std::optional<Value> value;
    if (meaning == Meaning::variable) value = tasks_[tasks_.binder(task_, index)].value;
    if (meaning == Meaning::global_let && cache_.global_let(index)) value = cache_.global_let(index)->value;
    if (!value || holds_task(*value)) throw expr::Pending{};
    return *value;
  }
  Value select(const Node&, std::span<const Value>) override { throw expr::Pending{}; }
  Value call(expr::HostFunction, const expr::Arguments&) override { throw expr::Pending{}; }

 private:
  const workflow::Workflow& workflow_;
  Tasks& tasks_;
  ValueCache& cache_;
  TaskIndex task_;
  std::map<std::uint32_t, Value> lets_;
};

}  // namespace

bool holds_task(const Value& value) {
  if (value.is(Value::Kind::list))
    return std::any_of(value.as_list().begin(), value.as_list().end(), holds_task);
  if (!value.is(Value::Kind::table)) return value.is(Value::Kind::object);
  return std::any_of(value.as_table().begin(), value.as_table().end(),
                     [](const expr::Table::FieldView& field) { return holds_task(field.second); });
}

Users::Users(const workflow::Workflow& workflow, Tasks& tasks, NeedsTable& needs, ValueCache& cache)
    : workflow_(workflow), tasks_(tasks), needs_(needs), cache_(cache), named_by_(workflow.steps.size()) {
  for (StepIndex step = 0; step < workflow.steps.size(); ++step) {
    for (const workflow::Dependency& dependency : workflow.steps[step].dependencies)
      named_by_[workflow.references[dependency.reference].target].push_back({step, &dependency});
  }
}

std::optional<KeyPart> Users::own_side(const workflow::Step& user, const workflow::Reference& reference,
                                       std::size_t key) {
  if (const auto& own = reference.own[key]; own && own->fields.empty())
    return KeyPart{.path = *own, .by_number = true};
  const Node& value = reference.node->children[key];
  const Needs& needs = needs_.of(value, &user);
  if (user.loops.empty() || (reference.is_dynamic && needs.has_local)) return std::nullopt;
  auto last = static_cast<std::uint32_t>(user.loops.size() - 1);
  while (last > 0 && !needs.variables[last]) --last;
  return KeyPart{.path = {last}, .computed = &value};
}

std::vector<Digest> Users::matching_values(TaskIndex maker, const workflow::VariablePath& key) {
  const TaskIndex bound = tasks_.binder(maker, key.variable);
  Value value = tasks_[bound].value;
  for (const std::string& field : key.fields)
    value = value.is(Value::Kind::table) ? expr::field_of(value, field, {}) : Value();
  std::vector<Digest> digests{numeric_digest(value)};
  if (key.fields.empty() && value.kind() >= Value::Kind::list) {
    digests.push_back(tasks_.label_digest(bound));
    digests.push_back(numeric_digest(Value::cell(tasks_.label(bound))));
    if (digests[1] == digests[2]) digests.pop_back();
  }
  return digests;
}

void Users::add_matches(TaskIndex maker, StepIndex user, const workflow::Reference& reference,
                        std::vector<Match>& matches) {
  std::vector<KeyPart> parts;
  std::vector<std::vector<Digest>> combinations(1);
  for (std::size_t key = 0; key < reference.keys.size() && parts.size() < most_keys; ++key) {
    const auto part = own_side(workflow_.steps[user], reference, key);
    if (!part) continue;
    parts.push_back(*part);
    std::vector<Digest> values = matching_values(maker, reference.keys[key]);
    if (part->computed != nullptr) values.push_back(unknown_key);
    std::vector<std::vector<Digest>> longer;
    for (const std::vector<Digest>& combination : combinations) {
      for (const Digest value : values) longer.emplace_back(combination).push_back(value);
    }
    combinations = std::move(longer);
  }
  for (const std::vector<Digest>& values : combinations) matches.push_back(tasks_.match(user, parts, values));
}

void Users::add_later_steps(StepIndex source, std::vector<bool>& seen, std::vector<Match>& matches) {
  if (seen[source]) return;
  seen[source] = true;
  for (const Naming& naming : named_by_[source]) {
    matches.push_back(tasks_.match(naming.step, {}, {}));
    if (naming.dependency->is_passed_on) add_later_steps(naming.step, seen, matches);
  }
}

Digest Users::computed_key(TaskIndex task, const Node& value) {
  const auto [known, is_new] = computed_keys_.try_emplace({task, &value}, unknown_key);
  if (!is_new) return known->second;
  PlainScope scope(workflow_, tasks_, cache_, task);
  try {
    known->second = numeric_digest(expr::evaluate(value, scope));
  } catch (const expr::ExprError&) {
    known->second = 0;  // It selects nothing.
  } catch (const expr::Pending&) {
  }
  return known->second;
}

std::vector<Match> Users::of(TaskIndex maker) {
  std::vector<Match> matches;
  std::vector<bool> seen(workflow_.steps.size());
  for (const Naming& naming : named_by_[tasks_[maker].step]) {
    const workflow::Dependency& dependency = *naming.dependency;
    // A `let` that `foreach` uses is matched on fewer variables there.
    if (dependency.is_global || (dependency.in_loop && dependency.in_let)) {
      matches.push_back(tasks_.match(naming.step, {}, {}));
    } else {
      add_matches(maker, naming.step, workflow_.references[dependency.reference], matches);
    }
    if (dependency.is_passed_on) add_later_steps(naming.step, seen, matches);
  }
  return matches;
}

}  // namespace stint::graph
