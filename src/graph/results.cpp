#include "results.hpp"

#include <algorithm>

#include "errors.hpp"
#include "project_paths.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"

namespace stint::graph {
namespace {

using expr::Value;

}  // namespace

Results::Results(Files& files, History& history, const ProjectPaths& project, Tasks& tasks, PathOf path_of)
    : files_(files), history_(history), project_(project), tasks_(tasks), path_of_(std::move(path_of)) {}

std::string Results::shown_path(TaskIndex task) { return display_path(project_.absolute(path_of_(task))); }

const Value& Results::of(TaskIndex task) {
  if (const auto known = parsed_.find(task); known != parsed_.end()) return known->second;
  const auto bytes = tasks_.step_of(task).run ? history_.result(tasks_[task].id) : std::nullopt;
  try {
    return parsed_[task] = bytes ? data::parse(*bytes, path_of_(task)) : Value();
  } catch (const DiagnosticError& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    diagnostic.file = shown_path(task);
    throw BadResult{task, std::move(diagnostic)};
  }
}

std::string Results::show(TaskIndex task) {
  if (!tasks_.step_of(task).result) {
    if (const auto bytes = history_.result(tasks_[task].id)) files_.write(path_of_(task), *bytes);
  }
  return shown_path(task);
}

void Results::blame_malformed(TaskIndex writer) {
  const auto blame = [&](TaskIndex task) {
    bad_.emplace_back(tasks_[task].id, Invalidation::malformed_result);
  };
  blame(writer);
  // A gather stops at the first bad result. Find the others now, so that one run redoes them all.
  if (!searched_steps_.insert(tasks_[writer].step).second) return;
  for (const TaskIndex task : tasks_.of_step(tasks_[writer].step)) {
    if (task == writer || tasks_[task].kind != Task::Kind::task || tasks_[task].state != TaskState::done)
      continue;
    try {
      of(task);
    } catch (const BadResult&) {
      blame(task);
    }
  }
}

bool Results::forget(TaskIndex task) {
  const auto before = parsed_.extract(task);
  if (!before) return false;
  try {
    return expr::digest_of(of(task)) != expr::digest_of(before.mapped());
  } catch (const BadResult&) {
    return true;
  }
}

const Value* Results::namesake(TaskIndex task, std::string_view name) {
  Task& writer = tasks_[task];
  const workflow::Step& step = tasks_.step_of(task);
  if (writer.has_distinct_fields || !step.run) return nullptr;
  if (!parsed_.contains(task)) {
    // A search of the text spares parsing and keeping most results.
    const std::string bytes = history_.result(writer.id).value_or("");
    const std::vector<std::string> names = step.own_fields();
    writer.has_distinct_fields = std::none_of(names.begin(), names.end(),
                                              [&](const std::string& own) { return contains(bytes, own); });
    if (writer.has_distinct_fields) return nullptr;
  }
  try {
    const Value& result = of(task);
    return result.is(Value::Kind::table) ? result.as_table().find(name) : nullptr;
  } catch (const BadResult&) {
    writer.has_distinct_fields = true;  // A malformed result fails only the tasks that read it.
    return nullptr;
  }
}

}  // namespace stint::graph
