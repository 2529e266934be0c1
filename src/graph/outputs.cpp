// Which task owns which file, and the checks that keep everything else safe from it.
#include <fmt/core.h>

#include <algorithm>

#include "paths.hpp"
#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;

constexpr std::string_view hint_for_path_alone =
    "name the step that makes it: write `{{{{ {0}.OUTPUT }}}}`, or add `after = \"{0}\"`";

void require_path(const std::string& path, Span span) {
  if (path.empty())
    throw ExprError(span, "this path is empty",
                    "for an optional file, give a list, as in `{{ [path] if path else [] }}`");
  if (path.find('\0') != std::string::npos) throw ExprError(span, "a path cannot hold a NUL byte");
}

std::vector<DeclaredPath> declared(Engine& engine, TaskIndex task, const workflow::Paths& key) {
  std::vector<DeclaredPath> paths;
  TaskScope scope(engine, task);
  for (const workflow::Paths::Entry& entry : key.entries) {
    for (const expr::Template& text : entry.templates) {
      engine.trace.begin_expression();
      std::vector<std::string> texts;
      expr::append_texts(render_paths(text, scope), text.span, texts);
      for (std::string& path : texts) {
        require_path(path, text.span);
        paths.push_back({std::move(path), text.span, entry.is_temp});
      }
    }
  }
  return paths;
}

void refuse_special_folders(const Engine& engine, TaskIndex task, const DeclaredPath& output,
                            const std::string& key) {
  const bool holds_workflow = key == "." || (key.starts_with('/') && is_within(engine.workflow.folder, key));
  const bool holds_state = is_within(engine.state_key, key) || is_within(key, engine.state_key);
  if (!holds_workflow && !holds_state) return;
  throw Clash(
      output.span,
      fmt::format("the output `{}` of `{}` {}", printable(output.path), engine.tasks[task].id,
                  holds_workflow ? "is, or holds, the workflow's folder" : "overlaps stint's state folder"),
      "outputs are moved away before a task runs again, so give it a folder or a file of its own");
}

[[noreturn]] void refuse_overlap(const Engine& engine, TaskIndex task, TaskIndex other,
                                 const DeclaredPath& output, std::string_view how) {
  throw Clash(output.span,
              fmt::format("the output `{}` of `{}` {} an output of `{}`", printable(output.path),
                          engine.tasks[task].id, how, engine.tasks[other].id),
              engine.tasks[task].step == engine.tasks[other].step
                  ? "put each loop variable in the path, as in `out/{{ x }}.txt`"
              : how == "is also"
                  ? "give each task paths of its own"
                  : "give each task paths of its own, or have the inner one's step wait for the folder's");
}

[[noreturn]] void refuse_kept_in_temp(const DeclaredPath& output, std::string_view kept,
                                      std::string_view temp) {
  throw Clash(output.span,
              fmt::format("{} is to be kept, but it lies inside the temp output `{}`", kept, printable(temp)),
              "have the script move it out of that folder, or make both `temp` or neither");
}

/// A task may write inside the output folder of a step that it depends on.
void check_nesting(Engine& engine, TaskIndex task, const DeclaredPath& output, const std::string& key) {
  const StepIndex step = engine.tasks[task].step;
  const auto may_nest = [&](TaskIndex outer, TaskIndex inner) {
    const StepIndex around = engine.tasks[outer].step;
    return outer == inner ||
           (around != engine.tasks[inner].step && engine.order.is_before(around, engine.tasks[inner].step));
  };
  for (const OutputIndex::StepBelow& below : engine.outputs.steps_below(key)) {
    if (!may_nest(task, below.task)) refuse_overlap(engine, task, below.task, output, "holds");
    if (output.is_temp && below.has_kept_output && below.step != step)
      refuse_kept_in_temp(output, fmt::format("an output of `{}`", engine.tasks[below.task].id), output.path);
  }
  const OutputOwner above = engine.outputs.owner_of(parent_of(key));
  if (!above) return;
  if (!may_nest(above.task, task)) refuse_overlap(engine, task, above.task, output, "lies inside");
  if (above.is_temp && !output.is_temp)
    refuse_kept_in_temp(output, fmt::format("the output `{}`", printable(output.path)),
                        key.substr(0, above.key_length));
}

void refuse_earlier_reader(Engine& engine, TaskIndex task, const DeclaredPath& output,
                           const std::string& key) {
  const OutputIndex::Reader reader = engine.outputs.reader_of(key);
  if (reader.task == nobody || reader.task == task) return;
  const StepIndex step = engine.tasks[task].step;
  const StepIndex readers = engine.tasks[reader.task].step;
  // A task may well name what comes after it, as in `rm -f report.html`.
  if (!reader.has_declared_it && (readers == step || engine.order.is_before(readers, step))) return;
  throw Clash(
      output.span,
      fmt::format("the output `{}` of `{}` is, or holds, an input of `{}`, which does not wait for it",
                  printable(output.path), engine.tasks[task].id, engine.tasks[reader.task].id),
      fmt::format(hint_for_path_alone, engine.step_of(task).name));
}

