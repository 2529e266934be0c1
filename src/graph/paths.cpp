#include "paths.hpp"

#include <algorithm>
#include <utility>

#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/workflow/home.hpp"

namespace stint::graph {
namespace {

using expr::Value;

bool has_shell_prefix(const Value& value) {
  if (value.is(Value::Kind::text))
    return value.as_text().starts_with('~') || value.as_text().starts_with('$');
  if (value.is(Value::Kind::list))
    return std::any_of(value.as_list().begin(), value.as_list().end(), has_shell_prefix);
  return value.is(Value::Kind::table) &&
         std::any_of(value.as_table().begin(), value.as_table().end(),
                     [](const auto& field) { return has_shell_prefix(field.second); });
}

/// A template's text, with `*` for each value that depends on a task or a file.
std::string outline_of(Engine& engine, StepIndex step, const expr::Template& text) {
  const Trace before = std::exchange(engine.trace, {.is_probe = true});
  std::string outline = text.literals.front();
  for (std::size_t i = 0; i < text.holes.size(); ++i) {
    std::optional<std::string> value;
    try {
      TaskScope scope(engine, step);
      value = expr::scalar_text(expr::evaluate(text.holes[i], scope));
    } catch (const Error&) {
    } catch (const expr::Pending&) {
    }
    outline += value.value_or("*") + text.literals[i + 1];
  }
  engine.trace = before;
  return outline;
}

bool may_make(Engine& engine, StepIndex index, const std::string& folder) {
  const workflow::Step& step = engine.workflow.steps[index];
  if (!step.run) return false;
  if (step.outputs.entries.empty() || contains(outline_of(engine, index, *step.run), name_of(folder)))
    return true;
  const std::string wanted = path_key(engine.workflow.folder, folder) + "/";
  for (const workflow::Paths::Entry& entry : step.outputs.entries) {
    for (const expr::Template& text : entry.templates) {
      const std::string key =
          path_key(engine.workflow.folder, workflow::expand_home(outline_of(engine, index, text))) + "/";
      const std::string start = key.substr(0, key.find('*'));
      if (start.starts_with(wanted) || wanted.starts_with(start)) return true;
    }
  }
  return false;
}

/// Whether some of a step's tasks were skipped, or some loop of it may have been empty.
bool has_gaps(Tasks& tasks, StepIndex step) {
  const Match all = tasks.match(step, {}, {});
  if (all.tasks == nullptr || all.tasks->skipped > 0 || all.has_skipped_branch) return true;
  std::unordered_set<TaskIndex> parents;
  std::size_t branches = 0;
  for (const TaskIndex member : tasks.of_step(step)) {
    branches += tasks[member].kind == Task::Kind::branch ? 1 : 0;
    if (tasks[member].parent != nobody) parents.insert(tasks[member].parent);
  }
  return parents.size() < branches;
}

}  // namespace

Value expand_home(const Value& paths, Span span) {
  if (!has_shell_prefix(paths)) return paths;
  if (paths.is(Value::Kind::list)) {
    expr::List items;
    for (const Value& item : paths.as_list()) items.push_back(expand_home(item, span));
    return Value::list(std::move(items));
  }
  if (paths.is(Value::Kind::table)) {
    expr::Table fields;
    for (const auto& [name, value] : paths.as_table()) fields.set(name, expand_home(value, span));
    return Value::table(std::move(fields));
  }
  return Value::text(expand_home(paths.as_text(), span));
}

std::string expand_home(std::string path, Span span) {
  try {
    return workflow::expand_home(std::move(path));
  } catch (const Error& error) {
    throw expr::ExprError(span, error.what(), error.hint());
  }
}

Value render_paths(const expr::Template& text, expr::Scope& scope) {
  return expand_home(expr::render_items(text, scope), text.span);
}

bool is_left_unmade(Engine& engine, TaskIndex user, const std::string& folder) {
  if (user == nobody) return false;
  for (StepIndex step = 0; step < engine.workflow.steps.size(); ++step) {
    if (engine.order.is_before(step, engine.tasks[user].step) && may_make(engine, step, folder) &&
        has_gaps(engine.tasks, step))
      return true;
  }
  return false;
}

bool is_about_files(const workflow::Step& step, Span place) {
  const auto is_here = [&](Span span) { return span.begin == place.begin && span.end == place.end; };
  for (const workflow::Paths* key : {&step.inputs, &step.outputs}) {
    for (const workflow::Paths::Entry& entry : key->entries) {
      for (const expr::Template& text : entry.templates) {
        if (is_here(text.span)) return true;
      }
    }
  }
  return is_here(step.name_span) || (step.result && is_here(step.result->span));
}

}  // namespace stint::graph
