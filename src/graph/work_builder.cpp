#include "work_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cache_planner.hpp"
#include "evaluator.hpp"
#include "input_checker.hpp"
#include "input_finder.hpp"
#include "outliner.hpp"
#include "output_checker.hpp"
#include "paths.hpp"
#include "project_paths.hpp"
#include "replacer.hpp"
#include "resources.hpp"
#include "scope.hpp"
#include "software.hpp"
#include "source_stamps.hpp"
#include "stint/data/read.hpp"
#include "trace.hpp"
#include "users.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;

/// The kernel's limit for one variable, less room for its name.
constexpr std::size_t longest_variable = 127 * 1024;

}  // namespace

WorkBuilder::WorkBuilder(const workflow::Workflow& workflow, Files& files, const ProjectPaths& project,
                         Tasks& tasks, Trace& trace, OutputChecker& output_checker, SourceStamps& sources,
                         Evaluator& evaluator, InputChecker& input_checker, InputFinder& inputs,
                         Outliner& outliner, Replacer& replacer, Software& software, ResourceKeys& resources,
                         CachePlanner& cache)
    : workflow_(workflow),
      files_(files),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      output_checker_(output_checker),
      sources_(sources),
      evaluator_(evaluator),
      input_checker_(input_checker),
      inputs_(inputs),
      outliner_(outliner),
      replacer_(replacer),
      software_(software),
      resources_(resources),
      cache_(cache),
      has_declared_inputs_(
          std::any_of(workflow.steps.begin(), workflow.steps.end(),
                      [](const workflow::Step& step) { return !step.inputs.entries.empty(); })) {}

std::string WorkBuilder::render_script(const workflow::Step& step, TaskScope& scope) {
  expr::List values;
  for (const expr::Node& hole : step.run->holes) {
    trace_.begin_expression();
    values.push_back(expr::evaluate_present(hole, scope));
    if (!values.back().is(expr::Value::Kind::list)) continue;
    for (const expr::Value& item : values.back().as_list()) expr::require_present(item, hole.span);
  }
  try {
    return step.script->render(values);
  } catch (const shell::HoleError& error) {
    const expr::Node& hole = step.run->holes.at(error.hole);
    trace_.begin_expression();
    expr::evaluate(hole, scope);  // Puts its values back in the trace, for the message.
    throw ExprError(hole.span, error.what(), error.hint());
  }
}

std::string WorkBuilder::render_plain(const expr::Template& text, TaskScope& scope) {
  std::string value = render_argument(trace_, text, scope);
  if (value.size() > longest_variable) {
    throw ExprError(text.span,
                    fmt::format("this is longer than the limit of {}", format_size(longest_variable)),
                    "pass it as `list_file(...)` or `json_file(...)`");
  }
  return value;
}

void WorkBuilder::await_on_node(std::vector<std::string> paths, std::vector<protocol::InputSpec>& inputs) {
  std::sort(paths.begin(), paths.end());
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  for (std::string& path : paths) {
    // As it is now, since another task may have changed or removed it.
    const auto stamp = files_.stamp(project_.absolute(path));
    if (stamp) inputs.push_back({std::move(path), stamp, false});
  }
}

