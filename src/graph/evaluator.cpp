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

std::vector<DeclaredPath> Evaluator::declared(TaskIndex task, const workflow::Paths& key) {
  std::vector<DeclaredPath> paths;
  TaskScope scope(*this, task);
  for (const workflow::Paths::Entry& entry : key.entries) {
    for (const expr::Template& text : entry.templates) {
      trace_.begin_expression();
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

std::vector<DeclaredPath> Evaluator::inputs_of(TaskIndex task) {
  return declared(task, tasks_.step_of(task).inputs);
}

std::vector<DeclaredPath> Evaluator::outputs_of(TaskIndex task) {
  const workflow::Step& step = tasks_.step_of(task);
  const NamingOutputs naming(trace_);
  std::vector<DeclaredPath> paths = declared(task, step.outputs);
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
