#include "glob_function.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "glob.hpp"
#include "glob_filter.hpp"
#include "output_index.hpp"
#include "problems.hpp"
#include "project_paths.hpp"
#include "step_order.hpp"
#include "stint/base/text.hpp"
#include "stint/workflow/home.hpp"
#include "temp_view.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using expr::Value;

}  // namespace

GlobFunction::GlobFunction(const workflow::Workflow& workflow, Files& files, const ProjectPaths& project,
                           Tasks& tasks, Trace& trace, StepOrder& order, Problems& problems,
                           OutputIndex& output_index, TempView& temp_view, GlobFilter& glob_filter,
                           PatternOf pattern_of)
    : workflow_(workflow),
      files_(files),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      order_(order),
      problems_(problems),
      output_index_(output_index),
      temp_view_(temp_view),
      glob_filter_(glob_filter),
      pattern_of_(std::move(pattern_of)) {}

Value GlobFunction::call(TaskIndex user, const expr::Arguments& arguments) {
  expr::List matches;
  for (const std::string& pattern : arguments.texts(0)) {
    std::vector<std::string> paths = matches_of(user, pattern, arguments.call().span);
    if (paths.empty() && has_alternatives(pattern)) {
      throw ExprError(arguments.node(0).span,
                      fmt::format("`glob` does not expand the braces in `{}`", printable(pattern)),
                      "give a list of patterns, as in `glob(['*.fq', '*.fastq'])`");
    }
    if (paths.empty() && lacks_folder(user, pattern)) {
      return Value::missing(
          fmt::format("there is no folder `{}`", printable(fixed_folder_of(pattern))),
          "if a step makes it, name that step in `after`; if it need not be there, write `glob(...) ?? []`");
    }
    for (std::string& path : paths) matches.push_back(Value::text(std::move(path)));
  }
  const TaskIndex asker = trace_.waiter;
  const bool is_fixed_loop = asker != nobody && tasks_[asker].kind == Task::Kind::branch &&
                             tasks_[asker].depth == 0 && !trace_.used_upstream;
  if (matches.empty() && is_fixed_loop) {
    problems_.warn(workflow_.sources.diagnose(arguments.call().span,
                                              fmt::format("no file matches {}", expr::describe(arguments[0])),
                                              "patterns start from the project's folder"));
  }
  return Value::list(std::move(matches));
}

std::vector<std::string> GlobFunction::matches_of(TaskIndex user, const std::string& pattern, Span span) {
  std::vector<std::string> paths = files_.glob(project_.root(), pattern);
  temp_view_.add_purged(pattern, paths);
  glob_filter_.drop_unawaited(user, paths, span);
  const std::vector<TaskIndex> makers = temp_view_.makers_under(user, pattern);
  if (makers.empty()) return paths;
  const auto temps = std::partition(paths.begin(), paths.end(), [&](const std::string& path) {
    const OutputOwner owner = output_index_.owner_of(project_.key_of(path));
    return !owner.is_temp || !std::binary_search(makers.begin(), makers.end(), owner.task);
  });
  const auto listing = temp_view_.look_at(makers, "glob " + pattern, [&] {
    return join(std::vector<std::string>(temps, paths.end()), {"\0", 1});
  });
  paths.erase(temps, paths.end());
  if (listing && !listing->empty()) {
    for (const std::string_view path : split(*listing, '\0')) paths.emplace_back(path);
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

bool GlobFunction::lacks_folder(TaskIndex user, const std::string& pattern) {
  const std::string folder(fixed_folder_of(pattern));
  return !folder.empty() && !files_.stamp(project_.absolute(folder)) &&
         temp_view_.makers_under(user, pattern).empty() && !is_left_unmade(user, folder);
}

bool GlobFunction::has_gaps(StepIndex step) {
  const Match all = tasks_.match(step, {}, {});
  if (all.tasks == nullptr || all.tasks->skipped > 0 || all.has_skipped_branch) return true;
  const std::vector<TaskIndex>& members = tasks_.of_step(step);
  Loops& loops = loops_[step];
  for (; loops.members_seen < members.size(); ++loops.members_seen) {
    const Task& member = tasks_[members[loops.members_seen]];
    if (member.kind == Task::Kind::branch) ++loops.without_items;
    if (member.parent != nobody && member.position == 0) --loops.without_items;
  }
  return loops.without_items > 0;
}

bool GlobFunction::is_left_unmade(TaskIndex user, const std::string& folder) {
  if (user == nobody) return false;
  for (StepIndex step = 0; step < workflow_.steps.size(); ++step) {
    if (order_.is_before(step, tasks_[user].step) && has_gaps(step) && may_make(step, folder)) return true;
  }
  return false;
}

bool GlobFunction::may_make(StepIndex index, const std::string& folder) {
  const workflow::Step& step = workflow_.steps[index];
  if (!step.run) return false;
  if (step.outputs.entries.empty() || contains(pattern_of_(index, *step.run), name_of(folder))) return true;
  const std::string wanted = project_.key_of(folder) + "/";
  for (const workflow::Paths::Entry& entry : step.outputs.entries) {
    for (const expr::Template& text : entry.templates) {
      const std::string key = project_.key_of(workflow::expand_home(pattern_of_(index, text))) + "/";
      const std::string start = key.substr(0, key.find('*'));
      if (start.starts_with(wanted) || wanted.starts_with(start)) return true;
    }
  }
  return false;
}

}  // namespace stint::graph
