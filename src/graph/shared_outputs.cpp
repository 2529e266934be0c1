#include "shared_outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "evaluator.hpp"
#include "output_checker.hpp"
#include "problems.hpp"
#include "project_paths.hpp"
#include "run_reasons.hpp"
#include "selection.hpp"
#include "staleness.hpp"
#include "stint/base/text.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

using Owner = Siblings::Owner;

bool has_same_outline(const Fingerprint& a, const Fingerprint& b) {
  return a.script == b.script && a.declared == b.declared && a.upstream == b.upstream;
}

bool is_kept(const std::optional<MadeFile>& record) { return record && !record->is_deleted(); }

}  // namespace

std::string describe_run(const std::string& name) {
  return name.empty() ? "the run without a name" : fmt::format("the run `{}`", name);
}

SharedOutputs::SharedOutputs(const Options& options, Files& files, History& history,
                             const ProjectPaths& project, Tasks& tasks, Trace& trace, Selection& selection,
                             Problems& problems, RunReasons& reasons, OutputChecker& output_checker,
                             Evaluator& evaluator, Staleness& staleness)
    : siblings_(options.siblings.get()),
      files_(files),
      history_(history),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      selection_(selection),
      problems_(problems),
      reasons_(reasons),
      output_checker_(output_checker),
      evaluator_(evaluator),
      staleness_(staleness) {}

void SharedOutputs::wait(TaskIndex task, const std::string& key, const Owner& owner) {
  if (awaited_runs_.insert(owner.name).second) {
    problems_.notify(fmt::format("`{}` waits for {}, which may be making `{}`", tasks_[task].id,
                                 describe_run(owner.name), printable(key)));
  }
  reasons_.set(task, {RunReason::Kind::output_of_sibling, {owner.name, key}});
  waiting_.push_back(task);
  ++tasks_[task].pending;
  tasks_[task].blocker = nobody;
  tasks_.mark_changed(task);
  throw expr::Pending{};
}

void SharedOutputs::wake_if_due() {
  if (has_waiting() && siblings_->is_time_to_look(waiting_.size())) tasks_.wake(std::exchange(waiting_, {}));
}

void SharedOutputs::refuse(TaskIndex task, const DeclaredPath& output, const Owner& owner) {
  siblings_->release(project_.key_of(output.path));
  trace_.begin_expression();
  throw expr::ExprError(
      output.span,
      fmt::format("the output `{}` belongs to {}, which has not made it from this script and these inputs",
                  printable(output.path), describe_run(owner.name)),
      fmt::format(
          "put what tells the runs apart in the path, as in `out/{{{{ params.dataset }}}}/`; or if that "
          "run is only behind, run it first; or {} takes the output over",
          selection_.command_for("--force", task)));
}

std::optional<Completion> SharedOutputs::success_of(const Owner& owner, TaskIndex task,
                                                    const std::string& key) {
  const auto made = owner.past->made(key);
  if (!made || made->task != tasks_[task].id) return std::nullopt;
  auto success = owner.past->completion(made->task);
  return success && success->invalidated == Invalidation::none ? success : std::nullopt;
}

bool SharedOutputs::agrees(TaskIndex task, const Outline& outline, History& past, const Fingerprint& theirs) {
  if (!has_same_outline(outline.fingerprint, theirs)) return false;
  for (const Input& input : theirs.used.value_or(std::vector<Input>())) {
    const auto content = is_source(input.kind) ? past.content_of(input.marks) : std::nullopt;
    if (content && !history_.content_of(input.marks)) history_.put_content({input.marks, *content});
  }
  return staleness_.is_same_work(task, outline, theirs);
}

void SharedOutputs::copy_success(TaskIndex task, const Outline& outline, History& past,
                                 const Completion& success) {
  const std::string& id = tasks_[task].id;
  const auto own = history_.completion(id);
  // With the same version, the tasks that use it can agree in turn.
  history_.complete(id, success, past.result(id));
  // This run's records of the same files also know what its own tasks have added to them.
  if (own && own->version == success.version && own->output_marks == success.output_marks &&
      own->invalidated == Invalidation::none && !tasks_[task].is_remake)
    return;
  for (const DeclaredPath& output : outline.outputs) {
    const std::string key = project_.key_of(output.path);
    if (auto made = past.made(key)) {
      made->attempt = 0;  // Each run numbers its own.
      history_.put_file(key, *made);
    }
    output_checker_.forget(key);
  }
}

