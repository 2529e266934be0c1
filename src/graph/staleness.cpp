#include "staleness.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scope.hpp"
#include "stint/base/text.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using Kind = Input::Kind;

std::string describe_change(const Input& input) {
  const std::string name = printable(input.name);
  switch (input.kind) {
    case Kind::program: return fmt::format("its program `{}` changed", name);
    case Kind::named: return fmt::format("the file `{}`, which its script names, changed", name);
    case Kind::link_target: return fmt::format("the file `{}`, which its output links to, changed", name);
    case Kind::consumed: return fmt::format("its input `{}`, which it had removed, is back", name);
    case Kind::made_within: return fmt::format("an output within its input `{}` was made anew", name);
    case Kind::variable:
    case Kind::optional_variable:
      return fmt::format("the variable `{}`, which its script reads, changed", name);
    case Kind::environment: return fmt::format("the packages in its environment `{}` changed", name);
    case Kind::declared:
    case Kind::made: break;
  }
  return fmt::format("its input `{}` changed", name);
}

}  // namespace

std::string Staleness::name_changed_upstream(TaskIndex task) const {
  if (const TaskIndex rerun = engine_.trace.rerun_upstream; rerun != nobody)
    return fmt::format("`{}` has run since", engine_.tasks[rerun].id);
  std::vector<std::string> steps;
  for (const workflow::Dependency& dependency : engine_.step_of(task).dependencies) {
    std::string name = fmt::format(
        "`{}`", engine_.workflow.steps[engine_.workflow.references[dependency.reference].target].name);
    if (dependency.causes_rerun && std::find(steps.begin(), steps.end(), name) == steps.end())
      steps.push_back(std::move(name));
  }
  if (steps.empty()) return "it no longer names the steps that it did";
  return fmt::format("a task of {} has run since, or was added or removed", join(steps, " or "));
}

bool Staleness::is_as_made(TaskIndex task, const Input& input) {
  UsedPath path{input.name, UsedPath::Role::argument};
  if (!engine_.inputs.find_maker(task, path, true)) return true;
  if (!path.maker) {
    // Its maker has left the workflow, so the file speaks for itself.
    return input.content == 0 || engine_.tasks[task].pending > 0 ||
           input.content == engine_.sources.content(input.name, StampAs::input);
  }
  const Task& maker = engine_.tasks[path.maker.task];
  return !maker.settled || maker.version == input.marks ||
         (input.content != 0 &&
          input.content ==
              engine_.made_files.usable(input.name.substr(0, path.maker.key_length), input.name).content);
}

void Staleness::compare_source(TaskIndex task, const Input& input, Verdict& verdict) {
  const workflow::Step& step = engine_.step_of(task);
  const StampAs role = stamp_role(input.kind);
  const bool is_declared = input.kind == Kind::declared;
  if (input.kind == Kind::link_target && engine_.outputs.owner_of(input.name)) return;
  UsedPath path{input.name, is_declared ? UsedPath::Role::declared : UsedPath::Role::argument,
                step.name_span};
  if (!engine_.inputs.find_maker(task, path, false) || engine_.tasks[task].pending > 0) return;
  if (engine_.sources.is_unchanged(input.name, role, input.marks)) return;

  const bool is_gone = engine_.sources.look(input.name, role).marks == 0;
  const auto working = is_declared ? std::nullopt : engine_.history.working_file(step.name, input.name);
  if (working &&
      (is_gone || working->marks == 0 || engine_.sources.is_unchanged(input.name, role, working->marks)))
    return;
  if (is_gone && !is_declared && engine_.history.working_file({}, input.name)) return;
  if (is_declared || !is_gone) {
    verdict.reason =
        describe_change(input) + (input.marks == unsettled_marks && !working ? " while it ran" : "");
    return;
  }
  // Running would most likely fail, after moving the results away.
  verdict.stop.emplace(
      step.name_span, fmt::format("the file `{}`, which the task used, is gone", printable(input.name)),
      fmt::format("bring it back; or {} keeps the result, and {} runs the task without it",
                  engine_.command_for("--accept", task), engine_.command_for("--force", task)));
}

