#include "staleness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "input_finder.hpp"
#include "makers.hpp"
#include "output_checker.hpp"
#include "output_index.hpp"
#include "project_paths.hpp"
#include "purged_files.hpp"
#include "recent_files.hpp"
#include "schema_1_inputs.hpp"
#include "selection.hpp"
#include "source_stamps.hpp"
#include "stint/base/text.hpp"
#include "surroundings.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using Why = RunReason::Kind;

RunReason change_of(const Input& input) {
  switch (input.kind) {
    case Input::Kind::program: return {Why::program_changed, {input.name}};
    case Input::Kind::named: return {Why::named_file_changed, {input.name}};
    case Input::Kind::link_target: return {Why::link_target_changed, {input.name}};
    case Input::Kind::consumed: return {Why::removed_input_is_back, {input.name}};
    case Input::Kind::made_within: return {Why::output_within_input_changed, {input.name}};
    case Input::Kind::variable:
    case Input::Kind::optional_variable: return {Why::variable_changed, {input.name}};
    case Input::Kind::environment: return {Why::packages_changed, {input.name}};
    case Input::Kind::declared:
    case Input::Kind::list:
    case Input::Kind::made: break;
  }
  return {Why::input_changed, {input.name}};
}

}  // namespace

Staleness::Staleness(const workflow::Workflow& workflow, const Options& options, RecentFiles& files,
                     History& history, const ProjectPaths& project, Tasks& tasks, Trace& trace,
                     Selection& selection, OutputIndex& output_index, OutputChecker& output_checker,
                     Makers& makers, SourceStamps& sources, Surroundings& surroundings, InputFinder& inputs,
                     Schema1Inputs& schema_1, PurgedFiles& purged)
    : workflow_(workflow),
      options_(options),
      files_(files),
      history_(history),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      selection_(selection),
      output_index_(output_index),
      output_checker_(output_checker),
      makers_(makers),
      sources_(sources),
      surroundings_(surroundings),
      inputs_(inputs),
      schema_1_(schema_1),
      purged_(purged) {}

RunReason Staleness::change_upstream(TaskIndex task) const {
  if (trace_.rerun_upstream != nobody) return {Why::upstream_ran, {tasks_[trace_.rerun_upstream].id}};
  std::vector<std::string> steps;
  for (const workflow::Dependency& dependency : tasks_.step_of(task).dependencies) {
    const std::string& name = workflow_.steps[workflow_.references[dependency.reference].target].name;
    if (dependency.causes_rerun && std::find(steps.begin(), steps.end(), name) == steps.end())
      steps.push_back(name);
  }
  if (steps.empty()) return {Why::upstream_dropped};
  return {Why::upstream_changed, std::move(steps)};
}

bool Staleness::is_as_made(TaskIndex task, const Input& input) {
  UsedPath path{input.name, UsedPath::Role::argument};
  if (!makers_.find(task, path, true)) return true;
  if (!path.maker) {
    // Its maker has left the workflow, so only the content can tell.
    return input.content == 0 || tasks_[task].pending > 0 ||
           input.content == sources_.content(input.name, StampAs::input);
  }
  const Task& maker = tasks_[path.maker.task];
  if (!maker.settled || maker.version == input.marks) return true;
  if (input.content == 0) return false;
  const std::string output = input.name.substr(0, path.maker.key_length);
  if (input.content != output_checker_.usable(output, input.name).content) return false;
  // Equal samples are not enough where either step has `cache`.
  const bool is_exact = tasks_.step_of(task).cache || tasks_.step_of(path.maker.task).cache;
  const auto made = is_exact ? history_.made(output) : std::nullopt;
  return !made || !made->stamp || made->stamp->size() <= largest_read_whole;
}

void Staleness::compare_source(TaskIndex task, const Input& input, Verdict& verdict) {
  const workflow::Step& step = tasks_.step_of(task);
  const StampAs role = stamp_role(input.kind);
  const bool is_declared = input.kind == Input::Kind::declared;
  if (input.kind == Input::Kind::link_target && output_index_.owner_of(input.name)) return;
  UsedPath path{input.name, is_declared ? UsedPath::Role::declared : UsedPath::Role::argument,
                step.name_span};
  if (!makers_.find(task, path, false) || tasks_[task].pending > 0) return;
  if (sources_.is_unchanged(input.name, role, input.marks) &&
      (!step.cache || sources_.is_wholly_unchanged(input.name, role, input.marks)))
    return;

  const SourceStamps::Source source = sources_.look(input.name, role);
  const bool is_gone = source.marks == 0;
  // A purge may take the files and leave their folders.
  if (purged_.are_kept() && input.marks != unsettled_marks && (is_gone || source.is_empty_folder)) return;
  const auto working = is_declared ? std::nullopt : history_.working_file(step.name, input.name);
  if (working && (is_gone || working->marks == 0 || sources_.is_unchanged(input.name, role, working->marks)))
    return;
  if (is_gone && !is_declared && history_.working_file({}, input.name)) return;
  if (is_declared || !is_gone) {
    verdict.reason = change_of(input);
    verdict.reason->changed_while_running = input.marks == unsettled_marks && !working;
    return;
  }
  // Running would most likely fail, after moving the results away.
  verdict.stop.emplace(
      step.name_span, fmt::format("the file `{}`, which the task used, is gone", printable(input.name)),
      fmt::format("bring it back; or {} keeps the result, and {} runs the task without it",
                  selection_.command_for("--accept", task), selection_.command_for("--force", task)));
}

