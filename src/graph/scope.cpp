#include "scope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "stint/base/text.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using expr::Value;
using workflow::Amount;
using workflow::Meaning;
using workflow::Reference;

constexpr std::size_t deepest_lets = 100;
constexpr std::size_t most_values_noted = 32;

class Descent {
 public:
  Descent(Trace& trace, Span use) : depth_(trace.depth) {
    if (depth_ >= deepest_lets) {
      throw ExprError(
          use,
          fmt::format("this is defined in terms of itself, or of others more than {} deep", deepest_lets),
          "have a task write the value to its result");
    }
    ++depth_;
  }
  Descent(const Descent&) = delete;
  ~Descent() { --depth_; }

 private:
  std::size_t& depth_;
};

/// `task`, whose fields are known at different times.
class OwnTask final : public expr::Object {
 public:
  OwnTask(Engine& engine, TaskIndex task, Grant grant, Span use)
      : engine_(engine), task_(task), grant_(grant), use_(use) {}

  Value field(std::string_view name) const override {
    const workflow::Step& step = engine_.step_of(task_);
    const bool is_unset =
        (name == "mem" && !step.amount(Amount::mem)) || (name == "time" && !step.amount(Amount::time));
    if (!is_unset && (engine_.trace.is_probe || (grant_.is_stand_in && name != "id" && name != "result")))
      throw expr::Pending{};
    if (name == "id") return Value::text(engine_.tasks[task_].id);
    if (name == "result") {
      const Descent descent(engine_.trace, use_);
      return Value::text(result_path(engine_, task_));
    }
    const auto key = std::find(workflow::amount_keys.begin(), workflow::amount_keys.end(), name);
    const auto position = static_cast<std::size_t>(key - workflow::amount_keys.begin());
    if (grant_.request == nullptr || (name != "attempt" && position >= grant_.amounts_known)) {
      throw ExprError(use_, fmt::format("`task.{}` is not known yet here", printable(name)),
                      "`run` and `env` see all of `task`, and a resource key sees those before it: cpus, "
                      "gpus, mem, time");
    }
    const Request& request = *grant_.request;
    if (name == "attempt") return Value::number(grant_.attempt);
    if (name == "cpus") return Value::number(request.cpus.value_or(1));
    if (name == "gpus") return Value::number(request.gpus);
    if (name == "mem" && request.mem) return Value::size(request.mem->bytes());
    if (name == "time" && request.time) return Value::duration(Duration(*request.time).count());
    return Value::missing(fmt::format("step `{}` does not set `{}`", step.name, printable(name)),
                          "set it, or give a fallback with `??`");
  }

  std::string identity() const override { return "task"; }

  Value contents() const override {
    expr::Table fields;
    for (const char* name : {"id", "result", "attempt", "cpus", "gpus", "mem", "time"})
      fields.set(name, field(name));
    return Value::table(std::move(fields));
  }

 private:
  Engine& engine_;
  TaskIndex task_;
  Grant grant_;
  Span use_;
};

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

Value learn(const expr::Arguments& arguments, Learner* learner) {
  if (learner == nullptr) {
    throw ExprError(arguments.call().span, "`learn` works only in `mem` and `time`",
                    "what was granted is in `task.mem` and `task.time`");
  }
  const Value guess = arguments.quantity(0);
  if (guess.is(Value::Kind::number) || !(guess.amount() > 0 && guess.amount() < 1e18)) {
    arguments.refuse(0, "a positive size or duration as its guess, such as `8G`");
  }
  std::vector<double> features;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    features.push_back(arguments[i].is(Value::Kind::boolean) ? static_cast<double>(arguments[i].as_boolean())
                                                             : arguments.quantity(i).amount());
  }
  return learner->learn(guess, features);
}

}  // namespace

void Trace::begin_expression() {
  values.clear();
  results_read.clear();
  results_absent.clear();
}

void FileUses::add(const FileUses& more) {
  versions += more.versions;
  temp_makers.insert(temp_makers.end(), more.temp_makers.begin(), more.temp_makers.end());
  other_makers.insert(other_makers.end(), more.other_makers.begin(), more.other_makers.end());
  looked_at_disk |= more.looked_at_disk;
}

