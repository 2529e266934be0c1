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
    "a path alone makes no dependency: write `{{{{ {0}.OUTPUT }}}}`, or add `after = \"{0}\"`";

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
      "outputs are deleted before a task runs again, so give it a folder or a file of its own");
}

[[noreturn]] void refuse_overlap(const Engine& engine, TaskIndex task, TaskIndex other,
                                 const DeclaredPath& output, std::string_view how) {
  throw Clash(output.span,
              fmt::format("the output `{}` of `{}` {} an output of `{}`", printable(output.path),
                          engine.tasks[task].id, how, engine.tasks[other].id),
              engine.tasks[task].step == engine.tasks[other].step
                  ? "put each loop variable in the path, as in `out/{{ x }}.txt`"
                  : "give each task paths of its own");
}

}  // namespace

std::vector<DeclaredPath> inputs_of(Engine& engine, TaskIndex task) {
  return declared(engine, task, engine.step_of(task).inputs);
}

std::vector<DeclaredPath> outputs_of(Engine& engine, TaskIndex task) {
  const workflow::Step& step = engine.step_of(task);
  const NamingOutputs naming(engine.trace);
  std::vector<DeclaredPath> paths = declared(engine, task, step.outputs);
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
  for (const DeclaredPath& output : outputs_of(engine, task)) {
    const std::string key = path_key(engine.workflow.folder, output.path);
    refuse_special_folders(engine, task, output, key);
    const Digest digest = digest_of(key);
    if (const auto reader = engine.source_readers.find(digest); reader != engine.source_readers.end()) {
      throw Clash(
          output.span,
          fmt::format("the output `{}` of `{}` is, or holds, an input of `{}`, which does not wait for it",
                      printable(output.path), engine.tasks[task].id, engine.tasks[reader->second].id),
          fmt::format(hint_for_path_alone, engine.step_of(task).name));
    }
    const TaskIndex owner =
        engine.outputs.try_emplace(digest, OutputOwner{task, output.is_temp}).first->second.task;
    if (owner != task) refuse_overlap(engine, task, owner, output, "is also");
    if (output.is_temp) engine.temp_outputs.emplace(key, task);
    if (const auto below = engine.folders_of_outputs.find(digest);
        below != engine.folders_of_outputs.end() && below->second != task) {
      refuse_overlap(engine, task, below->second, output, "holds");
    }
    for (std::string_view folder = parent_of(key); folder != "." && folder != "/";
         folder = parent_of(folder)) {
      const auto above = engine.outputs.find(digest_of(folder));
      if (above != engine.outputs.end() && above->second.task != task)
        refuse_overlap(engine, task, above->second.task, output, "lies inside");
      engine.folders_of_outputs.try_emplace(digest_of(folder), task);
    }
  }
  engine.tasks[task].has_claimed_outputs = true;
}

OutputOwner owner_of(const Engine& engine, std::string_view path) {
  const std::string key = path_key(engine.workflow.folder, path);
  for (std::string_view part = key; part != "." && part != "/"; part = parent_of(part)) {
    if (const auto found = engine.outputs.find(digest_of(part)); found != engine.outputs.end())
      return found->second;
  }
  return {};
}

void note_source(Engine& engine, TaskIndex reader, std::string_view path) {
  const std::string key = path_key(engine.workflow.folder, path);
  for (std::string_view part = key; part != "." && part != "/"; part = parent_of(part)) {
    if (!engine.source_readers.try_emplace(digest_of(part), reader).second) return;
  }
}

void refuse_inputs_among_outputs(Engine& engine, TaskIndex task, const std::vector<DeclaredPath>& inputs) {
  for (const DeclaredPath& input : inputs) {
    if (owner_of(engine, input.path).task != task) continue;
    throw Clash(input.span,
                fmt::format("the input `{}` of `{}` is, or lies inside, one of its outputs",
                            printable(input.path), engine.tasks[task].id),
                "outputs are deleted before a task runs, so write to another path");
  }
}

void check_inputs(Engine& engine, TaskIndex task) {
  const std::vector<DeclaredPath> inputs = inputs_of(engine, task);
  engine.trace.begin_expression();
  refuse_inputs_among_outputs(engine, task, inputs);
  for (const DeclaredPath& input : inputs) {
    const TaskIndex owner = owner_of(engine, input.path).task;
    if (owner != nobody && !engine.tasks[owner].settled) {
      const std::string& step = engine.step_of(owner).name;
      throw ExprError(input.span,
                      fmt::format("the input `{}` is made by `{}`, which this task does not wait for",
                                  printable(input.path), engine.tasks[owner].id),
                      fmt::format(hint_for_path_alone, step));
    }
    if (engine.files.stamp(engine.absolute(input.path))) continue;
    throw ExprError(input.span, fmt::format("the input `{}` does not exist", printable(input.path)),
                    contains(input.path, "*") ? "for a pattern, write `{{ glob('...') }}`"
                                              : "paths start from the workflow's folder; if a step makes it, "
                                                "name that step here or in `after`");
  }
}

std::string warn_of_edits(Engine& engine, TaskIndex task) {
  constexpr std::size_t most_notices = 5;
  const std::string& id = engine.tasks[task].id;
  if (engine.is_forced(task)) return {};
  for (const DeclaredPath& output : outputs_of(engine, task)) {
    const auto made = engine.history.made(path_key(engine.workflow.folder, output.path));
    // A job that was killed left no stamps.
    if (!made || made->deleted || made->modified_ns == 0) continue;
    const auto stamp = engine.files.stamp(engine.absolute(output.path));
    if (!stamp || stamp->is_folder || made->is(*stamp)) continue;
    std::string words =
        fmt::format("replaces `{}`, which has been changed since stint made it", printable(output.path));
    if (++engine.edited_outputs <= most_notices) engine.notices.push_back(fmt::format("`{}` {}", id, words));
    return "; this " + words;
  }
  return {};
}

std::vector<protocol::OutputSpec> replaceable_outputs(Engine& engine, TaskIndex task) {
  const std::string& id = engine.tasks[task].id;
  const bool is_forced = engine.options.ignore_existing_outputs || engine.is_forced(task);
  std::vector<protocol::OutputSpec> specs;
  for (DeclaredPath& output : outputs_of(engine, task)) {
    const auto made =
        is_forced ? std::nullopt : engine.history.made(path_key(engine.workflow.folder, output.path));
    const bool replace = is_forced || (made && !made->deleted);
    // The job looks again, so a cached "not found" does no harm here.
    if (!replace && engine.files.exists(engine.absolute(output.path))) {
      engine.trace.begin_expression();
      throw ExprError(
          output.span,
          fmt::format("the output `{}` exists, and stint did not make it", printable(output.path)),
          fmt::format("`stint run --force {0}` overwrites it, and `stint run --accept {0}` counts the task "
                      "done as it is",
                      shell_quote(id)));
    }
    specs.push_back({std::move(output.path), replace});
  }
  return specs;
}

}  // namespace stint::graph
