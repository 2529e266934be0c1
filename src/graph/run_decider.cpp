#include "run_decider.hpp"

#include "acceptor.hpp"
#include "evaluator.hpp"
#include "input_checker.hpp"
#include "input_finder.hpp"
#include "output_claims.hpp"
#include "replacer.hpp"
#include "run_reasons.hpp"
#include "selection.hpp"
#include "shared_outputs.hpp"
#include "software.hpp"
#include "staleness.hpp"
#include "temp_files.hpp"

namespace stint::graph {

RunDecider::RunDecider(History& history, Tasks& tasks, Trace& trace, Selection& selection,
                       RunReasons& reasons, const PurgedFiles& purged, TempFiles& temps, Evaluator& evaluator,
                       OutputClaims& claims, InputChecker& input_checker, InputFinder& inputs,
                       Outliner& outliner, Staleness& staleness, SharedOutputs& shared, Replacer& replacer,
                       Acceptor& acceptor, Software& software)
    : history_(history),
      tasks_(tasks),
      trace_(trace),
      selection_(selection),
      reasons_(reasons),
      purged_(purged),
      temps_(temps),
      evaluator_(evaluator),
      claims_(claims),
      input_checker_(input_checker),
      inputs_(inputs),
      outliner_(outliner),
      staleness_(staleness),
      shared_(shared),
      replacer_(replacer),
      acceptor_(acceptor),
      software_(software) {}

std::optional<Digest> RunDecider::decide(TaskIndex task) {
  Task& self = tasks_[task];
  const bool may_resume = tasks_.step_of(task).resume > 0 && !selection_.is_forced(task);
  const auto unfinished = may_resume ? history_.unfinished_work(self.id) : std::nullopt;
  if (unfinished && selection_.is_accepted(task))
    self.resumes_after_edit = staleness_.accept_edit(task, outliner_.of(task), *unfinished);
  if (selection_.is_accepted(task)) {
    acceptor_.require_outputs(evaluator_.outputs_of(task));
    reasons_.set(task, {RunReason::Kind::accepted});
    return std::nullopt;
  }

  const Outline outline = outliner_.of(task);
  FileUses uses = std::move(trace_.uses);
  const SharedOutputs::Takeovers owners = shared_.follow_owners(task, outline);
  if (const auto version = self.is_remake ? shared_.remade_elsewhere(task, outline, owners)
                                          : compare_with_last_success(task, outline))
    return version;
  shared_.take_over(task, owners);
  const std::optional<Outline> rest = inputs_.without_plain_lists(outline);
  check_files(task, rest ? *rest : outline, std::move(uses));
  if (unfinished && !self.resumes_after_edit) {
    if (auto why = staleness_.why_start_afresh(task, outline, *unfinished))
      reasons_.set_aside(
          task, {.kind = SetAside::Kind::checkpoints, .since = std::make_shared<RunReason>(std::move(*why))});
  }
  software_.await(task, outline);
  return std::nullopt;
}

std::optional<Digest> RunDecider::compare_with_last_success(TaskIndex task, const Outline& outline) {
  auto completion = history_.packed_completion(tasks_[task].id);
  if (!completion) {
    reasons_.erase(task);
    return std::nullopt;
  }
  const Digest version = completion->version;
  const bool has_result = completion->has_result;
  const bool is_forced = !completion->is_from_this_run && selection_.is_forced(task);
  if (auto why = is_forced ? RunReason{RunReason::Kind::forced}
                           : staleness_.why_stale(task, outline, std::move(*completion))) {
    reasons_.set(task, std::move(*why));
    return std::nullopt;
  }
  tasks_[task].has_distinct_fields = !has_result;
  return version;
}

std::vector<TaskIndex> RunDecider::purged_makers(TaskIndex task, const std::vector<UsedPath>& paths) const {
  std::vector<TaskIndex> makers;
  for (const UsedPath& path : paths) {
    if (path.maker && purged_.has_output(path.key.substr(0, path.maker.key_length)))
      makers.push_back(path.maker.task);
    // A folder that is only named may be just where the task writes.
    if (path.role != UsedPath::Role::declared && (path.role != UsedPath::Role::prefix || path.key == "."))
      continue;
    for (const TaskIndex maker : purged_.makers_within(path.key)) {
      if (tasks_[maker].step != tasks_[task].step) makers.push_back(maker);
    }
  }
  return makers;
}

void RunDecider::check_files(TaskIndex task, const Outline& outline, FileUses uses) {
  claims_.refuse_inputs_among_outputs(task, paths_in(outline.inputs));
  const std::vector<UsedPath> paths = inputs_.await_paths(task, outline);
  for (const UsedPath& path : paths) {
    if (path.maker && temps_.can_remake(tasks_[path.maker.task].step))
      (path.maker.is_temp ? uses.temp_makers : uses.other_makers).push_back(path.maker.task);
  }
  if (purged_.are_kept()) temps_.remake_purged(purged_makers(task, paths));
  temps_.hold(task, std::move(uses));
  input_checker_.check(task, paths);
  inputs_.note_plain_lists(outline);
  if (auto aside = replacer_.plan(task, outline.outputs).sets_aside)
    reasons_.set_aside(task, std::move(*aside));
}

}  // namespace stint::graph
