#include "output_claims.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "errors.hpp"
#include "evaluator.hpp"
#include "output_index.hpp"
#include "project_paths.hpp"
#include "step_order.hpp"
#include "stint/base/text.hpp"
#include "temp_files.hpp"

namespace stint::graph {
namespace {

[[noreturn]] void refuse_kept_in_temp(const DeclaredPath& output, std::string_view kept,
                                      std::string_view temp) {
  throw Clash(output.span,
              fmt::format("{} is to be kept, but it lies inside the temp output `{}`", kept, printable(temp)),
              "have the script move it out of that folder, or make both `temp` or neither");
}

}  // namespace

OutputClaims::OutputClaims(const ProjectPaths& project, Tasks& tasks, Trace& trace, StepOrder& order,
                           OutputIndex& output_index, TempFiles& temps, Evaluator& evaluator)
    : project_(project),
      tasks_(tasks),
      trace_(trace),
      order_(order),
      output_index_(output_index),
      temps_(temps),
      evaluator_(evaluator) {}

void OutputClaims::refuse_special_folders(TaskIndex task, const DeclaredPath& output,
                                          const std::string& key) const {
  const bool holds_workflow = key == "." || (key.starts_with('/') && is_within(project_.root(), key));
  const bool holds_state = is_within(project_.state_key(), key) || is_within(key, project_.state_key());
  if (!holds_workflow && !holds_state) return;
  throw Clash(
      output.span,
      fmt::format("the output `{}` of `{}` {}", printable(output.path), tasks_[task].id,
                  holds_workflow ? "is, or holds, the workflow's folder" : "overlaps stint's state folder"),
      "outputs are moved away before a task runs again, so give it a folder or a file of its own");
}

void OutputClaims::refuse_overlap(TaskIndex task, TaskIndex other, const DeclaredPath& output,
                                  std::string_view how) const {
  throw Clash(output.span,
              fmt::format("the output `{}` of `{}` {} an output of `{}`", printable(output.path),
                          tasks_[task].id, how, tasks_[other].id),
              tasks_[task].step == tasks_[other].step
                  ? "put each loop variable in the path, as in `out/{{ x }}.txt`"
              : how == "is also"
                  ? "give each task paths of its own"
                  : "give each task paths of its own, or have the inner one's step wait for the folder's");
}

void OutputClaims::check_nesting(TaskIndex task, const DeclaredPath& output, const std::string& key) {
  const StepIndex step = tasks_[task].step;
  const auto may_nest = [&](TaskIndex outer, TaskIndex inner) {
    const StepIndex around = tasks_[outer].step;
    return outer == inner || (around != tasks_[inner].step && order_.is_before(around, tasks_[inner].step));
  };
  for (const OutputIndex::StepBelow& below : output_index_.steps_below(key)) {
    if (!may_nest(task, below.task)) refuse_overlap(task, below.task, output, "holds");
    if (output.is_temp && below.has_kept_output && below.step != step)
      refuse_kept_in_temp(output, fmt::format("an output of `{}`", tasks_[below.task].id), output.path);
  }
  const OutputOwner above = output_index_.owner_of(parent_of(key));
  if (!above) return;
  if (!may_nest(above.task, task)) refuse_overlap(task, above.task, output, "lies inside");
  if (above.is_temp && !output.is_temp)
    refuse_kept_in_temp(output, fmt::format("the output `{}`", printable(output.path)),
                        key.substr(0, above.key_length));
}

void OutputClaims::refuse_earlier_reader(TaskIndex task, const DeclaredPath& output, const std::string& key) {
  const OutputIndex::Reader reader = output_index_.reader_of(key);
  if (reader.task == nobody || reader.task == task) return;
  const StepIndex step = tasks_[task].step;
  const StepIndex readers = tasks_[reader.task].step;
  // A task may well name what comes after it, as in `rm -f report.html`.
  if (!reader.has_declared_it && (readers == step || order_.is_before(readers, step))) return;
  throw Clash(
      output.span,
      fmt::format("the output `{}` of `{}` is, or holds, an input of `{}`, which does not wait for it",
                  printable(output.path), tasks_[task].id, tasks_[reader.task].id),
      hint_to_wait_for(tasks_.step_of(task).name));
}

std::vector<std::string> OutputClaims::claim(TaskIndex task) {
  std::vector<std::string> keys;
  if (tasks_[task].has_claimed_outputs) return keys;
  std::vector<DeclaredPath> outputs = evaluator_.outputs_of(task);
  // A folder comes before what is in it.
  if (outputs.size() > 1)
    std::ranges::stable_sort(outputs, {}, [](const DeclaredPath& output) { return output.path.size(); });
  for (const DeclaredPath& output : outputs) {
    const std::string& key = keys.emplace_back(project_.key_of(output.path));
    refuse_special_folders(task, output, key);
    refuse_earlier_reader(task, output, key);
    check_nesting(task, output, key);
    const TaskIndex owner = output_index_.claim(key, task, tasks_[task].step, output.is_temp);
    if (owner != task) refuse_overlap(task, owner, output, "is also");
    if (output.is_temp) temps_.add(key, task);
  }
  tasks_[task].has_claimed_outputs = true;
  return keys;
}

void OutputClaims::claim_if_known(TaskIndex task) {
  if_known(trace_, [&] {
    claim(task);
    return true;
  });
}

void OutputClaims::refuse_inputs_among_outputs(TaskIndex task, const std::vector<DeclaredPath>& inputs) {
  for (const DeclaredPath& input : inputs) {
    if (output_index_.owner_of(project_.key_of(input.path)).task != task) continue;
    throw Clash(input.span,
                fmt::format("the input `{}` of `{}` is, or lies inside, one of its outputs",
                            printable(input.path), tasks_[task].id),
                "outputs are moved away before a task runs, so write to another path");
  }
}

}  // namespace stint::graph