bool SharedOutputs::may_take(TaskIndex task, const std::string& key, const Owner& owner) {
  const auto made = owner.past->made(key);
  if (selection_.is_forced(task) || !is_kept(made) || !files_.stamp(project_.absolute(key))) return true;
  // With the parameters that it shared the output under, what outdates it here outdates it for all.
  const auto own = history_.completion(tasks_[task].id);
  const auto theirs = owner.past->completion(made->task);
  return own && made->origin != MadeFile::Origin::unfinished &&
         (!theirs || theirs->version == own->version) && siblings_->has_shared(key);
}

SharedOutputs::Takeovers SharedOutputs::follow_owners(TaskIndex task, const Outline& outline) {
  Takeovers owners;
  if (siblings_ == nullptr || outline.outputs.empty() || !siblings_->exist()) return owners;
  for (const DeclaredPath& output : outline.outputs) {
    const std::string key = project_.key_of(output.path);
    auto owner = siblings_->owner_of(key, tasks_[task].id);
    if (!owner) {
      if (output.is_temp && is_kept(history_.made(key))) siblings_->share(key);
      continue;
    }
    files_.refresh();                           // The owner may just have made it.
    if (output.is_temp) siblings_->share(key);  // Early, since its owner deletes it once no run needs it.
    if (owner->in_flight && !has_same_outline(outline.fingerprint, *owner->in_flight))
      refuse(task, output, *owner);
    if (owner->is_at_work) wait(task, key, *owner);
    const auto success = selection_.is_forced(task) ? std::nullopt : success_of(*owner, task, key);
    if (success && agrees(task, outline, *owner->past, success->fingerprint)) {
      copy_success(task, outline, *owner->past, *success);
      made_by_[task] = owner->name;
      siblings_->share(key);
    } else if (!may_take(task, key, *owner)) {
      refuse(task, output, *owner);
    }
    owners.emplace_back(key, std::move(*owner));
  }
  return owners;
}

std::optional<Digest> SharedOutputs::remade_elsewhere(TaskIndex task, const Outline& outline,
                                                      const Takeovers& owners) {
  const auto is_there = [&](const DeclaredPath& output) {
    return output_checker_.check(project_.key_of(output.path)).kind == Condition::Kind::intact;
  };
  if (owners.empty() || !std::ranges::all_of(outline.outputs, is_there)) return std::nullopt;
  const auto own = history_.completion(tasks_[task].id);
  return own ? std::optional(own->version) : std::nullopt;
}

void SharedOutputs::take_over(TaskIndex task, const Takeovers& owners) {
  for (const auto& [key, owner] : owners) {
    if (!siblings_->take_over(key, owner)) wait(task, key, owner);
  }
}

std::optional<RunReason> SharedOutputs::why_it_may_not_run(TaskIndex task) {
  if (siblings_ == nullptr || !siblings_->exist()) return std::nullopt;
  const auto outputs = if_known(trace_, [&] { return evaluator_.outputs_of(task); });
  for (const DeclaredPath& output : outputs.value_or(std::vector<DeclaredPath>())) {
    const std::string key = project_.key_of(output.path);
    if (const auto owner = siblings_->owner_of(key, tasks_[task].id))
      return RunReason{RunReason::Kind::output_may_be_shared, {owner->name, key}};
  }
  return std::nullopt;
}

std::string SharedOutputs::remark_on(TaskIndex task) const {
  const auto run = made_by_.find(task);
  return run == made_by_.end() || tasks_[task].has_run ? "" : "made by " + describe_run(run->second);
}

bool SharedOutputs::claim(TaskIndex task) {
  if (siblings_ == nullptr) return true;
  // In one order, so that two runs never get a part each.
  std::map<std::string, bool> are_temp;
  for (const DeclaredPath& output : evaluator_.outputs_of(task))
    are_temp[project_.key_of(output.path)] = output.is_temp;
  if (are_temp.empty() || !siblings_->exist()) return true;
  for (const auto& [key, is_temp] : are_temp) {
    if (!siblings_->claim(key)) return false;
    if (is_temp) siblings_->share(key);
  }
  return true;
}

}  // namespace stint::graph