void Staleness::compare_input(TaskIndex task, const Input& input, Verdict& verdict) {
  if (is_source(input.kind)) return compare_source(task, input, verdict);
  bool is_same = true;
  if (input.kind == Kind::made) {
    is_same = is_as_made(task, input);
  } else if (input.kind == Kind::made_within) {
    is_same = engine_.inputs.versions_within(task, input.name) == input.marks;
  } else if (input.kind == Kind::environment) {
    // This host may not see it.
    const Digest packages = engine_.surroundings.digest_of_packages(input.name);
    is_same = packages == 0 || packages == input.marks;
  } else {
    // One that is not set says nothing new if the script cannot run without it, or if cron is calling.
    const Digest value = engine_.surroundings.digest_of_variable(input.name);
    is_same = value == input.marks ||
              (value == 0 && (input.kind == Kind::variable || engine_.options.is_continued));
  }
  if (!is_same) verdict.reason = describe_change(input);
}

void Staleness::compare_work(TaskIndex task, const Outline& now, const Fingerprint& before,
                             Verdict& verdict) {
  const Fingerprint& after = now.fingerprint;
  if (before.upstream != after.upstream) {
    verdict.reason = name_changed_upstream(task);
  } else if (before.script != after.script || (before.used && before.syntax != after.syntax)) {
    verdict.reason = "its script, or a value in it, changed";
  } else if (!before.used) {
    engine_.inputs.await_paths(task, now);
    if (!has_inputs_of_schema_1(engine_, task, now, before.declared)) verdict.reason = "an input changed";
  } else if (before.declared != after.declared) {
    verdict.reason = "its list of inputs changed";
  } else {
    for (const Input& input : *before.used) {
      const bool is_certain =
          input.kind == Kind::declared || input.kind == Kind::made || input.kind == Kind::made_within;
      if (!verdict.reason.empty() && (verdict.is_certain || !is_certain)) continue;
      std::string earlier = std::exchange(verdict.reason, {});
      compare_input(task, input, verdict);
      if (!verdict.reason.empty()) verdict.is_certain = is_certain;
      if (verdict.reason.empty()) verdict.reason = std::move(earlier);
    }
    engine_.inputs.stop_if_waiting();
  }
}

Digest Staleness::compare_outputs(TaskIndex task, const Outline& now, const Completion& before,
                                  Verdict& verdict) {
  const std::string& id = engine_.tasks[task].id;
  std::vector<std::optional<Stamp>> stamps;
  Digest marks = 0;
  for (const DeclaredPath& output : now.outputs) {
    const std::string key = engine_.key_of(output.path);
    const auto& stamp = stamps.emplace_back(engine_.made_files.take_marks(key));
    const bool is_there =
        stamp && (stamp->kind != Stamp::Kind::link || engine_.files.stamp(engine_.absolute(key)));
    if (!is_there && !output.is_temp) {
      verdict.reason = fmt::format("its output `{}` is missing", printable(output.path));
      return 0;
    }
    marks += stamp ? stamp->marks() : 0;
  }
  if (marks == before.output_marks) return marks;

  bool is_settled = true;
  for (std::size_t i = 0; i < stamps.size() && verdict.reason.empty(); ++i) {
    if (!stamps[i]) continue;
    const std::string key = engine_.key_of(now.outputs[i].path);
    const Condition found = engine_.made_files.check(key, std::move(stamps[i]));
    is_settled &= found.kind == Condition::Kind::intact && found.marks != 0;
    if (!found.record && !before.fingerprint.used) {
      engine_.made_files.accept(key, id);  // Schema 1 kept no record of an accepted file.
    } else if (!found.record || found.record->task != id) {
      verdict.reason = fmt::format("another task has written over its output `{}`", printable(key));
    } else if (found.kind == Condition::Kind::incomplete) {
      verdict.reason = fmt::format("its output `{}` is missing", printable(found.culprit));
    } else if (found.kind == Condition::Kind::changed ||
               (found.kind == Condition::Kind::unknown && !now.outputs[i].is_temp)) {
      verdict.stop.emplace(
          now.outputs[i].span,
          fmt::format("the output `{}` has been changed since the task made it", printable(found.culprit)),
          fmt::format("{} keeps it as it is, and {} sets it aside and makes it again",
                      engine_.command_for("--accept", task), engine_.command_for("--force", task)));
    }
  }
  return is_settled ? marks : 0;
}

