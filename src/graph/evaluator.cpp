#include "evaluator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "file_functions.hpp"
#include "matcher.hpp"
#include "needs.hpp"
#include "paths.hpp"
#include "project_paths.hpp"
#include "results.hpp"
#include "scope.hpp"
#include "stint/expr/memo.hpp"
#include "temp_files.hpp"
#include "trace.hpp"
#include "value_cache.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using expr::Value;

void require_path(const std::string& path, Span span) {
  if (path.empty())
    throw ExprError(span, "this path is empty",
                    "for an optional file, give a list, as in `{{ [path] if path else [] }}`");
  if (path.find('\0') != std::string::npos) throw ExprError(span, "a path cannot hold a NUL byte");
}

/// Unlike `expr::render_items`, it does not copy a list.
Value evaluate_paths(const expr::Template& text, TaskScope& scope) {
  return text.is_one_hole() ? expr::evaluate(text.holes[0], scope) : Value::text(expr::render(text, scope));
}

void append_paths(const Value& value, const expr::Template& text, bool is_temp,
                  std::vector<DeclaredPath>& paths) {
  std::vector<std::string> texts;
  expr::append_texts(value, text.is_one_hole() ? text.holes[0].span : text.span, texts);
  for (std::string& path : texts) {
    paths.push_back({expand_home(std::move(path), text.span), text.span, is_temp});
    require_path(paths.back().path, text.span);
  }
}

/// Other items, such as tasks, leave marks in the trace each time that they are turned into paths.
bool is_list_of_texts(const Value& value) {
  return value.is(Value::Kind::list) &&
         std::ranges::all_of(value.as_list(), [](const Value& item) { return item.is(Value::Kind::text); });
}

}  // namespace

Evaluator::Evaluator(const workflow::Workflow& workflow, const ProjectPaths& project, Tasks& tasks,
                     Trace& trace, NeedsTable& needs, ValueCache& cache, TempFiles& temps, Matcher& matcher,
                     Results& results, FileFunctions& file_functions)
    : workflow_(workflow),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      needs_(needs),
      cache_(cache),
      temps_(temps),
      matcher_(matcher),
      results_(results),
      file_functions_(file_functions) {}

bool Evaluator::holds_condition(TaskIndex task) {
  const workflow::Step& step = tasks_.step_of(task);
  TaskScope scope(*this, task);
  return !step.when || expr::evaluate_truth(*step.when, scope);
}

Digest Evaluator::await_upstream(TaskIndex task) {
  Digest versions = 0;
  trace_.rerun_upstream = nobody;
  for (const workflow::Dependency& dependency : tasks_.step_of(task).dependencies) {
    const workflow::Reference& reference = workflow_.references[dependency.reference];
    if (!dependency.in_task || reference.is_dynamic) continue;
    Match match;
    try {
      match = TaskScope(*this, dependency.is_global ? nobody : task).resolve(reference);
    } catch (const expr::ExprError&) {
      if (dependency.in_after) throw;  // Elsewhere, it may be in a branch that is not taken.
    } catch (const expr::Skipped&) {
    }

    tasks_.wait_for(trace_.waiter, match);
    if (match.tasks == nullptr || !match.is_settled() || !dependency.causes_rerun) continue;
    versions += match.tasks->versions;
    if (match.tasks->last_run != nobody) trace_.rerun_upstream = match.tasks->last_run;
    // With `after`, the script may use any of those outputs.
    if (dependency.in_after && temps_.can_remake(reference.target)) {
      trace_.uses.temp_groups.push_back(match.tasks);
    }
  }
  return versions;
}

InputLists Evaluator::inputs_of(TaskIndex task) {
  InputLists lists;
  TaskScope scope(*this, task);
  for (const workflow::Paths::Entry& entry : tasks_.step_of(task).inputs.entries) {
    for (const expr::Template& text : entry.templates) {
      trace_.begin_expression();
      Value value = evaluate_paths(text, scope);
      if (const auto last = long_lists_.find(&text);
          last != long_lists_.end() && expr::is_copy_of(last->second->value, value)) {
        lists.emplace_back(last->second)->is_shared = true;
        continue;
      }
      InputList& list = *lists.emplace_back(std::make_shared<InputList>(InputList{std::move(value)}));
      append_paths(list.value, text, false, list.paths);
      if (list.is_long() && is_list_of_texts(list.value)) long_lists_[&text] = lists.back();
    }
  }
  return lists;
}

std::vector<DeclaredPath> Evaluator::outputs_of(TaskIndex task) {
  const workflow::Step& step = tasks_.step_of(task);
  const NamingOutputs naming(trace_);
  std::vector<DeclaredPath> paths;
  TaskScope scope(*this, task);
  for (const workflow::Paths::Entry& entry : step.outputs.entries) {
    for (const expr::Template& text : entry.templates) {
      trace_.begin_expression();
      append_paths(evaluate_paths(text, scope), text, entry.is_temp, paths);
    }
  }
  for (DeclaredPath& output : paths) output.is_temp |= temps_.is_consumed(tasks_[task].step, output.path);
  if (!step.result) return paths;
  std::string result = result_path(task);
  require_path(result, step.result->span);
  const auto is_result = [&](const DeclaredPath& output) { return output.path == result; };
  if (std::none_of(paths.begin(), paths.end(), is_result))
    paths.push_back({std::move(result), step.result->span});
  return paths;
}

std::string Evaluator::result_path(TaskIndex task) {
  const workflow::Step& step = tasks_.step_of(task);
  if (step.result) {
    const NamingOutputs naming(trace_);
    TaskScope scope(*this, task);
    return expand_home(expr::render(*step.result, scope), step.result->span);
  }
  const std::string suffix = step.loops.empty() ? "" : "-" + to_hex(digest_of(tasks_[task].id));
  return fmt::format("{}/{}{}", project_.layout().results(), step.name, suffix);
}

std::string Evaluator::pattern_of(StepIndex step, const expr::Template& text) {
  const Trace before = std::exchange(trace_, {.is_probe = true});
  std::string outline = text.literals.front();
  for (std::size_t i = 0; i < text.holes.size(); ++i) {
    std::optional<std::string> value;
    try {
      TaskScope scope(*this, step);
      value = expr::scalar_text(expr::evaluate(text.holes[i], scope));
    } catch (const Error&) {
    } catch (const expr::Pending&) {
    }
    outline += value.value_or("*") + text.literals[i + 1];
  }
  trace_ = before;
  return outline;
}

Value Evaluator::cluster() {
  if (!cluster_.is(Value::Kind::missing)) return cluster_;
  if (trace_.waiter != nobody) {
    cluster_waiters_.push_back(trace_.waiter);
    ++tasks_[trace_.waiter].pending;
  }
  throw expr::Pending{};
}

void Evaluator::set_cluster(Value cluster) {
  cluster_ = std::move(cluster);
  tasks_.wake(std::exchange(cluster_waiters_, {}));
}

}  // namespace stint::graph