void Staleness::compare_input(TaskIndex task, const Input& input, Verdict& verdict) {
  if (is_source(input.kind)) return compare_source(task, input, verdict);
  bool is_same = true;
  if (input.kind == Input::Kind::made) {
    is_same = is_as_made(task, input);
  } else if (input.kind == Input::Kind::made_within) {
    is_same = makers_.versions_within(task, input.name) == input.marks;
  } else if (input.kind == Input::Kind::environment) {
    // This host may not see it.
    const Digest packages = surroundings_.digest_of_packages(input.name);
    is_same = packages == 0 || packages == input.marks;
  } else {
    // An unset variable is no change if the script cannot run without it, or if cron may be the caller.
    const Digest value = surroundings_.digest_of_variable(input.name);
    is_same = value == input.marks ||
              (value == 0 && (input.kind == Input::Kind::variable || options_.is_continued));
  }
  if (!is_same) verdict.reason = change_of(input);
}

void Staleness::compare_inputs(TaskIndex task, const std::vector<Input>& inputs, Verdict& verdict) {
  sources_.make_room(inputs.size());
  for (const Input& input : inputs) {
    const bool is_certain = input.kind == Input::Kind::declared || input.kind == Input::Kind::made ||
                            input.kind == Input::Kind::made_within;
    if (verdict.reason && (verdict.is_certain || !is_certain)) continue;
    if (input.kind == Input::Kind::list) {
      verdict = compare_list(task, input);  // It comes first.
      continue;
    }
    auto earlier = std::exchange(verdict.reason, std::nullopt);
    compare_input(task, input, verdict);
    if (verdict.reason) {
      verdict.is_certain = is_certain;
    } else {
      verdict.reason = std::move(earlier);
    }
  }
}

Staleness::Verdict Staleness::compare_list(TaskIndex task, const Input& list) {
  if (std::exchange(lists_generation_, files_.generation()) != files_.generation()) lists_.clear();
  const std::pair key(tasks_[task].step, list.marks);
  if (const auto known = lists_.find(key); known != lists_.end()) return known->second;
  const std::vector<Input> inputs = history_.inputs_in(list);
  Verdict verdict;
  compare_inputs(task, inputs, verdict);
  const auto is_made = [&](const Input& input) { return bool(output_index_.owner_of(input.name)); };
  if (trace_.waiter != nobody && tasks_[task].pending == 0 && !verdict.stop &&
      std::ranges::none_of(inputs, is_made))
    lists_[key] = verdict;
  return verdict;
}

void Staleness::compare_work(TaskIndex task, const Outline& now, const Fingerprint& before,
                             Verdict& verdict) {
  const Fingerprint& after = now.fingerprint;
  if (before.upstream != after.upstream) {
    verdict.reason = change_upstream(task);
  } else if (before.script != after.script || (before.used && before.syntax != after.syntax)) {
    verdict.reason = {Why::script_changed};
  } else if (!before.used) {
    inputs_.await_paths(task, now);
    if (!schema_1_.are_unchanged(task, now, before.declared)) verdict.reason = {Why::some_input_changed};
  } else if (before.declared != after.declared) {
    verdict.reason = {Why::input_list_changed};
  } else {
    compare_inputs(task, *before.used, verdict);
    makers_.stop_if_waiting();
  }
}

bool Staleness::is_maker(TaskIndex task, const std::string& key) {
  const auto made = history_.made(key);
  return made && made->task == tasks_[task].id;
}