KnownValue Trace::record(const std::function<Value()>& evaluate) {
  FileUses before = std::exchange(uses, {});
  try {
    Value value = evaluate();
    return {std::move(value), std::exchange(uses, std::move(before))};
  } catch (...) {
    uses = std::move(before);
    throw;
  }
}

std::string render_argument(Engine& engine, const expr::Template& text, TaskScope& scope) {
  engine.trace.begin_expression();
  std::string value = expr::render(text, scope);
  if (value.find('\0') != std::string::npos) throw ExprError(text.span, "this holds a NUL byte");
  return value;
}

void await(Engine& engine, const Match& match) {
  if (match.is_settled()) return;
  if (engine.trace.waiter != nobody) engine.tasks.wait_for(engine.trace.waiter, match);
  throw expr::Pending{};
}

void TaskScope::require_task(const expr::Node& name, bool is_known) const {
  if (engine_.trace.is_probe) throw expr::Pending{};
  if (is_known) return;
  throw ExprError(name.span, fmt::format("`{}` is not known yet where this is used", name.name),
                  "`foreach` sees only the loops before it, and `max_parallel` sees none");
}

Value TaskScope::lookup(const expr::Node& name) {
  const std::uint32_t index = name.binding.index;
  const bool is_task = task_ != nobody && engine_.tasks[task_].kind == Task::Kind::task;
  switch (workflow::meaning_of(name)) {
    case Meaning::unbound:
    case Meaning::params: return engine_.workflow.params;
    case Meaning::task:
      if (!engine_.trace.is_probe) require_task(name, is_task);
      return this_task(name.span);
    case Meaning::inputs:
      require_task(name, is_task);
      return all_paths(engine_.step_of(task_).inputs, name.span);
    case Meaning::outputs:
      require_task(name, is_task);
      return all_paths(engine_.step_of(task_).outputs, name.span);
    case Meaning::cluster: return cluster();
    case Meaning::variable:
      require_task(name, index < depth());
      return engine_.tasks[engine_.tasks.binder(task_, index)].value;
    case Meaning::step_let: return let(index, name.span);
    case Meaning::reference: return value_of(engine_.workflow.references[index], {});
    case Meaning::global_let: break;
  }
  return global_let(index, name.span);
}

Value TaskScope::global_let(std::uint32_t index, Span use) {
  const TaskIndex user = task_ == nobody ? on_behalf_of_ : task_;
  // What it saw on disk holds for all only if no `after` has a say in when to look.
  const bool has_after = user != nobody && !engine_.step_of(user).after.empty();
  std::optional<KnownValue>& shared = engine_.global_lets[index];
  std::optional<KnownValue> own;
  if (!shared || (has_after && shared->uses.looked_at_disk)) {
    const Descent descent(engine_.trace, use);
    TaskScope global(engine_, nobody);
    global.on_behalf_of_ = user;
    own =
        engine_.trace.record([&] { return expr::evaluate(engine_.workflow.lets[index].expression, global); });
    if (!has_after || !own->uses.looked_at_disk) shared = own;
  }
  const KnownValue& known = own ? *own : *shared;
  engine_.trace.uses.add(known.uses);
  return known.value;
}

Value TaskScope::let(std::uint32_t index, Span use) {
  const workflow::Step& step = engine_.step_of(task_);
  lets_.resize(step.lets.size());
  if (lets_[index]) return *lets_[index];
  const Descent descent(engine_.trace, use);
  return *(lets_[index] = expr::evaluate(step.lets[index].expression, *this));
}

Value TaskScope::paths(const workflow::Paths::Entry& entry, Span use) {
  const Descent descent(engine_.trace, use);
  // Paths must not change with the attempt, so they see no grant.
  TaskScope plain(engine_, task_);
  if (!entry.is_list) return expr::render_items(entry.templates.front(), plain);
  expr::List items;
  for (const expr::Template& text : entry.templates) {
    Value rendered = expr::render_items(text, plain);
    if (rendered.is(Value::Kind::list)) {
      items.insert(items.end(), rendered.as_list().begin(), rendered.as_list().end());
    } else {
      items.push_back(std::move(rendered));
    }
  }
  return Value::list(std::move(items));
}

