// `temp` outputs: deleted once their users are done, and remade for a user that must run again.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "scope.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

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

}  // namespace

bool has_deleted_temp(Engine& engine, TaskIndex maker) {
  const std::vector<DeclaredPath> outputs = outputs_of(engine, maker);
  return std::any_of(outputs.begin(), outputs.end(), [&](const DeclaredPath& output) {
    if (!output.is_temp) return false;
    if (!engine.files.stamp(engine.absolute(output.path))) return true;
    // What is there now may be someone else's.
    const auto made = engine.history.made(path_key(engine.workflow.folder, output.path));
    return made && made->deleted;
  });
}

void remake(Engine& engine, const std::vector<TaskIndex>& makers) {
  bool must_wait = false;
  for (const TaskIndex maker : makers) must_wait |= await_remake(engine, maker, true);
  if (must_wait) throw expr::Pending{};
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
  for (const Match& users : users_of(engine, maker)) engine.tasks.wait_for(sweeper, users);
  if (engine.tasks[sweeper].pending == 0) engine.spent.push_back(maker);
}

std::vector<std::string> take_spent_files(Engine& engine) {
  std::vector<std::string> keys;
  for (const TaskIndex maker : std::exchange(engine.spent, {})) {
    if (engine.holds_on.contains(maker) || engine.tasks[maker].state != TaskState::done) continue;
    const auto outputs = if_known(engine, [&] { return outputs_of(engine, maker); });
    for (const DeclaredPath& output : outputs.value_or(std::vector<DeclaredPath>())) {
      if (output.is_temp) keys.push_back(path_key(engine.workflow.folder, output.path));
    }
    engine.tasks[maker].is_remake = false;  // So that it can be remade again.
  }
  return keys;
}

}  // namespace stint::graph
