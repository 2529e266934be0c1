// `temp` outputs: deleted once their users are done, and remade for a user that must run again.
#include <fmt/core.h>

#include <algorithm>

#include "scope.hpp"

namespace stint::graph {
namespace {

using workflow::Reference;

bool has_deleted_temp(Engine& engine, TaskIndex maker) {
  const std::vector<DeclaredPath> outputs = outputs_of(engine, maker);
  return std::any_of(outputs.begin(), outputs.end(), [&](const DeclaredPath& output) {
    return output.is_temp && !engine.files.stamp(engine.absolute(output.path));
  });
}

bool is_being_remade(const Task& maker) { return maker.is_remake && maker.state != TaskState::done; }

/// False if there is nothing to wait for.
bool await_remake(Engine& engine, TaskIndex maker, bool needs_temp) {
  Task& task = engine.tasks[maker];
  const TaskIndex user = engine.trace.waiter;
  if (needs_temp && task.state == TaskState::done && !task.is_remake && has_deleted_temp(engine, maker)) {
    if (user == nobody) return true;
    task.is_remake = true;
    task.handed_out = false;
    engine.reasons[maker] = fmt::format("`{}` needs its deleted temp output", engine.tasks[user].id);
    engine.tasks.set_state(maker, TaskState::waiting);
    engine.tasks.enqueue(maker);
  }
  if (is_being_remade(task) && user != nobody) engine.tasks.wait_for_remake(user, maker);
  return is_being_remade(task);
}

void drop_repeats(std::vector<TaskIndex>& tasks) {
  std::sort(tasks.begin(), tasks.end());
  tasks.erase(std::unique(tasks.begin(), tasks.end()), tasks.end());
}

void start_sweep(Engine& engine, TaskIndex maker) {
  engine.tasks.enqueue(engine.tasks.add({.parent = maker, .kind = Task::Kind::helper}));
}

/// The tasks of `user` whose `reference` can mean `maker`: the matching, run backwards where it can be.
Match users_of(Engine& engine, TaskIndex maker, StepIndex user, const Reference& reference) {
  std::vector<KeyPart> parts;
  std::vector<Digest> values;
  for (std::size_t i = 0; i < reference.keys.size(); ++i) {
    expr::Value value = engine.tasks[engine.tasks.binder(maker, reference.keys[i].variable)].value;
    for (const std::string& field : reference.keys[i].fields) {
      value = value.is(expr::Value::Kind::table) ? expr::field_of(value, field, {}) : expr::Value();
    }
    if (!reference.own[i] || (reference.is_selector() && value.kind() >= expr::Value::Kind::list)) continue;
    parts.push_back({*reference.own[i], value.kind() < expr::Value::Kind::list});
    values.push_back(expr::digest_of(value));
  }
  return engine.tasks.match(user, parts, values);
}

/// Waits for all of each step that names `source`, and for those that it passes values on to.
void await_all_users(Engine& engine, TaskIndex sweeper, StepIndex source, std::vector<bool>& seen) {
  if (seen[source]) return;
  seen[source] = true;
  for (StepIndex user = 0; user < engine.workflow.steps.size(); ++user) {
    for (const workflow::Dependency& dependency : engine.workflow.steps[user].dependencies) {
      if (engine.workflow.references[dependency.reference].target != source) continue;
      engine.tasks.wait_for(sweeper, engine.tasks.match(user, {}, {}));
      if (dependency.in_let || dependency.in_loop) await_all_users(engine, sweeper, user, seen);
    }
  }
}

}  // namespace

void remake(Engine& engine, TaskIndex maker) {
  if (await_remake(engine, maker, true)) throw expr::Pending{};
}

void note_path(Engine& engine, TaskIndex task, std::string_view path) {
  const OutputOwner owner = engine.has_temp && !path.empty() ? owner_of(engine, path) : OutputOwner();
  if (owner.task == nobody || owner.task == task || !engine.tasks[owner.task].settled ||
      !engine.step_of(owner.task).has_temp)
    return;
  (owner.is_temp ? engine.trace.uses.temp_makers : engine.trace.uses.other_makers).push_back(owner.task);
}

void hold_files(Engine& engine, TaskIndex task, FileUses uses) {
  stop_reading(engine, task);
  std::vector<TaskIndex>& temps = uses.temp_makers;
  std::vector<TaskIndex>& all = uses.other_makers;
  all.insert(all.end(), temps.begin(), temps.end());
  drop_repeats(temps);
  drop_repeats(all);
  if (!temps.empty() && engine.temps_held_by.try_emplace(task, temps).second) {
    for (const TaskIndex maker : temps) ++engine.holds_on[maker];
  }
  bool must_wait = false;
  for (const TaskIndex maker : all)
    must_wait |= await_remake(engine, maker, std::binary_search(temps.begin(), temps.end(), maker));
  if (!must_wait && engine.tasks[task].is_remake && engine.readers_of.contains(task)) {
    engine.held_up_by_readers.insert(task);
    ++engine.tasks[task].pending;
    must_wait = true;
  }
  if (must_wait) throw expr::Pending{};
  for (const TaskIndex maker : all) ++engine.readers_of[maker];
  if (!all.empty()) engine.makers_read_by[task] = std::move(all);
}

void stop_reading(Engine& engine, TaskIndex task) {
  const auto read = engine.makers_read_by.extract(task);
  if (!read) return;
  for (const TaskIndex maker : read.mapped()) {
    if (--engine.readers_of[maker] > 0) continue;
    engine.readers_of.erase(maker);
    if (engine.held_up_by_readers.erase(maker) > 0) engine.tasks.wake({maker});
  }
}

void release_temps(Engine& engine, TaskIndex task) {
  stop_reading(engine, task);
  if (engine.tasks[task].state == TaskState::done && engine.step_of(task).has_temp) start_sweep(engine, task);
  const auto held = engine.temps_held_by.extract(task);
  if (!held) return;
  for (const TaskIndex maker : held.mapped()) {
    if (--engine.holds_on[maker] > 0) continue;
    engine.holds_on.erase(maker);
    start_sweep(engine, maker);
  }
}

void sweep(Engine& engine, TaskIndex sweeper) {
  const TaskIndex maker = engine.tasks[sweeper].parent;
  std::vector<bool> seen(engine.workflow.steps.size());
  for (StepIndex user = 0; user < engine.workflow.steps.size(); ++user) {
    for (const workflow::Dependency& dependency : engine.workflow.steps[user].dependencies) {
      const Reference& reference = engine.workflow.references[dependency.reference];
      if (reference.target != engine.tasks[maker].step) continue;
      const bool is_exact = !dependency.in_loop && !dependency.is_global;
      engine.tasks.wait_for(
          sweeper, is_exact ? users_of(engine, maker, user, reference) : engine.tasks.match(user, {}, {}));
      if (dependency.in_let || dependency.in_loop) await_all_users(engine, sweeper, user, seen);
    }
  }
  if (engine.tasks[sweeper].pending == 0) engine.spent.push_back(maker);
}

}  // namespace stint::graph
