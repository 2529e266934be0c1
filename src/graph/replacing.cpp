// What becomes of the files at a task's output paths. stint destroys only what it made, if that is unchanged.
#include <fmt/core.h>

#include <algorithm>

#include "scope.hpp"
#include "stint/base/text.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using Kind = Condition::Kind;
using Origin = MadeFile::Origin;

/// An earlier controller's job may be writing there, under the name that its step had then.
void await_other_writers(Engine& engine, TaskIndex task, const std::string& key) {
  const std::string* writer = engine.outputs.locker_of(key);
  if (writer == nullptr || engine.trace.waiter == nobody) return;
  engine.reasons[task] =
      fmt::format("a job of `{}` may still be writing `{}`, and it waits for that", *writer, printable(key));
  engine.outputs.wait_for_unlock(*writer, task);
  ++engine.tasks[task].pending;
  engine.tasks.mark_changed(task);
  throw expr::Pending{};
}

/// Whether it lies in a folder that a task made, and that no task has claimed since.
bool lies_in_leftover(Engine& engine, const std::string& key) {
  return !engine.outputs.owner_of(parent_of(key)) && made_around(engine, parent_of(key));
}

[[noreturn]] void refuse_foreign(Engine& engine, TaskIndex task, const DeclaredPath& output,
                                 const Condition& found) {
  engine.trace.begin_expression();
  const std::string force = engine.command_for("--force", task);
  const bool is_users = found.record && found.record->origin == Origin::user;
  throw ExprError(output.span,
                  fmt::format("the output `{}` exists, and stint did not make it{}", printable(output.path),
                              is_users ? ": it was accepted, or another copy of this project made it" : ""),
                  engine.tasks[task].is_remake
                      ? fmt::format("a later task needs its deleted temp output, and remaking that writes "
                                    "all its outputs; {} sets this one aside",
                                    force)
                      : fmt::format("{} sets it aside, and {} counts the task done as it is", force,
                                    engine.command_for("--accept", task)));
}

}  // namespace

Replacement plan_replacement(Engine& engine, TaskIndex task, const std::vector<DeclaredPath>& outputs) {
  Replacement plan;
  for (const DeclaredPath& output : outputs) {
    protocol::OutputSpec& spec =
        plan.outputs.emplace_back(protocol::OutputSpec{.path = output.path, .is_temp = output.is_temp});
    if (engine.options.ignore_existing_outputs) continue;
    const std::string key = engine.key_of(output.path);
    await_other_writers(engine, task, key);
    // The job looks again, so a cached "not found" does no harm here.
    const Condition found = engine.made_files.check(key);
    const bool is_stints =
        found.record && !found.record->is_deleted() && found.record->origin != Origin::user;
    spec.replace = is_stints || engine.is_forced(task) ||
                   (!found.record && found.kind != Kind::absent && lies_in_leftover(engine, key));
    if (is_stints && found.record->origin == Origin::unfinished) {
      spec.old_marks = engine.history.marks_of_aside(aside_path(key, Aside::old));
      spec.failed_marks = engine.history.marks_of_aside(aside_path(key, Aside::failed));
    }
    if (found.kind == Kind::absent) continue;
    if (!spec.replace) refuse_foreign(engine, task, output, found);
    spec.is_unfinished = is_stints && found.record->origin == Origin::unfinished;
    if (found.is_disposable) {
      spec.marks = found.marks;
      spec.content = found.content;
    } else if (plan.remark.empty() && !(spec.is_unfinished && engine.step_of(task).resume > 0)) {
      plan.remark = fmt::format(
          "; this sets aside `{}`, which {}", printable(found.culprit),
          found.kind == Kind::changed && !spec.is_unfinished ? "has been changed since stint made it"
          : found.kind == Kind::intact || spec.is_unfinished ? "may hold work that is not stint's"
                                                             : "stint did not make");
    }
  }
  return plan;
}

void set_unfinished_aside(Engine& engine, TaskIndex task) {
  if (engine.step_of(task).resume > 0) return;
  const auto outputs = if_known(engine, [&] { return outputs_of(engine, task); });
  for (const DeclaredPath& output : outputs.value_or(std::vector<DeclaredPath>())) {
    try {
      const std::string key = engine.key_of(output.path);
      const Condition found = engine.made_files.check(key);
      if (found.kind < Kind::intact || found.record->origin != Origin::unfinished) continue;
      const Aside why = found.is_disposable ? Aside::failed : Aside::kept;
      const std::string moved = engine.key_of(engine.files.set_aside(engine.absolute(key), why));
      if (why == Aside::kept) engine.notices.push_back(describe_aside(key, moved, why));
      if (const auto stamp = why == Aside::kept ? std::nullopt : engine.made_files.take_marks(moved))
        engine.history.put_aside(moved, stamp->marks());
    } catch (const SystemError& error) {
      engine.notices.emplace_back(error.what());
    }
  }
}

void require_outputs(Engine& engine, const std::vector<DeclaredPath>& outputs) {
  engine.trace.begin_expression();
  for (const DeclaredPath& output : outputs) {
    if (output.is_temp || engine.files.stamp(engine.absolute(output.path))) continue;
    throw ExprError(
        output.span,
        fmt::format("`--accept` needs the output `{}`, which does not exist", printable(output.path)),
        "a run without `--accept` makes it");
  }
}

bool are_as_recorded(Engine& engine, const std::vector<DeclaredPath>& outputs) {
  return std::all_of(outputs.begin(), outputs.end(), [&](const DeclaredPath& output) {
    const Condition found = engine.made_files.check(engine.key_of(output.path));
    return found.kind == Kind::absent || found.kind == Kind::intact || !found.record;
  });
}

Acceptance accept(Engine& engine, TaskIndex task) {
  const std::string& id = engine.tasks[task].id;
  const Outline outline = outline_of(engine, task);
  require_outputs(engine, outline.outputs);
  Acceptance accepted{engine.staleness.as_it_stands(task, outline)};
  accepted.result =
      engine.step_of(task).result
          ? engine.files.read(engine.absolute(result_path(engine, task)), protocol::largest_result)
          : engine.history.result(id);
  const auto before = engine.history.completion(id);
  if (before && before->spoiled.empty() && are_as_recorded(engine, outline.outputs))
    accepted.version = before->version;
  for (const DeclaredPath& output : outline.outputs) {
    const std::string key = engine.key_of(output.path);
    const Kind found = engine.made_files.check(key).kind;
    if (found == Kind::intact) {
      // It is still stint's own, though perhaps of a step with another name.
      MadeFile record = *engine.history.made(key);
      record.task = id;
      if (record.origin == Origin::unfinished) record.origin = Origin::doubtful;
      engine.history.put_file(key, record);
    } else if (found != Kind::absent) {
      engine.made_files.accept(key, id);
    }
  }
  return accepted;
}

}  // namespace stint::graph
