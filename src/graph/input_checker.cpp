#include "input_checker.hpp"

#include <fmt/core.h>

#include "output_checker.hpp"
#include "project_paths.hpp"
#include "purged_files.hpp"
#include "selection.hpp"
#include "source_stamps.hpp"
#include "stint/base/text.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;

}  // namespace

InputChecker::InputChecker(Files& files, History& history, const ProjectPaths& project, Tasks& tasks,
                           Trace& trace, Selection& selection, OutputChecker& output_checker,
                           SourceStamps& sources, PurgedFiles& purged)
    : files_(files),
      history_(history),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      selection_(selection),
      output_checker_(output_checker),
      sources_(sources),
      purged_(purged) {}

void InputChecker::check_made_input(TaskIndex task, const UsedPath& path) {
  const std::string output = path.key.substr(0, path.maker.key_length);
  const std::string& id = tasks_[task].id;
  const std::string& maker = tasks_[path.maker.task].id;
  // An earlier attempt may have changed it.
  if (history_.has_visited(id, output)) output_checker_.check(output);
  if (history_.has_changed(id, output)) {
    throw ExprError(
        path.span,
        fmt::format("the task has changed `{}`, which `{}` made, and would change it a second time",
                    printable(output), maker),
        selection_.command_for("--force", path.maker.task) + " makes it anew first");
  }
  const Condition* damage = output_checker_.damage_of(output);
  if (damage == nullptr) return;
  const bool is_addition = damage->kind == Condition::Kind::added_to;
  if (is_addition && (path.role == UsedPath::Role::written || !is_within(damage->culprit, path.key))) return;
  throw ExprError(path.span,
                  is_addition ? fmt::format("the input `{}` holds `{}`, which no task made",
                                            printable(path.key), printable(damage->culprit))
                              : fmt::format("`{}` has been changed since `{}` made it",
                                            printable(damage->culprit), maker),
                  fmt::format("{}{} takes the output as it is, and {} makes it anew",
                              is_addition ? "move that file elsewhere; or " : "",
                              selection_.command_for("--accept", path.maker.task),
                              selection_.command_for("--force", path.maker.task)));
}

bool InputChecker::exists(const UsedPath& path) {
  if (!path.maker) {
    // A file has just been looked at. What is known of a folder may be as old as the run.
    const SourceStamps::Source source = sources_.look(path.key, StampAs::input);
    if (source.marks != 0 && !source.is_folder) return true;
  }
  return files_.stamp(project_.absolute(path.key)).has_value();
}

void InputChecker::refuse_archived(const UsedPath& path) {
  if (path.role == UsedPath::Role::written || !purged_.was_input(path.key)) return;
  const bool is_declared = path.role == UsedPath::Role::declared;
  const SourceStamps::Source source =
      sources_.look(path.key, is_declared ? StampAs::input : StampAs::named_file);
  if (source.marks != 0 && !source.is_empty_folder) return;
  if (source.is_empty_folder ? !purged_.had_files(path.key) : exists(path)) return;
  throw ExprError(path.span,
                  fmt::format("the task must run, and its input `{}` is gone", printable(path.key)),
                  "bring it back; or if it is no longer meant, run once with `--missing remake`");
}

void InputChecker::refuse_partly_archived(TaskIndex task, const UsedPath& folder) {
  const bool is_declared = folder.role == UsedPath::Role::declared;
  if ((!is_declared && folder.role != UsedPath::Role::prefix) || selection_.is_forced(task)) return;
  // A task of a loop may want only its own files.
  if (!tasks_.step_of(task).loops.empty() && (!is_declared || !history_.completion(tasks_[task].id))) return;
  for (const std::string& key : purged_.inputs_within(folder.key)) {
    if ((!is_declared && parent_of(key) != folder.key) || files_.stamp(project_.absolute(key))) continue;
    throw ExprError(
        folder.span,
        fmt::format("the task must run, and `{}` is gone from the folder that it reads", printable(key)),
        fmt::format("bring it back; or {} runs the task without it",
                    selection_.command_for("--force", task)));
  }
}

void InputChecker::check(TaskIndex task, const std::vector<UsedPath>& paths) {
  trace_.begin_expression();
  for (const UsedPath& path : paths) {
    if (path.maker) check_made_input(task, path);
    if (!path.maker && purged_.are_kept()) {
      refuse_archived(path);
      refuse_partly_archived(task, path);
    }
    if (path.role != UsedPath::Role::declared || exists(path)) continue;
    throw ExprError(path.span, fmt::format("the input `{}` does not exist", printable(path.key)),
                    contains(path.key, "*") ? "for a pattern, write `{{ glob('...') }}`"
                                            : "paths start from the project's folder; if a step makes it, "
                                              "name that step here or in `after`");
  }
}

}  // namespace stint::graph
