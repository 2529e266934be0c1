#include "replacer.hpp"

#include <fmt/core.h>

#include "evaluator.hpp"
#include "makers.hpp"
#include "output_index.hpp"
#include "problems.hpp"
#include "project_paths.hpp"
#include "run_reasons.hpp"
#include "selection.hpp"
#include "stint/base/text.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using Kind = Condition::Kind;
using Origin = MadeFile::Origin;

}  // namespace

Replacer::Replacer(const Options& options, Files& files, History& history, const ProjectPaths& project,
                   Tasks& tasks, Trace& trace, Selection& selection, Problems& problems, RunReasons& reasons,
                   OutputIndex& output_index, OutputChecker& output_checker, Makers& makers,
                   Evaluator& evaluator)
    : options_(options),
      files_(files),
      history_(history),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      selection_(selection),
      problems_(problems),
      reasons_(reasons),
      output_index_(output_index),
      output_checker_(output_checker),
      makers_(makers),
      evaluator_(evaluator) {}

void Replacer::await_other_writers(TaskIndex task, const std::string& key) {
  const std::string* writer = output_index_.locker_of(key);
  if (writer == nullptr || trace_.waiter == nobody) return;
  reasons_.set(task, {RunReason::Kind::output_in_use, {*writer, key}});
  output_index_.wait_for_unlock(*writer, task);
  ++tasks_[task].pending;
  tasks_.mark_changed(task);
  throw expr::Pending{};
}

bool Replacer::lies_in_leftover(const std::string& key) {
  return !output_index_.owner_of(parent_of(key)) && makers_.made_around(parent_of(key));
}

void Replacer::refuse_foreign(TaskIndex task, const DeclaredPath& output, const Condition& found) {
  trace_.begin_expression();
  const std::string force = selection_.command_for("--force", task);
  const bool is_users = found.record && found.record->origin == Origin::user;
  throw ExprError(output.span,
                  fmt::format("the output `{}` exists, and stint did not make it{}", printable(output.path),
                              is_users ? ": it was accepted, or another copy of this project made it" : ""),
                  tasks_[task].is_remake
                      ? fmt::format("a later task needs its deleted temp output, and remaking that writes "
                                    "all its outputs; {} sets this one aside",
                                    force)
                      : fmt::format("{} sets it aside, and {} counts the task done as it is", force,
                                    selection_.command_for("--accept", task)));
}

Replacement Replacer::plan(TaskIndex task, const std::vector<DeclaredPath>& outputs) {
  Replacement plan;
  for (const DeclaredPath& output : outputs) {
    protocol::OutputSpec& spec =
        plan.outputs.emplace_back(protocol::OutputSpec{.path = output.path, .is_temp = output.is_temp});
    if (options_.ignore_existing_outputs) continue;
    const std::string key = project_.key_of(output.path);
    await_other_writers(task, key);
    // The job looks again, so a cached "not found" does no harm here.
    const Condition found = output_checker_.check(key);
    const bool is_stints =
        found.record && !found.record->is_deleted() && found.record->origin != Origin::user;
    spec.replace = is_stints || selection_.is_forced(task) ||
                   (!found.record && found.kind != Kind::absent && lies_in_leftover(key));
    if (is_stints && found.record->origin == Origin::unfinished) {
      spec.old_marks = history_.marks_of_aside(aside_path(key, Aside::old));
      spec.failed_marks = history_.marks_of_aside(aside_path(key, Aside::failed));
    }
    if (found.kind == Kind::absent) continue;
    if (!spec.replace) refuse_foreign(task, output, found);
    spec.is_unfinished = is_stints && found.record->origin == Origin::unfinished;
    if (found.is_disposable) {
      spec.marks = found.marks;
      spec.content = found.content;
    } else if (!plan.sets_aside && !(spec.is_unfinished && tasks_.step_of(task).resume > 0)) {
      plan.sets_aside = {found.kind == Kind::changed && !spec.is_unfinished ? SetAside::Kind::changed
                         : found.kind == Kind::intact || spec.is_unfinished ? SetAside::Kind::doubtful
                                                                            : SetAside::Kind::foreign,
                         found.culprit};
    }
  }
  return plan;
}

void Replacer::set_unfinished_aside(TaskIndex task) {
  if (tasks_.step_of(task).resume > 0) return;
  const auto outputs = if_known(trace_, [&] { return evaluator_.outputs_of(task); });
  for (const DeclaredPath& output : outputs.value_or(std::vector<DeclaredPath>())) {
    try {
      const std::string key = project_.key_of(output.path);
      const Condition found = output_checker_.check(key);
      if (found.kind < Kind::intact || found.record->origin != Origin::unfinished) continue;
      const Aside why = found.is_disposable ? Aside::failed : Aside::kept;
      const std::string moved = project_.key_of(files_.set_aside(project_.absolute(key), why));
      if (why == Aside::kept) problems_.notify(describe_aside(key, moved, why));
      if (const auto stamp = why == Aside::kept ? std::nullopt : output_checker_.take_marks(moved))
        history_.put_aside(moved, stamp->marks());
    } catch (const SystemError& error) {
      problems_.notify(error.what());
    }
  }
}

}  // namespace stint::graph