Digest Staleness::compare_outputs(TaskIndex task, const Outline& now, const Completion& before,
                                  Verdict& verdict) {
  const std::string& id = tasks_[task].id;
  std::vector<std::optional<Stamp>> stamps;
  Digest marks = 0;
  for (const DeclaredPath& output : now.outputs) {
    const std::string key = project_.key_of(output.path);
    const auto& stamp = stamps.emplace_back(output_checker_.take_marks(key));
    const bool is_there = stamp && (stamp->kind != Stamp::Kind::link || files_.stamp(project_.absolute(key)));
    if (!is_there && !output.is_temp && purged_.may_lack_outputs(task) && is_maker(task, key)) {
      verdict.purged.push_back(key);
    } else if (!is_there && !output.is_temp) {
      verdict.reason = {Why::output_missing, {output.path}};
      return 0;
    }
    marks += stamp ? stamp->marks() : 0;
  }
  if (marks == before.output_marks) {
    // A report that came late may have changed the record since an earlier look.
    for (std::size_t i = 0; output_checker_.knows_damage() && i < now.outputs.size(); ++i)
      output_checker_.forget(project_.key_of(now.outputs[i].path));
    return marks;
  }

  bool is_settled = true;
  for (std::size_t i = 0; i < stamps.size() && !verdict.reason; ++i) {
    if (!stamps[i]) continue;
    const std::string key = project_.key_of(now.outputs[i].path);
    const Condition found = output_checker_.check(key, std::move(stamps[i]));
    is_settled &= found.kind == Condition::Kind::intact && found.marks != 0;
    if (!found.record && !before.fingerprint.used) {
      output_checker_.accept(key, id);  // Schema 1 kept no record of an accepted file.
    } else if (!found.record || found.record->task != id) {
      verdict.reason = {Why::output_overwritten, {key}};
    } else if (found.kind == Condition::Kind::incomplete && purged_.may_lack_outputs(task)) {
      verdict.purged.push_back(key);
    } else if (found.kind == Condition::Kind::incomplete) {
      verdict.reason = {Why::output_missing, {found.culprit}};
    } else if (found.kind == Condition::Kind::changed ||
               (found.kind == Condition::Kind::unknown && !now.outputs[i].is_temp)) {
      verdict.stop.emplace(
          now.outputs[i].span,
          fmt::format("the output `{}` has been changed since the task made it", printable(found.culprit)),
          fmt::format("{} keeps it as it is, and {} sets it aside and makes it again",
                      selection_.command_for("--accept", task), selection_.command_for("--force", task)));
    }
  }
  return is_settled ? marks : 0;
}

Fingerprint Staleness::as_it_stands(TaskIndex task, const Outline& now) {
  Fingerprint fingerprint = now.fingerprint;
  std::vector<Input>& used =
      fingerprint.used.emplace(inputs_.inputs_now(task, now, inputs_.await_paths(task, now)));
  std::erase_if(used, [&](const Input& input) {
    return is_source(input.kind) && input.kind != Input::Kind::declared &&
           (input.marks == 0 || history_.working_file(tasks_.step_of(task).name, input.name));
  });
  for (const Input& input : used) {
    if (!is_source(input.kind)) continue;
    try {
      sources_.content(input.name, stamp_role(input.kind));
      if (tasks_.step_of(task).cache) sources_.read_whole(input.name, stamp_role(input.kind));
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
    if (input.kind != Input::Kind::named) return false;
    const auto ran = history_.last_success(tasks_[task].id);
    const auto stamp = files_.stamp(project_.absolute(input.name));
    constexpr double tick_of_file_times = 0.02;
    return ran && stamp && static_cast<double>(stamp->modified_ns) / 1e9 > ran->begin - tick_of_file_times;
  });
  return fingerprint;
}

std::optional<RunReason> Staleness::why_stale(TaskIndex task, const Outline& now, Completion completion) {
  if (completion.invalidated != Invalidation::none) return reason_of(completion.invalidated);
  Verdict verdict;
  compare_work(task, now, completion.fingerprint, verdict);
  const Digest marks = !verdict.reason ? compare_outputs(task, now, completion, verdict) : 0;
  if (verdict.reason) return std::move(verdict.reason);
  if (verdict.stop) {
    trace_.begin_expression();
    throw ExprError(*verdict.stop);
  }
  for (const std::string& key : verdict.purged) purged_.add(task, key);
  if (completion.fingerprint.used && marks == completion.output_marks) return std::nullopt;
  if (!completion.fingerprint.used) completion.fingerprint = fill_in(task, now);
  completion.output_marks = marks;
  history_.restate(tasks_[task].id, completion);
  return std::nullopt;
}

bool Staleness::is_same_work(TaskIndex task, const Outline& now, const Fingerprint& attempt) {
  Verdict verdict;
  compare_work(task, now, attempt, verdict);
  return !verdict.reason && !verdict.stop;
}

std::optional<RunReason> Staleness::why_start_afresh(TaskIndex task, const Outline& now,
                                                     const Fingerprint& attempt) {
  Verdict verdict;
  compare_work(task, now, attempt, verdict);
  const bool has_checkpoints =
      std::any_of(now.outputs.begin(), now.outputs.end(),
                  [&](const DeclaredPath& output) { return files_.exists(project_.absolute(output.path)); });
  if (!verdict.reason || verdict.is_certain || !has_checkpoints) return std::move(verdict.reason);
  trace_.begin_expression();
  throw ExprError(
      tasks_.step_of(task).name_span,
      "its checkpoints may no longer hold, since " + describe(*verdict.reason),
      fmt::format("{} goes on from them, and {} starts afresh", selection_.command_for("--accept", task),
                  selection_.command_for("--force", task)));
}

bool Staleness::accept_edit(TaskIndex task, const Outline& now, const Fingerprint& attempt) {
  if (is_same_work(task, now, attempt)) return false;
  history_.restate_unfinished_work(tasks_[task].id, as_it_stands(task, now));
  return true;
}

}  // namespace stint::graph
