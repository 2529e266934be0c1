// What a job is told to do for one attempt.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "paths.hpp"
#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;

/// The kernel's limit for one variable, less room for its name.
constexpr std::size_t longest_variable = 127 * 1024;

std::string render_script(Engine& engine, const workflow::Step& step, TaskScope& scope) {
  expr::List values;
  for (const expr::Node& hole : step.run->holes) {
    engine.trace.begin_expression();
    values.push_back(expr::evaluate_present(hole, scope));
    if (!values.back().is(expr::Value::Kind::list)) continue;
    for (const expr::Value& item : values.back().as_list()) expr::require_present(item, hole.span);
  }
  try {
    return step.script->render(values);
  } catch (const shell::HoleError& error) {
    const expr::Node& hole = step.run->holes.at(error.hole);
    engine.trace.begin_expression();
    expr::evaluate(hole, scope);  // Puts its values back in the trace, for the message.
    throw ExprError(hole.span, error.what(), error.hint());
  }
}

std::string render_plain(Engine& engine, const expr::Template& text, TaskScope& scope) {
  std::string value = render_argument(engine, text, scope);
  if (value.size() > longest_variable) {
    throw ExprError(text.span,
                    fmt::format("this is longer than the limit of {}", format_size(longest_variable)),
                    "pass it as `list_file(...)` or `json_file(...)`");
  }
  return value;
}

/// The job's node may have cached an older file at these paths, or that there is none.
void await_on_node(Engine& engine, std::vector<std::string> paths, std::vector<protocol::InputSpec>& inputs) {
  std::sort(paths.begin(), paths.end());
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  for (std::string& path : paths) {
    // As it is now, since another task may have changed or removed it.
    const auto stamp = engine.files.stamp(engine.absolute(path));
    if (stamp) inputs.push_back({std::move(path), stamp, false});
  }
}

/// Has the job look at the files that the task uses, and notes the folders that it may write into.
void watch(Engine& engine, TaskIndex task, const std::vector<UsedPath>& paths, Work& work) {
  std::vector<protocol::WatchSpec>& watched = work.spec.watched;
  const bool is_real = engine.trace.waiter != nobody;
  for (const Input& input : *work.fingerprint.used) {
    if (!is_source(input.kind)) continue;
    const StampAs role = stamp_role(input.kind);
    watched.push_back({.path = input.name,
                       .marks = input.marks,
                       .wants_content = is_real && engine.sources.lend(input.name, role, task),
                       .is_folder = engine.sources.look(input.name, role).is_folder});
  }
  std::vector<std::string> written;
  for (const UsedPath& path : paths) {
    if (!path.maker) {
      const bool is_read = path.role == UsedPath::Role::declared ||
                           (path.role != UsedPath::Role::written &&
                            engine.sources.look(path.key, StampAs::named_file).marks != 0);
      if (!is_read && engine.has_declared_inputs) written.push_back(path.key);
      continue;
    }
    std::string key = path.key.substr(0, path.maker.key_length);
    if (!work.visited_folders.empty() && work.visited_folders.back() == key) continue;
    const OutputChecker::Usable output = engine.made_files.usable(key, key);
    if (output.is_folder) {
      watched.push_back({.path = key, .is_folder = true, .is_made = true});
      work.visited_folders.push_back(std::move(key));
    } else if (output.marks != 0) {
      watched.push_back({.path = std::move(key),
                         .marks = output.marks,
                         .content = path.role == UsedPath::Role::written ? 0 : output.content,
                         .is_made = true});
    }
  }
  if (is_real && !written.empty()) engine.side_effects[task] = std::move(written);
}

/// A program may open the folder of a step in `after` by itself.
void visit_awaited_folders(Engine& engine, TaskIndex task, std::vector<std::string>& folders) {
  constexpr std::size_t most_awaited = 64;
  for (const expr::Node& node : engine.step_of(task).after) {
    Match match;
    try {
      match = TaskScope(engine, task).resolve(engine.workflow.references[node.binding.index]);
    } catch (const expr::Skipped&) {
    }
    if (match.tasks == nullptr || match.tasks->members.size() > most_awaited) continue;
    for (const TaskIndex maker : match.tasks->members) {
      if (engine.tasks[maker].state != TaskState::done) continue;
      for (const DeclaredPath& output : outputs_of(engine, maker)) {
        std::string key = engine.key_of(output.path);
        if (engine.made_files.usable(key, key).is_folder) folders.push_back(std::move(key));
      }
    }
  }
}

}  // namespace

Work prepare_work(Engine& engine, TaskIndex task, const Request& granted, int attempt) {
  const workflow::Step& step = engine.step_of(task);
  // Taken anew, since an input may have changed in the hours that the task has waited for room.
  const Outline outline = outline_of(engine, task);
  const std::vector<UsedPath> paths = engine.inputs.await_paths(task, outline);
  // The last attempt may have changed an input.
  if (engine.trace.waiter != nobody) check_inputs(engine, task, paths);
  Work work{.fingerprint = outline.fingerprint, .is_remake = engine.tasks[task].is_remake};
  if (engine.trace.waiter != nobody) engine.inputs.note_side_files(paths);
  work.fingerprint.used = engine.inputs.inputs_now(task, outline, paths);
  watch(engine, task, paths, work);
  visit_awaited_folders(engine, task, work.visited_folders);

  protocol::TaskSpec& spec = work.spec;
  spec.id = engine.tasks[task].id;
  spec.result_path = result_path(engine, task);
  const bool is_real = engine.trace.waiter != nobody;
  if (is_real) spec.outputs = plan_replacement(engine, task, outline.outputs).outputs;
  for (const DeclaredPath& output : outline.outputs) {
    if (!is_real) spec.outputs.push_back({output.path});
    work.output_keys.push_back(engine.key_of(output.path));
    engine.made_files.forget(work.output_keys.back());
  }
  spec.can_resume = step.resume > 0;
  spec.background_output = engine.inputs.background_output(task, outline);
  engine.trace.new_files.emplace();
  for (DeclaredPath& input : inputs_of(engine, task)) spec.inputs.push_back({.path = std::move(input.path)});

  TaskScope scope(engine, task, {.request = &granted, .attempt = attempt});
  spec.script = render_script(engine, step, scope);
  if (granted.cpus) spec.env = {{"OMP_NUM_THREADS", std::to_string(*granted.cpus)}};
  for (const auto& variable : step.env)
    spec.env.emplace_back(variable.first, render_plain(engine, variable.second, scope));
  for (const expr::Template& module : step.modules) {
    expr::append_texts(expr::render_items(module, scope), module.span, spec.modules);
  }
  std::erase(spec.modules, "");
  spec.conda = expand_home(render_plain(engine, step.conda, scope), step.conda.span);
  spec.container = expand_home(render_plain(engine, step.container, scope), step.container.span);
  await_on_node(engine, *std::exchange(engine.trace.new_files, std::nullopt), spec.inputs);
  return work;
}

}  // namespace stint::graph