/// Throws unless the output that a path is, or lies in, is fit for this task.
void check_made_input(Engine& engine, TaskIndex task, const UsedPath& path) {
  const std::string output = path.key.substr(0, path.maker.key_length);
  const std::string& id = engine.tasks[task].id;
  const std::string& maker = engine.tasks[path.maker.task].id;
  // An earlier attempt may have changed it.
  if (engine.history.has_visited(id, output)) engine.made_files.check(output);
  if (engine.history.has_changed(id, output)) {
    throw ExprError(
        path.span,
        fmt::format("the task has changed `{}`, which `{}` made, and would change it a second time",
                    printable(output), maker),
        engine.command_for("--force", path.maker.task) + " makes it anew first");
  }
  const Condition* flaw = engine.made_files.flaw_of(output);
  if (flaw == nullptr) return;
  const bool is_addition = flaw->kind == Condition::Kind::added_to;
  if (is_addition && (path.role == UsedPath::Role::written || !is_within(flaw->culprit, path.key))) return;
  throw ExprError(
      path.span,
      is_addition ? fmt::format("the input `{}` holds `{}`, which no task made", printable(path.key),
                                printable(flaw->culprit))
                  : fmt::format("`{}` has been changed since `{}` made it", printable(flaw->culprit), maker),
      fmt::format("{}{} takes the output as it is, and {} makes it anew",
                  is_addition ? "move that file elsewhere; or " : "",
                  engine.command_for("--accept", path.maker.task),
                  engine.command_for("--force", path.maker.task)));
}

}  // namespace

std::vector<DeclaredPath> inputs_of(Engine& engine, TaskIndex task) {
  return declared(engine, task, engine.step_of(task).inputs);
}

std::vector<DeclaredPath> outputs_of(Engine& engine, TaskIndex task) {
  const workflow::Step& step = engine.step_of(task);
  const NamingOutputs naming(engine.trace);
  std::vector<DeclaredPath> paths = declared(engine, task, step.outputs);
  for (DeclaredPath& output : paths)
    output.is_temp |= engine.temps.is_consumed(engine.tasks[task].step, output.path);
  if (!step.result) return paths;
  std::string result = result_path(engine, task);
  require_path(result, step.result->span);
  const auto is_result = [&](const DeclaredPath& output) { return output.path == result; };
  if (std::none_of(paths.begin(), paths.end(), is_result))
    paths.push_back({std::move(result), step.result->span});
  return paths;
}

void claim_outputs(Engine& engine, TaskIndex task) {
  if (engine.tasks[task].has_claimed_outputs) return;
  std::vector<DeclaredPath> outputs = outputs_of(engine, task);
  // A folder comes before what is in it.
  std::stable_sort(outputs.begin(), outputs.end(), [](const DeclaredPath& a, const DeclaredPath& b) {
    return a.path.size() < b.path.size();
  });
  for (const DeclaredPath& output : outputs) {
    const std::string key = engine.key_of(output.path);
    refuse_special_folders(engine, task, output, key);
    refuse_earlier_reader(engine, task, output, key);
    check_nesting(engine, task, output, key);
    const TaskIndex owner = engine.outputs.claim(key, task, engine.tasks[task].step, output.is_temp);
    if (owner != task) refuse_overlap(engine, task, owner, output, "is also");
    if (output.is_temp) engine.temps.add(key, task);
  }
  engine.tasks[task].has_claimed_outputs = true;
}

OutputOwner owner_of(const Engine& engine, std::string_view path) {
  return engine.outputs.owner_of(engine.key_of(path));
}

std::optional<std::pair<std::string, MadeFile>> made_around(Engine& engine, std::string_view key) {
  for (; !is_root(key); key = parent_of(key)) {
    if (auto made = engine.history.made(key)) return std::pair(std::string(key), std::move(*made));
  }
  return std::nullopt;
}

void refuse_unawaited_input(const Engine& engine, TaskIndex reader, TaskIndex maker, std::string_view path,
                            Span span) {
  throw Clash(span,
              fmt::format("the input `{}` of `{}` is made by `{}`, which this task does not wait for",
                          printable(path), engine.tasks[reader].id, engine.tasks[maker].id),
              fmt::format(hint_for_path_alone, engine.step_of(maker).name));
}

void refuse_inputs_among_outputs(Engine& engine, TaskIndex task, const std::vector<DeclaredPath>& inputs) {
  for (const DeclaredPath& input : inputs) {
    if (owner_of(engine, input.path).task != task) continue;
    throw Clash(input.span,
                fmt::format("the input `{}` of `{}` is, or lies inside, one of its outputs",
                            printable(input.path), engine.tasks[task].id),
                "outputs are moved away before a task runs, so write to another path");
  }
}

void check_inputs(Engine& engine, TaskIndex task, const std::vector<UsedPath>& paths) {
  engine.trace.begin_expression();
  for (const UsedPath& path : paths) {
    if (path.maker) check_made_input(engine, task, path);
    if (path.role != UsedPath::Role::declared || engine.files.stamp(engine.absolute(path.key))) continue;
    throw ExprError(path.span, fmt::format("the input `{}` does not exist", printable(path.key)),
                    contains(path.key, "*") ? "for a pattern, write `{{ glob('...') }}`"
                                            : "paths start from the workflow's folder; if a step makes it, "
                                              "name that step here or in `after`");
  }
}

}  // namespace stint::graph
