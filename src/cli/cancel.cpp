#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <thread>

#include "progress.hpp"
#include "request.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"
#include "stint/runner/session.hpp"

namespace stint::cli {
namespace {

/// How long running jobs get to say that they have stopped, before we return without that.
constexpr Duration wait_for_jobs{10};

std::size_t count_selected(store::Store& snapshot, std::vector<std::string> selectors,
                           std::initializer_list<TaskState> states) {
  if (selectors.empty()) selectors.emplace_back();
  std::size_t count = 0;
  for (const std::string& selector : selectors) {
    for (const TaskState state : states)
      store::Archive(snapshot).for_each_task(selector, state, [&](const store::TaskRecord&) { ++count; });
  }
  return count;
}

/// Whether a loop that is still to expand may bring this task. One that has a sibling of it has expanded.
bool may_appear(store::Store& snapshot, const store::StepRecord& step, const std::string& selector) {
  if (step.name != graph::step_of(selector) || step.counts.open_loops == 0) return false;
  const std::string_view parent = parent_of(selector);
  const std::vector<std::string> sibling = store::Archive(snapshot).task_ids(std::string(parent), 1);
  // In any other state it may be a loop itself, whose siblings are not listed until they expand.
  return sibling.empty() || parent_of(sibling.front()) != parent ||
         count_selected(snapshot, sibling,
                        {TaskState::waiting, TaskState::queued, TaskState::running, TaskState::done}) == 0;
}

std::vector<std::string> selectors_of(const Invocation& invocation, const Project& project,
                                      store::Store& snapshot) {
  std::vector<std::string> selectors;
  const std::vector<store::StepRecord> steps = store::Archive(snapshot).steps();
  for (const std::string& typed : invocation.arguments) {
    const std::string selector = graph::normal_selector(typed);
    const auto is_step = [&](const store::StepRecord& step) { return step.name == selector; };
    const auto may_bring_it = [&](const store::StepRecord& step) {
      return may_appear(snapshot, step, selector);
    };
    if (std::any_of(steps.begin(), steps.end(), is_step) ||
        !store::Archive(snapshot).task_ids(selector, 1).empty()) {
      selectors.push_back(selector);
    } else if (std::any_of(steps.begin(), steps.end(), may_bring_it)) {
      print_error(
          fmt::format("stint: there is no task `{}` so far; it is cancelled if this run comes to it\n",
                      printable(selector)));
      selectors.push_back(selector);
    } else {
      project.for_each_task(snapshot, typed,
                            [&](const store::TaskRecord& task) { selectors.push_back(task.id); });
    }
  }
  return selectors;
}

/// A skip lasts, so it names just the tasks that are unfinished now, and those that may yet appear.
std::vector<std::string> tasks_to_skip(store::Store& snapshot, const std::vector<std::string>& selectors) {
  std::set<std::string> tasks;
  for (const std::string& selector : selectors) {
    bool has_tasks = false;
    store::Archive(snapshot).for_each_task(selector, std::nullopt, [&](const store::TaskRecord& task) {
      has_tasks = true;
      if (task.state != TaskState::done && task.state != TaskState::skipped) tasks.insert(task.id);
    });
    if (!has_tasks) tasks.insert(selector);
  }
  return {tasks.begin(), tasks.end()};
}

std::string describe_skips(const Project& project, const std::vector<std::string>& tasks,
                           bool has_controller) {
  return fmt::format(
      "Skipped {}. {}`{} --force {}` brings {} back.\n", count_of(tasks.size(), "task"),
      has_controller ? "" : fmt::format("`{}` goes on with the rest, and ", project.command_line("run")),
      project.command_line("run"), tasks.size() == 1 ? shell_quote(tasks.front()) : "TASK",
      tasks.size() == 1 ? "it" : "one");
}

/// Waits until the controller has published how its scancel went, and returns what went wrong.
std::string await_answer(const Project& project, std::int64_t answered_before,
                         const std::vector<std::string>& selectors) {
  for (Instant deadline = steady_now() + wait_for_jobs;; std::this_thread::sleep_for(Duration(0.1))) {
    const bool has_controller = protocol::Lock::holder(project.layout()).has_value();
    const auto snapshot = project.snapshot();
    const store::Run run = snapshot ? snapshot->run() : store::Run();
    if (run.cancels_answered <= answered_before) {
      if (!has_controller) return "the controller stopped before it had cancelled the jobs; try again";
      deadline = steady_now() + wait_for_jobs;
    } else if (!has_controller || steady_now() > deadline ||
               (!selectors.empty() &&
                count_selected(*snapshot, selectors, {TaskState::queued, TaskState::running}) == 0)) {
      return run.cancel_trouble;
    }
  }
}

/// Jobs may be filling the very disk that keeps us from recording their end.
std::string hint_to_scancel(store::Store& snapshot) {
  std::set<std::string> jobs;
  for (const auto& open : snapshot.open_submissions()) {
    const controller::Submission& submission = open.submission;
    if (submission.venue == controller::Venue::scheduler && !submission.job_id.empty())
      jobs.insert(submission.job_id);
  }
  return jobs.empty() ? ""
                      : fmt::format("to stop all of the workflow's jobs without that, run `scancel {}`",
                                    join(std::vector(jobs.begin(), jobs.end()), " "));
}

/// Null if there is none or it is damaged. It is only a copy, and the database knows the jobs too.
std::unique_ptr<store::Store> sound_snapshot(const Project& project) {
  try {
    auto snapshot = project.snapshot();
    if (snapshot) snapshot->open_submissions();
    return snapshot;
  } catch (const Error&) {
    return nullptr;
  }
}

int cancel(const Invocation& invocation) {
  const Project project = Project::of_a_run(invocation);
  const bool skips = invocation.has("--skip");
  if (skips && invocation.arguments.empty())
    throw Error("`--skip` needs the tasks to skip",
                fmt::format("write `{} TASK`", project.command_line("cancel --skip")));
  const bool has_state = stamp_of(project.layout().database()) || stamp_of(project.layout().snapshot());
  if (!has_state && stamp_of(project.workflow_path()) && invocation.arguments.empty()) {
    // With a mistyped name, the run that was meant goes on.
    if (const std::vector<std::string> names = project.run_names(); !names.empty()) {
      print(fmt::format("Nothing to cancel: there is no run `{}` here. These are left as they are: {}.\n",
                        project.layout().name(), printable(join(names, ", "))));
    } else if (!invocation.has("--quiet")) {
      print(fmt::format("Nothing to cancel: {} has not been run.\n",
                        project.layout().name().empty() ? "this workflow" : project.title()));
    }
    return exit_done;
  }
  // A controller that was killed early may have jobs, and no published state.
  const auto before =
      invocation.arguments.empty() && has_state ? sound_snapshot(project) : project.require_snapshot();
  std::vector<std::string> selectors =
      invocation.arguments.empty() ? std::vector<std::string>() : selectors_of(invocation, project, *before);
  if (skips) selectors = tasks_to_skip(*before, selectors);
  if (skips && selectors.empty()) {
    if (!invocation.has("--quiet")) print("Nothing to skip: those tasks are done, or skipped already.\n");
    return exit_done;
  }
  const protocol::CancelRequest request{selectors, skips};
  const std::size_t cancelled_before =
      before ? count_selected(*before, selectors, {TaskState::cancelled}) : 0;
  const workflow::Settings settings = project.settings_despite_mistakes();

  std::string trouble;
  bool has_controller = true;
  try {
    if (const auto session = deliver_or_take_over(project, settings, request)) {
      has_controller = false;
      runner::RealEnvironment environment(*session);
      trouble = runner::cancel(session->store(), environment, project.folder(), settings.file_wait, request);
    } else {
      trouble = await_answer(project, before ? before->run().cancels_answered : 0, selectors);
    }
  } catch (const Error& error) {
    const std::string hint = before ? hint_to_scancel(*before) : "";
    if (hint.empty()) throw;
    throw Error(error.what(), error.hint().empty() ? hint : fmt::format("{}; {}", error.hint(), hint));
  }
  if (!trouble.empty()) {
    print_error(Error(trouble).render() + "\n");
    return exit_failed;
  }
  if (skips) {
    if (!invocation.has("--quiet")) print(describe_skips(project, selectors, has_controller));
    return exit_done;
  }

  const auto after = project.require_snapshot();
  const std::size_t cancelled =
      std::max(cancelled_before, count_selected(*after, selectors, {TaskState::cancelled})) -
      cancelled_before;
  const std::size_t stopping = count_selected(*after, selectors, {TaskState::queued, TaskState::running});
  if (!invocation.has("--quiet")) {
    if (const auto names = project.run_names(); project.layout().name().empty() && !names.empty())
      print_error(
          fmt::format("stint: runs with a `--name` are left alone: {}\n", printable(join(names, ", "))));
    print(cancelled + stopping == 0
              ? "Nothing was in flight.\n"
              : fmt::format("Cancelled {}{}.\n", count_of(cancelled + stopping, "task"),
                            stopping > 0 ? fmt::format("; {} still stopping", stopping) : ""));
  }
  return exit_done;
}

}  // namespace

Command cancel_command() {
  return {"cancel",
          "Cancel this workflow's jobs",
          cancel,
          {"[TASK...]", "Only these tasks, prefixes or Slurm job ids", 0, -1},
          {{"--skip", "", "", "Count these tasks as skipped, so that later steps go on without them"}},
          {"slurm"}};
}

}  // namespace stint::cli
