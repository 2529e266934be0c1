#include "temp_files.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "output_checker.hpp"
#include "output_index.hpp"
#include "problems.hpp"
#include "project_paths.hpp"
#include "recent_files.hpp"
#include "run_reasons.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"
#include "stint/graph/siblings.hpp"
#include "temp_space.hpp"
#include "users.hpp"

namespace stint::graph {
namespace {

bool is_being_remade(const Task& maker) { return maker.is_remake && maker.state != TaskState::done; }

template <class Item>
void drop_repeats(std::vector<Item>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

TempFiles::TempFiles(const workflow::Workflow& workflow, RecentFiles& files, History& history,
                     const ProjectPaths& project, Tasks& tasks, Trace& trace, Problems& problems,
                     RunReasons& reasons, OutputIndex& output_index, OutputChecker& output_checker,
                     Users& users, PurgedFiles& purged, TempSpace& space, OutputsOf outputs_of,
                     Siblings* siblings)
    : workflow_(workflow),
      files_(files),
      history_(history),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      problems_(problems),
      reasons_(reasons),
      output_index_(output_index),
      output_checker_(output_checker),
      users_(users),
      purged_(purged),
      space_(space),
      outputs_of_(std::move(outputs_of)),
      siblings_(siblings),
      has_consumed_(workflow.steps.size()) {
  for (const std::string& maker : history_.makers_of_consumed_files()) {
    if (const auto step = workflow_.find_step(step_of(maker))) has_consumed_[*step] = true;
  }
  for (StepIndex step = 0; step < has_consumed_.size(); ++step) {
    has_deletions_.push_back(has_consumed_[step] || workflow_.steps[step].has_temp);
    exist_ |= has_deletions_.back();
  }
}

bool TempFiles::is_consumed(StepIndex step, std::string_view path) const {
  if (!has_consumed_[step]) return false;
  const auto made = history_.made(project_.key_of(path));
  return made && made->deleted == MadeFile::Deleted::by_reader;
}

bool TempFiles::has_deleted(TaskIndex maker) {
  const std::vector<DeclaredPath> outputs = outputs_of_(maker);
  return std::any_of(outputs.begin(), outputs.end(), [&](const DeclaredPath& output) {
    if (!output.is_temp) return false;
    if (!files_.stamp(project_.absolute(output.path))) return true;
    // What is there now may be someone else's.
    const auto made = history_.made(project_.key_of(output.path));
    return made && made->is_deleted();
  });
}

void TempFiles::Counts::add(TaskIndex task, Reading reading) {
  if ((reading.tasks.empty() && reading.groups.empty()) || reading_of_.contains(task)) return;
  for (const TaskIndex maker : reading.tasks) ++of_task_[maker];
  for (const Group* group : reading.groups) {
    if (of_group_[group]++ > 0) continue;
    for (const TaskIndex maker : group->members) ++of_task_[maker];
  }
  reading_of_[task] = std::move(reading);
}

std::vector<TaskIndex> TempFiles::Counts::remove(TaskIndex task) {
  auto reading = reading_of_.extract(task);
  if (!reading) return {};
  std::vector<TaskIndex>& makers = reading.mapped().tasks;
  for (const Group* group : reading.mapped().groups) {
    if (--of_group_[group] > 0) continue;
    of_group_.erase(group);
    makers.insert(makers.end(), group->members.begin(), group->members.end());
  }
  std::vector<TaskIndex> unused;
  for (const TaskIndex maker : makers) {
    if (--of_task_[maker] > 0) continue;
    of_task_.erase(maker);
    unused.push_back(maker);
  }
  return unused;
}

void TempFiles::request_remake(TaskIndex maker, TaskIndex user) {
  Task& task = tasks_[maker];
  task.is_remake = true;
  task.handed_out = false;
  reasons_.set(maker, {tasks_.step_of(maker).has_temp && !purged_.has_task(maker)
                           ? RunReason::Kind::temp_output_needed
                           : RunReason::Kind::removed_output_needed,
                       {tasks_[user].id}});
  purged_.remove(maker);
  tasks_.set_state(maker, TaskState::waiting);
  tasks_.enqueue(maker);
}

bool TempFiles::needs_remake(TaskIndex maker, Need need) {
  if (need == Need::present || tasks_[maker].state != TaskState::done || tasks_[maker].is_remake)
    return false;
  return (need != Need::temp && purged_.has_task(maker)) || (need != Need::purged && has_deleted(maker));
}

bool TempFiles::await_remake(TaskIndex maker, Need need) {
  const TaskIndex user = trace_.waiter;
  if (needs_remake(maker, need)) {
    if (user == nobody) return true;
    request_remake(maker, user);
  }
  if (is_being_remade(tasks_[maker])) tasks_.wait_for_task(user, maker);
  return is_being_remade(tasks_[maker]);
}

bool TempFiles::await_remakes(const Group& makers) {
  if (makers.members.size() == 1) return await_remake(makers.members.front(), Need::all);
  GroupRemakes& remakes = remakes_[&makers];
  if (remakes.generation != files_.generation()) {
    remakes.unfinished.clear();
    for (const TaskIndex maker : makers.members) {
      if (needs_remake(maker, Need::all)) request_remake(maker, trace_.waiter);
      if (is_being_remade(tasks_[maker])) remakes.unfinished.push_back(maker);
    }
    remakes.generation = files_.generation();
  }
  // The user waits for the one that is likely to end last, and is then examined again.
  while (!remakes.unfinished.empty() && !await_remake(remakes.unfinished.back(), Need::present))
    remakes.unfinished.pop_back();
  return !remakes.unfinished.empty();
}

void TempFiles::remake(const std::vector<TaskIndex>& makers) {
  bool must_wait = false;
  for (const TaskIndex maker : makers) must_wait |= await_remake(maker, Need::temp);
  if (must_wait) throw expr::Pending{};
}

void TempFiles::remake_purged(const std::vector<TaskIndex>& makers) {
  bool must_wait = false;
  for (const TaskIndex maker : makers) must_wait |= await_remake(maker, Need::purged);
  if (must_wait) throw expr::Pending{};
}

void TempFiles::hold(TaskIndex task, FileUses uses) {
  stop_reading(task);
  std::vector<TaskIndex>& temps = uses.temp_makers;
  std::vector<TaskIndex>& all = uses.other_makers;
  all.insert(all.end(), temps.begin(), temps.end());
  drop_repeats(temps);
  drop_repeats(all);
  drop_repeats(uses.temp_groups);
  holders_.add(task, {temps, uses.temp_groups});
  bool must_wait = false;
  for (const Group* makers : uses.temp_groups) must_wait |= await_remakes(*makers);
  for (const TaskIndex maker : all)
    must_wait |= await_remake(
        maker, std::binary_search(temps.begin(), temps.end(), maker) ? Need::temp : Need::present);
  if (!must_wait && tasks_[task].is_remake && readers_.has(task)) {
    held_up_by_readers_.insert(task);
    ++tasks_[task].pending;
    must_wait = true;
  }
  if (must_wait) throw expr::Pending{};
  space_.note_reading(task, temps);
  readers_.add(task, {std::move(all), std::move(uses.temp_groups)});
}

void TempFiles::stop_reading(TaskIndex task) {
  space_.note_stop(task);
  for (const TaskIndex maker : readers_.remove(task)) {
    if (held_up_by_readers_.erase(maker) > 0) tasks_.wake({maker});
  }
}

void TempFiles::start_sweep(TaskIndex maker) {
  if (!being_swept_.insert(maker).second) return;
  tasks_.enqueue(tasks_.add({.parent = maker, .kind = Task::Kind::helper}));
}

void TempFiles::measure(TaskIndex maker) {
  if (!space_.is_limited() || tasks_[maker].kind != Task::Kind::task || !tasks_.step_of(maker).has_temp)
    return;
  const Trace interrupted = trace_;
  const auto outputs = if_known(trace_, [&] { return outputs_of_(maker); });
  trace_ = interrupted;
  std::int64_t made = 0;
  std::int64_t on_disk = 0;
  for (const DeclaredPath& output : outputs.value_or(std::vector<DeclaredPath>())) {
    const auto record = output.is_temp ? history_.made(project_.key_of(output.path)) : std::nullopt;
    if (!record) continue;
    const std::int64_t size = record->stamp ? record->stamp->size() : record->brief.size;
    made += size;
    on_disk += record->is_deleted() ? 0 : size;
  }
  space_.note_outputs(maker, made, on_disk);
}

void TempFiles::release(TaskIndex task) {
  stop_reading(task);
  if (tasks_[task].state == TaskState::done && has_deletions_[tasks_[task].step]) {
    measure(task);
    start_sweep(task);
  }
  for (const TaskIndex maker : holders_.remove(task)) start_sweep(maker);
}

void TempFiles::sweep(TaskIndex sweeper) {
  const TaskIndex maker = tasks_[sweeper].parent;
  for (const Match& users : users_.of(maker)) tasks_.wait_for(sweeper, users);
  if (tasks_[sweeper].pending > 0) return;
  being_swept_.erase(maker);
  spent_.push_back(maker);
}

bool TempFiles::try_delete(const std::string& key) {
  if (siblings_ != nullptr && siblings_->exist() && !siblings_->release(key)) return false;
  const std::string path = project_.absolute(key);
  Condition found = output_checker_.check(key);
  if (!found.record || found.record->is_deleted() || found.record->origin == MadeFile::Origin::user)
    return false;
  MadeFile& record = *found.record;
  record.brief.size = files_.total_size(path).value_or(record.brief.size);
  if (found.is_disposable) {
    files_.remove(path);
  } else if (found.kind != Condition::Kind::absent) {
    problems_.notify(describe_aside(key, project_.key_of(files_.set_aside(path, Aside::kept)), Aside::kept));
  }
  record.deleted = MadeFile::Deleted::as_temp;
  history_.put_file(key, record);
  output_checker_.forget(key);
  return true;
}

void TempFiles::delete_spent() {
  std::map<std::string, TaskIndex> keys;
  for (const TaskIndex maker : std::exchange(spent_, {})) {
    if (holders_.has(maker) || tasks_[maker].state != TaskState::done) continue;
    const auto outputs = if_known(trace_, [&] { return outputs_of_(maker); });
    for (const DeclaredPath& output : outputs.value_or(std::vector<DeclaredPath>())) {
      if (output.is_temp) keys.emplace(project_.key_of(output.path), maker);
    }
    tasks_[maker].is_remake = false;  // So that it can be remade again.
  }
  while (!keys.empty()) {
    const auto [key, maker] = *keys.begin();
    keys.erase(keys.begin());
    if (holders_.has(maker)) continue;
    if (history_.is_linked_to(key)) {
      linked_.emplace(key, maker);
      continue;
    }
    const std::vector<std::string> targets = history_.link_targets(key);
    try {
      if (!try_delete(key)) continue;
    } catch (const SystemError& error) {
      problems_.notify(error.what());
    }
    measure(maker);
    // It may have held the last link to another.
    for (const std::string& target : targets) {
      const OutputOwner owner = output_index_.owner_of(target);
      keys.insert(linked_.extract(target.substr(0, owner.key_length)));
    }
  }
}

}  // namespace stint::graph
