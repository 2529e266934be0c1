#include "temp_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "scope.hpp"

namespace stint::graph {
namespace {

bool is_being_remade(const Task& maker) { return maker.is_remake && maker.state != TaskState::done; }

void drop_repeats(std::vector<TaskIndex>& tasks) {
  std::sort(tasks.begin(), tasks.end());
  tasks.erase(std::unique(tasks.begin(), tasks.end()), tasks.end());
}

}  // namespace

TempFiles::TempFiles(Engine& engine) : engine_(engine), has_consumed_(engine.workflow.steps.size()) {
  for (const std::string& maker : engine.history.makers_of_consumed_files()) {
    if (const auto step = engine.workflow.find_step(step_of(maker))) has_consumed_[*step] = true;
  }
  for (StepIndex step = 0; step < has_consumed_.size(); ++step) {
    can_remake_.push_back(has_consumed_[step] || engine.workflow.steps[step].has_temp);
    exist_ |= can_remake_.back();
  }
}

bool TempFiles::is_consumed(StepIndex step, std::string_view path) const {
  if (!has_consumed_[step]) return false;
  const auto made = engine_.history.made(engine_.key_of(path));
  return made && made->deleted == MadeFile::Deleted::by_reader;
}

bool TempFiles::has_deleted(TaskIndex maker) {
  const std::vector<DeclaredPath> outputs = outputs_of(engine_, maker);
  return std::any_of(outputs.begin(), outputs.end(), [&](const DeclaredPath& output) {
    if (!output.is_temp) return false;
    if (!engine_.files.stamp(engine_.absolute(output.path))) return true;
    // What is there now may be someone else's.
    const auto made = engine_.history.made(engine_.key_of(output.path));
    return made && made->is_deleted();
  });
}

bool TempFiles::await_remake(TaskIndex maker, bool needs_temp) {
  Task& task = engine_.tasks[maker];
  const TaskIndex user = engine_.trace.waiter;
  if (needs_temp && task.state == TaskState::done && !task.is_remake && has_deleted(maker)) {
    if (user == nobody) return true;
    task.is_remake = true;
    task.handed_out = false;
    engine_.reasons[maker] = fmt::format("`{}` needs its deleted {}output", engine_.tasks[user].id,
                                         engine_.step_of(maker).has_temp ? "temp " : "");
    engine_.tasks.set_state(maker, TaskState::waiting);
    engine_.tasks.enqueue(maker);
  }
  if (is_being_remade(task) && user != nobody) engine_.tasks.wait_for_task(user, maker);
  return is_being_remade(task);
}

void TempFiles::remake(const std::vector<TaskIndex>& makers) {
  bool must_wait = false;
  for (const TaskIndex maker : makers) must_wait |= await_remake(maker, true);
  if (must_wait) throw expr::Pending{};
}

void TempFiles::hold(TaskIndex task, FileUses uses) {
  stop_reading(task);
  std::vector<TaskIndex>& temps = uses.temp_makers;
  std::vector<TaskIndex>& all = uses.other_makers;
  all.insert(all.end(), temps.begin(), temps.end());
  drop_repeats(temps);
  drop_repeats(all);
  if (!temps.empty() && held_by_.try_emplace(task, temps).second) {
    for (const TaskIndex maker : temps) ++holds_on_[maker];
  }
  bool must_wait = false;
  for (const TaskIndex maker : all)
    must_wait |= await_remake(maker, std::binary_search(temps.begin(), temps.end(), maker));
  if (!must_wait && engine_.tasks[task].is_remake && readers_of_.contains(task)) {
    held_up_by_readers_.insert(task);
    ++engine_.tasks[task].pending;
    must_wait = true;
  }
  if (must_wait) throw expr::Pending{};
  for (const TaskIndex maker : all) ++readers_of_[maker];
  if (!all.empty()) makers_read_by_[task] = std::move(all);
}

void TempFiles::stop_reading(TaskIndex task) {
  const auto read = makers_read_by_.extract(task);
  if (!read) return;
  for (const TaskIndex maker : read.mapped()) {
    if (--readers_of_[maker] > 0) continue;
    readers_of_.erase(maker);
    if (held_up_by_readers_.erase(maker) > 0) engine_.tasks.wake({maker});
  }
}

void TempFiles::start_sweep(TaskIndex maker) {
  engine_.tasks.enqueue(engine_.tasks.add({.parent = maker, .kind = Task::Kind::helper}));
}

void TempFiles::release(TaskIndex task) {
  stop_reading(task);
  if (engine_.tasks[task].state == TaskState::done && can_remake(engine_.tasks[task].step)) start_sweep(task);
  const auto held = held_by_.extract(task);
  if (!held) return;
  for (const TaskIndex maker : held.mapped()) {
    if (--holds_on_[maker] > 0) continue;
    holds_on_.erase(maker);
    start_sweep(maker);
  }
}

void TempFiles::sweep(TaskIndex sweeper) {
  const TaskIndex maker = engine_.tasks[sweeper].parent;
  for (const Match& users : users_of(engine_, maker)) engine_.tasks.wait_for(sweeper, users);
  if (engine_.tasks[sweeper].pending == 0) spent_.push_back(maker);
}

bool TempFiles::try_delete(const std::string& key) {
  const std::string path = engine_.absolute(key);
  Condition found = engine_.made_files.check(key);
  if (!found.record || found.record->is_deleted() || found.record->origin == MadeFile::Origin::user)
    return false;
  MadeFile& record = *found.record;
  record.brief.size = engine_.files.total_size(path).value_or(record.brief.size);
  if (found.is_disposable) {
    engine_.files.remove(path);
  } else if (found.kind != Condition::Kind::absent) {
    engine_.notices.push_back(
        describe_aside(key, engine_.key_of(engine_.files.set_aside(path, Aside::kept)), Aside::kept));
  }
  record.deleted = MadeFile::Deleted::as_temp;
  engine_.history.put_file(key, record);
  engine_.made_files.forget(key);
  return true;
}

void TempFiles::delete_spent() {
  std::map<std::string, TaskIndex> keys;
  for (const TaskIndex maker : std::exchange(spent_, {})) {
    if (holds_on_.contains(maker) || engine_.tasks[maker].state != TaskState::done) continue;
    const auto outputs = if_known(engine_, [&] { return outputs_of(engine_, maker); });
    for (const DeclaredPath& output : outputs.value_or(std::vector<DeclaredPath>())) {
      if (output.is_temp) keys.emplace(engine_.key_of(output.path), maker);
    }
    engine_.tasks[maker].is_remake = false;  // So that it can be remade again.
  }
  while (!keys.empty()) {
    const auto [key, maker] = *keys.begin();
    keys.erase(keys.begin());
    if (holds_on_.contains(maker)) continue;
    if (engine_.history.is_linked_to(key)) {
      linked_.emplace(key, maker);
      continue;
    }
    const std::vector<std::string> targets = engine_.history.link_targets(key);
    try {
      if (!try_delete(key)) continue;
    } catch (const SystemError& error) {
      engine_.notices.emplace_back(error.what());
    }
    // It may have held the last link to another.
    for (const std::string& target : targets) {
      const OutputOwner owner = engine_.outputs.owner_of(target);
      keys.insert(linked_.extract(target.substr(0, owner.key_length)));
    }
  }
}

}  // namespace stint::graph
