#include "selection.hpp"

#include <fmt/core.h>

#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

/// The id without its last label, or for a step, the workflow part that holds it. Empty if there is none.
std::string_view enclosing(std::string_view id) {
  const std::size_t end = id.rfind(contains(id, "/") ? '/' : '.');
  return id.substr(0, end == std::string_view::npos ? 0 : end);
}

}  // namespace

void SelectorSet::add(const std::vector<std::string>& typed) {
  for (const std::string& selector : typed) selectors_.insert(normal_selector(selector));
}

void SelectorSet::remove_selecting(std::string_view id) {
  for (; !selectors_.empty() && !id.empty(); id = enclosing(id)) {
    if (const auto found = selectors_.find(id); found != selectors_.end()) selectors_.erase(found);
  }
}

bool SelectorSet::selects(std::string_view id) const {
  for (; !selectors_.empty() && !id.empty(); id = enclosing(id)) {
    if (selectors_.contains(id)) return true;
  }
  return false;
}

bool SelectorSet::reaches_into(std::string_view id) const {
  const std::string start = std::string(id) + '/';
  const auto next = selectors_.lower_bound(start);
  return next != selectors_.end() && next->starts_with(start);
}

Selection::Selection(const Options& options, History& history, const Tasks& tasks)
    : tasks_(tasks), run_command_(options.run_command) {
  forced_.add(options.force);
  accepted_.add(options.accept);
  asked_for_.add(options.targets);
  skipped_before_.add(history.skipped());
  for (const auto* selectors : {&options.targets, &options.force, &options.accept})
    unmatched_.add(*selectors);
  if (!options.targets.empty()) targets_ = unmatched_;
}

std::optional<std::string> Selection::first_unmatchable() const {
  if (unmatched_.empty()) return std::nullopt;
  SelectorSet open_loops;
  for (TaskIndex task = 0; task < tasks_.size(); ++task) {
    if (tasks_[task].kind == Task::Kind::branch && !tasks_[task].settled) open_loops.add({tasks_[task].id});
  }
  for (std::string& selector : unmatched()) {
    if (!open_loops.selects(selector)) return std::move(selector);
  }
  return std::nullopt;
}

bool Selection::is_target(TaskIndex task) const {
  const Task& self = tasks_[task];
  return targets_.empty() || targets_.selects(self.id) ||
         (self.kind == Task::Kind::branch && targets_.reaches_into(self.id));
}

bool Selection::is_accepted(TaskIndex task) const {
  const Task& self = tasks_[task];
  return accepted_.selects(self.id) && !self.is_remake && !self.resumes_after_edit;
}

bool Selection::is_skipped(TaskIndex task) const {
  const Task& self = tasks_[task];
  if (self.settled) return false;
  return skipped_now_.selects(self.id) || (skipped_before_.selects(self.id) && !forced_.selects(self.id) &&
                                           !accepted_.selects(self.id) && !forced_.reaches_into(self.id));
}

std::string Selection::command_for(std::string_view option, TaskIndex task) const {
  return fmt::format("`{} {} {}`", run_command_, option, shell_quote(tasks_[task].id));
}

}  // namespace stint::graph