void WorkBuilder::watch(TaskIndex task, const std::vector<UsedPath>& paths, Work& work) {
  std::vector<protocol::WatchSpec>& watched = work.spec.watched;
  const bool is_real = trace_.waiter != nobody;
  for (const Input& input : *work.fingerprint.used) {
    if (!is_source(input.kind)) continue;
    const StampAs role = stamp_role(input.kind);
    watched.push_back({.path = input.name,
                       .marks = input.marks,
                       .wants_content = is_real && sources_.note_use(input.name, role, task),
                       .is_folder = sources_.look(input.name, role).is_folder});
  }
  std::vector<std::string> written;
  for (const UsedPath& path : paths) {
    if (!path.maker) {
      const bool is_read =
          path.role == UsedPath::Role::declared ||
          (path.role != UsedPath::Role::written && sources_.look(path.key, StampAs::named_file).marks != 0);
      if (!is_read && has_declared_inputs_) written.push_back(path.key);
      continue;
    }
    std::string key = path.key.substr(0, path.maker.key_length);
    if (!work.visited_folders.empty() && work.visited_folders.back() == key) continue;
    const OutputChecker::Usable output = output_checker_.usable(key, key);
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
  if (is_real && !written.empty()) side_effects_[task] = std::move(written);
}

void WorkBuilder::visit_awaited_folders(TaskIndex task, std::vector<std::string>& folders) {
  constexpr std::size_t most_awaited = 64;
  for (const expr::Node& node : tasks_.step_of(task).after) {
    Match match;
    try {
      match = TaskScope(evaluator_, task).resolve(workflow_.references[node.binding.index]);
    } catch (const expr::Skipped&) {
    }
    if (match.tasks == nullptr || match.tasks->members.size() > most_awaited) continue;
    for (const TaskIndex maker : match.tasks->members) {
      if (tasks_[maker].state != TaskState::done) continue;
      for (const DeclaredPath& output : evaluator_.outputs_of(maker)) {
        std::string key = project_.key_of(output.path);
        if (output_checker_.usable(key, key).is_folder) folders.push_back(std::move(key));
      }
    }
  }
}

void WorkBuilder::render(TaskIndex task, const Request& granted, int attempt, protocol::TaskSpec& spec) {
  const workflow::Step& step = tasks_.step_of(task);
  TaskScope scope(evaluator_, task, {.request = &granted, .attempt = attempt});
  spec.script = render_script(step, scope);
  for (const auto& variable : step.env)
    spec.env.emplace_back(variable.first, render_plain(variable.second, scope));
  for (const expr::Template& module : step.modules) {
    expr::append_texts(expr::render_items(module, scope), module.span, spec.modules);
  }
  std::erase(spec.modules, "");
  spec.conda = expand_home(render_plain(step.conda, scope), step.conda.span);
  spec.container = expand_home(render_plain(step.container, scope), step.container.span);
  software_.localize(task, spec);
}

std::optional<Request> WorkBuilder::stated_request(TaskIndex task, int attempt) {
  const Trace interrupted = trace_;
  Guesser guesser;
  auto request = if_known(trace_, [&] { return resources_.size(task, attempt, guesser).request; });
  trace_ = interrupted;
  return request;
}

protocol::TaskSpec WorkBuilder::steady_form(TaskIndex task, const protocol::TaskSpec& spec,
                                            const Request& granted, int attempt) {
  Request request = stated_request(task, attempt).value_or(granted);
  request.cpus = granted.cpus;
  request.gpus = granted.gpus;
  protocol::TaskSpec steady{.outputs = spec.outputs, .result_path = spec.result_path};
  render(task, request, attempt, steady);
  return steady;
}

AsRun WorkBuilder::as_run(TaskIndex task, const Outline& outline, const protocol::TaskSpec& spec) {
  const workflow::Step& step = tasks_.step_of(task);
  // An address or an environment file says more than the place that it was installed in.
  AsRun found{.script = cut_script(spec.script, step.run->literals),
              .env = {spec.env.end() - std::ssize(step.env), spec.env.end()},
              .modules = spec.modules,
              .conda = outline.conda.empty() ? spec.conda : outline.conda,
              .container = outline.container.empty() ? spec.container : outline.container,
              .result_file = step.result ? std::string(name_of(spec.result_path)) : ""};
  for (std::uint32_t i = 0; i < step.loops.size(); ++i) {
    const TaskIndex binder = tasks_.binder(task, i);
    const expr::Value& value = tasks_[binder].value;
    // Spelling out another task would read its result, which this one may never ask for.
    found.variables.emplace_back(
        step.loops[i].variable,
        data::to_json(holds_task(value) ? expr::Value::text(tasks_.label(binder)) : value));
  }
  return found;
}

Work WorkBuilder::prepare(TaskIndex task, const Request& granted, int attempt) {
  const workflow::Step& step = tasks_.step_of(task);
  const bool is_real = trace_.waiter != nobody;
  // Worked out again, since an input may have changed while the task waited for room.
  const Outline outline = outliner_.of(task);
  const std::vector<UsedPath> paths = inputs_.await_paths(task, outline);
  // The last attempt may have changed an input.
  if (is_real) input_checker_.check(task, paths);
  Work work{.fingerprint = outline.fingerprint, .is_remake = tasks_[task].is_remake};
  if (is_real) inputs_.note_side_files(paths);
  work.fingerprint.used = inputs_.inputs_now(task, outline, paths);
  watch(task, paths, work);
  visit_awaited_folders(task, work.visited_folders);

  protocol::TaskSpec& spec = work.spec;
  spec.id = tasks_[task].id;
  spec.result_path = evaluator_.result_path(task);
  if (is_real) spec.outputs = replacer_.plan(task, outline.outputs).outputs;
  for (const DeclaredPath& output : outline.outputs) {
    if (!is_real) spec.outputs.push_back({output.path});
    work.output_keys.push_back(project_.key_of(output.path));
    output_checker_.forget(work.output_keys.back());
  }
  spec.can_resume = step.resume > 0;
  spec.background_output = inputs_.background_output(task, outline);
  trace_.new_files.emplace();
  for (DeclaredPath& input : paths_in(evaluator_.inputs_of(task)))
    spec.inputs.push_back({.path = std::move(input.path)});

  if (granted.cpus) spec.env = {{"OMP_NUM_THREADS", std::to_string(*granted.cpus)}};
  render(task, granted, attempt, spec);
  // A container sees the folders of its inputs.
  for (const std::string& file : step.here_files) {
    if (!spec.container.empty() && !is_within(file, project_.root())) trace_.new_files->push_back(file);
  }
  await_on_node(*std::exchange(trace_.new_files, std::nullopt), spec.inputs);
  if (is_real) work.as_run = as_run(task, outline, spec);
  if (step.cache) {
    spec.cache = cache_.plan(task, outline, paths, steady_form(task, spec, granted, attempt));
    if (is_real) cache_.note_outputs(task, work.output_keys);
  }
  return work;
}

void WorkBuilder::note_success(TaskIndex task) {
  const auto written = side_effects_.extract(task);
  if (!written) return;
  for (const std::string& key : written.mapped()) sources_.note_write(key);
}

}  // namespace stint::graph
