#include "makers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "errors.hpp"
#include "output_checker.hpp"
#include "project_paths.hpp"
#include "step_order.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"
#include "stint/graph/made_file.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

using Role = UsedPath::Role;

/// Whether a word is almost certainly a path.
bool looks_like_path(std::string_view word) {
  return word.find_first_of("./") != std::string_view::npos && !looks_like_number(word);
}

}  // namespace

Makers::Makers(const workflow::Workflow& workflow, History& history, const ProjectPaths& project,
               Tasks& tasks, Trace& trace, StepOrder& order, OutputIndex& output_index)
    : workflow_(workflow),
      history_(history),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      order_(order),
      output_index_(output_index) {}

bool Makers::can_follow(TaskIndex task, StepIndex step) {
  const StepIndex own = tasks_[task].step;
  return step != own && !order_.is_before(own, step);
}

Match Makers::await_step(StepIndex step) {
  Match all = tasks_.match(step, {}, {});
  tasks_.wait_for(trace_.waiter, all);
  return all;
}

void Makers::stop_if_waiting() const {
  if (trace_.waiter != nobody && tasks_[trace_.waiter].pending > 0) throw expr::Pending{};
}

bool Makers::find(TaskIndex task, UsedPath& path, bool asks_history) {
  const bool is_declared = path.role == Role::declared;
  const OutputOwner owner = output_index_.owner_of(path.key);
  if (owner.task == task) return false;
  if (owner) {
    const Task& maker = tasks_[owner.task];
    const bool is_named = order_.is_before(maker.step, tasks_[task].step);
    if (is_declared && !is_named) refuse_unawaited_input(task, owner.task, path.key, path.span);
    const bool is_earlier_sibling =
        maker.step == tasks_[task].step && (is_declared || owner.task < task || (is_named && maker.settled));
    if (!is_earlier_sibling && !can_follow(task, maker.step)) return false;
    if (!maker.settled) tasks_.wait_for_task(trace_.waiter, owner.task);
    path.maker = owner;
    return true;
  }
  const bool is_read = is_declared || (path.role != Role::written && looks_like_path(path.key));
  if (!is_read) return true;
  // Its maker may stand in a loop that has not expanded, or not have been asked for.
  const auto made = asks_history ? made_around(path.key) : std::nullopt;
  if (const auto step = made ? workflow_.find_step(step_of(made->second.task)) : std::nullopt) {
    if (can_follow(task, *step) && !await_step(*step).is_settled()) return true;
    if (!can_follow(task, *step) && !is_declared) return false;
  }
  if (trace_.waiter != nobody && path.role != Role::prefix)
    output_index_.note_reader(path.key, {task, is_declared});
  return true;
}

void Makers::drop_outputs(const std::string& folder, Stamp& stamp) {
  std::set<std::string, std::less<>> outputs;
  std::set<StepIndex> steps;
  for (auto& [key, maker] : history_.made_within(folder, std::numeric_limits<std::size_t>::max())) {
    // What a step made before it was taken out of the workflow is data like any other.
    const auto step = workflow_.find_step(step_of(maker));
    if (!step) continue;
    steps.insert(*step);
    outputs.insert(std::move(key));
  }
  for (std::string& key : history_.side_files_within(folder)) outputs.insert(std::move(key));
  past_steps_within_[folder].assign(steps.begin(), steps.end());
  if (outputs.empty() && output_index_.steps_below(folder).empty() &&
      !is_within(project_.state_key(), folder) && folder != ".")
    return;
  drop_entries(stamp, folder, [&](std::string_view key) {
    return outputs.contains(key) || key == project_.state_key() ||
           output_index_.owner_of(key).key_length == key.size();
  });
}

Digest Makers::versions_within(TaskIndex task, const std::string& folder) {
  std::vector<StepIndex> steps = past_steps_within_[folder];
  for (const OutputIndex::StepBelow& below : output_index_.steps_below(folder)) {
    if (std::find(steps.begin(), steps.end(), below.step) == steps.end()) steps.push_back(below.step);
  }
  Digest versions = 0;
  for (const StepIndex step : steps) {
    if (!can_follow(task, step)) continue;
    if (const Match all = await_step(step); all.tasks != nullptr) versions += all.tasks->versions;
  }
  return versions;
}

std::optional<std::pair<std::string, MadeFile>> Makers::made_around(std::string_view key) {
  auto output = output_around(history_, key);
  if (!output) return std::nullopt;
  return std::pair(std::move(output->key), std::move(output->record));
}

void Makers::refuse_unawaited_input(TaskIndex reader, TaskIndex maker, std::string_view path,
                                    Span span) const {
  throw Clash(span,
              fmt::format("the input `{}` of `{}` is made by `{}`, which this task does not wait for",
                          printable(path), tasks_[reader].id, tasks_[maker].id),
              hint_to_wait_for(tasks_.step_of(maker).name));
}

}  // namespace stint::graph