Value TaskScope::all_paths(const workflow::Paths& key, Span use) {
  if (key.entries.empty()) return Value::list({});
  if (key.entries.front().name.empty()) return paths(key.entries.front(), use);
  // Worked out on demand, so that one entry may build on another.
  class Named final : public expr::Object {
   public:
    Named(TaskScope scope, const workflow::Paths& paths, Span place)
        : scope_(std::move(scope)), key_(paths), use_(place) {}
    Value field(std::string_view name) const override {
      for (const workflow::Paths::Entry& entry : key_.entries) {
        if (entry.name == name) return scope_.paths(entry, use_);
      }
      return Value::missing(fmt::format("there is no path named `{}`", printable(name)));
    }
    std::string identity() const override { return std::string(scope_.engine_.workflow.sources.text(use_)); }
    Value contents() const override {
      expr::Table fields;
      for (const workflow::Paths::Entry& entry : key_.entries)
        fields.set(entry.name, scope_.paths(entry, use_));
      return Value::table(std::move(fields));
    }

   private:
    mutable TaskScope scope_;
    const workflow::Paths& key_;
    Span use_;
  };
  return Value::object(std::make_shared<Named>(TaskScope(engine_, task_), key, use));
}

Value TaskScope::this_task(Span use) {
  return Value::object(std::make_shared<OwnTask>(engine_, task_, grant_, use));
}

Value TaskScope::cluster() {
  if (!engine_.cluster.is(Value::Kind::missing)) return engine_.cluster;
  if (const TaskIndex waiter = engine_.trace.waiter; waiter != nobody) {
    engine_.needs_cluster = true;
    engine_.cluster_waiters.push_back(waiter);
    ++engine_.tasks[waiter].pending;
  }
  throw expr::Pending{};
}

Match TaskScope::match(const Reference& reference, std::span<const Value> values) {
  if (engine_.trace.is_probe) throw expr::Pending{};
  engine_.trace.used_upstream = true;
  std::vector<KeyPart> parts;
  std::vector<Digest> digests;
  for (std::size_t i = 0; i < keys_in_use(reference, depth()); ++i) {
    const TaskIndex bound =
        reference.is_selector() ? nobody : engine_.tasks.binder(task_, reference.own[i]->variable);
    const Value& value = bound == nobody ? values[i] : engine_.tasks[bound].value;
    parts.push_back({reference.keys[i], value.kind() < Value::Kind::list});
    digests.push_back(bound == nobody ? expr::digest_of(value) : engine_.tasks.identity(bound));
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
    const Value& value = reference.is_selector()
                             ? values[i]
                             : engine_.tasks[engine_.tasks.binder(task_, reference.own[i]->variable)].value;
    conditions.push_back(
        fmt::format("{} = {}", target.loops[reference.keys[i].variable].variable, expr::describe(value)));
  }
  return Value::missing(fmt::format("step `{}` has no task with {}", target.name, join(conditions, " and ")));
}

Value TaskScope::value_of(const Reference& reference, std::span<const Value> values) {
  const Match found = match(reference, values);
  await(engine_, found);
  const workflow::Step& target = engine_.workflow.steps[reference.target];
  const std::size_t count = found.tasks == nullptr ? 0 : found.tasks->members.size();
  if (count == 0 && found.has_skipped_branch) throw expr::Skipped{target.name};
  if (count > 0 && found.tasks->skipped == count) {
    throw expr::Skipped{count == 1 ? engine_.tasks[found.tasks->members.front()].id : target.name};
  }
  if (count > 0 && reference.is_dynamic) engine_.trace.uses.versions += found.tasks->versions;

  if (!names_every_variable(reference, keys_in_use(reference, depth()), target)) {
    return count == 0 ? Value::list({}) : list_of(engine_, *found.tasks);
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

Value TaskScope::call(expr::HostFunction function, const expr::Arguments& arguments) {
  if (function == expr::HostFunction::learn) return learn(arguments, grant_.learner);
  await_after();
  engine_.trace.uses.looked_at_disk |= function < expr::HostFunction::json_file;
  try {
    return call_file_function(engine_, function, arguments);
  } catch (const SystemError& error) {
    if (function == expr::HostFunction::json_file || function == expr::HostFunction::list_file) throw;
    throw ExprError(arguments.call().span, error.what());
  }
}

void TaskScope::note(const expr::Node& path, const Value& value) {
  auto& values = engine_.trace.values;
  if (values.size() < most_values_noted && !value.is(Value::Kind::object)) values.emplace_back(&path, value);
}

}  // namespace stint::graph
