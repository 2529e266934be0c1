// Matching run backwards: from a task to those that can come by its files. Where that cannot be told, it errs
// towards more.
#include <algorithm>

#include "engine.hpp"

namespace stint::graph {
namespace {

using expr::Node;
using expr::Value;
using workflow::Meaning;
using workflow::Reference;

/// Stands for a key that the loop values alone do not tell, and that may therefore be any.
constexpr Digest unknown_key = 1;
/// Each key multiplies the lookups. Leaving some out only finds more users.
constexpr std::size_t most_keys = 4;

bool holds_task(const Value& value) {
  if (value.is(Value::Kind::list))
    return std::any_of(value.as_list().begin(), value.as_list().end(), holds_task);
  if (!value.is(Value::Kind::table)) return value.is(Value::Kind::object);
  return std::any_of(value.as_table().begin(), value.as_table().end(),
                     [](const expr::Table::FieldView& field) { return holds_task(field.second); });
}

/// Knows plain values alone. It is used while an index is being built, so it must not lead to any matching.
class PlainScope final : public expr::Scope {
 public:
  PlainScope(Engine& engine, TaskIndex task) : engine_(engine), task_(task) {}

  Value lookup(const Node& name) override {
    const std::uint32_t index = name.binding.index;
    const Meaning meaning = workflow::meaning_of(name);
    if (meaning == Meaning::params) return engine_.workflow.params;
    if (meaning == Meaning::step_let) {
      if (!lets_.contains(index))
        lets_[index] = expr::evaluate(engine_.step_of(task_).lets[index].expression, *this);
      return lets_[index];
    }
    std::optional<Value> value;
    if (meaning == Meaning::variable) value = engine_.tasks[engine_.tasks.binder(task_, index)].value;
    if (meaning == Meaning::global_let && engine_.global_lets[index])
      value = engine_.global_lets[index]->value;
    if (!value || holds_task(*value)) throw expr::Pending{};
    return *value;
  }
  Value select(const Node&, std::span<const Value>) override { throw expr::Pending{}; }
  Value call(expr::HostFunction, const expr::Arguments&) override { throw expr::Pending{}; }

 private:
  Engine& engine_;
  TaskIndex task_;
  std::map<std::uint32_t, Value> lets_;
};

/// How to look the naming step's tasks up by one key of a reference, if that can be done.
std::optional<KeyPart> own_side(Engine& engine, const workflow::Step& user, const Reference& reference,
                                std::size_t key) {
  if (const auto& own = reference.own[key]; own && own->fields.empty())
    return KeyPart{.path = *own, .by_number = true};
  const Node& value = reference.node->children[key];
  const Needs& needs = engine.needs.of(value, &user);
  if (user.loops.empty() || (reference.is_dynamic && needs.has_local)) return std::nullopt;
  auto last = static_cast<std::uint32_t>(user.loops.size() - 1);
  while (last > 0 && !needs.variables[last]) --last;
  return KeyPart{.path = {last}, .computed = &value};
}

/// The values on the naming side that match this key of `maker`.
std::vector<Digest> matching_values(Engine& engine, TaskIndex maker, const workflow::VariablePath& key) {
  const TaskIndex bound = engine.tasks.binder(maker, key.variable);
  Value value = engine.tasks[bound].value;
  for (const std::string& field : key.fields)
    value = value.is(Value::Kind::table) ? expr::field_of(value, field, {}) : Value();
  std::vector<Digest> digests{numeric_digest(value)};
  if (key.fields.empty() && value.kind() >= Value::Kind::list) {
    digests.push_back(engine.tasks.label_digest(bound));
    digests.push_back(numeric_digest(Value::cell(engine.tasks.label(bound))));
    if (digests[1] == digests[2]) digests.pop_back();
  }
  return digests;
}

void add_matches(Engine& engine, TaskIndex maker, StepIndex user, const Reference& reference,
                 std::vector<Match>& matches) {
  std::vector<KeyPart> parts;
  std::vector<std::vector<Digest>> combinations(1);
  for (std::size_t key = 0; key < reference.keys.size() && parts.size() < most_keys; ++key) {
    const auto part = own_side(engine, engine.workflow.steps[user], reference, key);
    if (!part) continue;
    parts.push_back(*part);
    std::vector<Digest> values = matching_values(engine, maker, reference.keys[key]);
    if (part->computed != nullptr) values.push_back(unknown_key);
    std::vector<std::vector<Digest>> longer;
    for (const std::vector<Digest>& combination : combinations) {
      for (const Digest value : values) longer.emplace_back(combination).push_back(value);
    }
    combinations = std::move(longer);
  }
  for (const std::vector<Digest>& values : combinations)
    matches.push_back(engine.tasks.match(user, parts, values));
}

/// Adds all of each step that names `source`, and of those that it passes values on to.
void add_later_steps(Engine& engine, StepIndex source, std::vector<bool>& seen, std::vector<Match>& matches) {
  if (seen[source]) return;
  seen[source] = true;
  for (StepIndex user = 0; user < engine.workflow.steps.size(); ++user) {
    for (const workflow::Dependency& dependency : engine.workflow.steps[user].dependencies) {
      if (engine.workflow.references[dependency.reference].target != source) continue;
      matches.push_back(engine.tasks.match(user, {}, {}));
      if (dependency.is_passed_on) add_later_steps(engine, user, seen, matches);
    }
  }
}

}  // namespace

Digest computed_key(Engine& engine, TaskIndex task, const Node& value) {
  const auto [known, is_new] = engine.computed_keys.try_emplace({task, &value}, unknown_key);
  if (!is_new) return known->second;
  PlainScope scope(engine, task);
  try {
    known->second = numeric_digest(expr::evaluate(value, scope));
  } catch (const expr::ExprError&) {
    known->second = 0;  // It selects nothing.
  } catch (const expr::Pending&) {
  }
  return known->second;
}

std::vector<Match> users_of(Engine& engine, TaskIndex maker) {
  std::vector<Match> matches;
  std::vector<bool> seen(engine.workflow.steps.size());
  for (StepIndex user = 0; user < engine.workflow.steps.size(); ++user) {
    for (const workflow::Dependency& dependency : engine.workflow.steps[user].dependencies) {
      const Reference& reference = engine.workflow.references[dependency.reference];
      if (reference.target != engine.tasks[maker].step) continue;
      // A `let` that `foreach` uses is matched on fewer variables there.
      if (dependency.is_global || (dependency.in_loop && dependency.in_let)) {
        matches.push_back(engine.tasks.match(user, {}, {}));
      } else {
        add_matches(engine, maker, user, reference, matches);
      }
      if (dependency.is_passed_on) add_later_steps(engine, user, seen, matches);
    }
  }
  return matches;
}

}  // namespace stint::graph
