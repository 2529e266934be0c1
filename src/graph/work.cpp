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

}  // namespace

Work prepare_work(Engine& engine, TaskIndex task, const Request& granted, int attempt) {
  const workflow::Step& step = engine.step_of(task);
  // Taken anew, since an input may have changed in the hours that the task has waited for room.
  Work work{.fingerprint = fingerprint_of(engine, task), .is_remake = engine.tasks[task].is_remake};
  protocol::TaskSpec& spec = work.spec;
  spec.id = engine.tasks[task].id;
  spec.result_path = result_path(engine, task);
  spec.outputs = replaceable_outputs(engine, task);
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

protocol::Ended report_as_it_stands(Engine& engine, TaskIndex task) {
  protocol::Ended record;
  for (const DeclaredPath& output : outputs_of(engine, task)) {
    if (const auto stamp = engine.files.stamp(engine.absolute(output.path))) {
      // Accepting the user's file does not make it stint's to delete.
      const auto made = engine.history.made(path_key(engine.workflow.folder, output.path));
      if (made && !made->deleted) record.outputs.push_back({output.path, *stamp});
    } else if (!output.is_temp) {
      throw ExprError(output.span, fmt::format("`--accept` needs the output `{}`, which does not exist",
                                               printable(output.path)));
    }
  }
  record.result = engine.step_of(task).result ? engine.files.read(engine.absolute(result_path(engine, task)),
                                                                  protocol::largest_result)
                                              : engine.history.result(engine.tasks[task].id);
  return record;
}

}  // namespace stint::graph