Fingerprint Staleness::as_it_stands(TaskIndex task, const Outline& now) {
  Fingerprint fingerprint = now.fingerprint;
  std::vector<Input>& used =
      fingerprint.used.emplace(engine_.inputs.inputs_now(task, now, engine_.inputs.await_paths(task, now)));
  std::erase_if(used, [&](const Input& input) {
    return is_source(input.kind) && input.kind != Kind::declared &&
           (input.marks == 0 || engine_.history.working_file(engine_.step_of(task).name, input.name));
  });
  for (const Input& input : used) {
    if (!is_source(input.kind)) continue;
    try {
      engine_.sources.content(input.name, stamp_role(input.kind));
    } catch (const SystemError& error) {
      if (error.code() != EACCES) throw;
    }
  }
  return fingerprint;
}

Fingerprint Staleness::fill_in(TaskIndex task, const Outline& now) {
  Fingerprint fingerprint = as_it_stands(task, now);
  // A file that is newer than the attempt may be one that it wrote.
  std::erase_if(*fingerprint.used, [&](const Input& input) {
    if (input.kind != Kind::named) return false;
    const auto ran = engine_.history.last_success(engine_.tasks[task].id);
    const auto stamp = engine_.files.stamp(engine_.absolute(input.name));
    constexpr double tick_of_file_times = 0.02;
    return ran && stamp && static_cast<double>(stamp->modified_ns) / 1e9 > ran->begin - tick_of_file_times;
  });
  return fingerprint;
}

std::string Staleness::why_stale(TaskIndex task, const Outline& now, Completion completion) {
  if (!completion.spoiled.empty()) return std::move(completion.spoiled);
  Verdict verdict;
  compare_work(task, now, completion.fingerprint, verdict);
  const Digest marks = verdict.reason.empty() ? compare_outputs(task, now, completion, verdict) : 0;
  if (!verdict.reason.empty()) return std::move(verdict.reason);
  if (verdict.stop) {
    engine_.trace.begin_expression();
    throw ExprError(*verdict.stop);
  }
  if (completion.fingerprint.used && marks == completion.output_marks) return {};
  if (!completion.fingerprint.used) completion.fingerprint = fill_in(task, now);
  completion.output_marks = marks;
  engine_.history.restate(engine_.tasks[task].id, completion);
  return {};
}

bool Staleness::is_same_work(TaskIndex task, const Outline& now, const Fingerprint& attempt) {
  Verdict verdict;
  compare_work(task, now, attempt, verdict);
  return verdict.reason.empty() && !verdict.stop;
}

std::string Staleness::why_start_afresh(TaskIndex task, const Outline& now, const Fingerprint& attempt) {
  Verdict verdict;
  compare_work(task, now, attempt, verdict);
  const bool has_checkpoints = std::any_of(
      now.outputs.begin(), now.outputs.end(),
      [&](const DeclaredPath& output) { return engine_.files.exists(engine_.absolute(output.path)); });
  if (verdict.reason.empty() || verdict.is_certain || !has_checkpoints) return std::move(verdict.reason);
  engine_.trace.begin_expression();
  throw ExprError(engine_.step_of(task).name_span,
                  "its checkpoints may no longer hold, since " + verdict.reason,
                  fmt::format("{} goes on from them, and {} starts afresh",
                              engine_.command_for("--accept", task), engine_.command_for("--force", task)));
}

bool Staleness::accept_edit(TaskIndex task, const Outline& now, const Fingerprint& attempt) {
  if (is_same_work(task, now, attempt)) return false;
  engine_.history.restate_unfinished_work(engine_.tasks[task].id, as_it_stands(task, now));
  return true;
}

}  // namespace stint::graph
