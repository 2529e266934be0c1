#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iterator>
#include <utility>

#include "detach.hpp"
#include "inherited_tools.hpp"
#include "reporter.hpp"
#include "results_for_ci.hpp"
#include "run_description.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/not_a_task.hpp"
#include "stint/graph/preview.hpp"
#include "stint/job/run.hpp"
#include "stint/local/executor.hpp"
#include "stint/runner/installer.hpp"
#include "stint/runner/registry.hpp"
#include "stint/runner/state_access.hpp"
#include "stint/slurm/executor.hpp"
#include "summary.hpp"

namespace stint::cli {
namespace {

using Level = Console::Level;
using runner::Ending;
using workflow::ExecutorKind;

int exit_status_of(const RunReport& report) {
  switch (report.ending) {
    case Ending::succeeded: return exit_done;
    case Ending::failed: return exit_failed;
    case Ending::work_remains: return exit_work_remains;
    case Ending::stopped_by_signal: break;
  }
  return exit_signal_base + report.signal;
}

std::string first_line(const Project& project, const workflow::Settings& settings, ExecutorKind executor) {
  const std::string file = project.title();
  if (executor == ExecutorKind::slurm)
    return fmt::format("running {} on Slurm, polling every {}", file,
                       format_duration(settings.queue_check_interval));
  if (executor == ExecutorKind::allocation)
    return fmt::format("running {} inside this allocation, on {}", file,
                       count_of(static_cast<std::size_t>(job::nodes_of_own_job()), "node"));
  const protocol::Resources machine = local::this_machine(settings.site.local_cpus);
  return fmt::format("running {} on the local executor, with {} ({})", file,
                     describe(Request{.mem = machine.mem, .cpus = machine.cpus}), why_not_slurm(settings));
}

/// The last run, as far as it can be read without the lock.
store::Run published_run(const Project& project) {
  try {
    const auto snapshot = project.snapshot();
    return snapshot ? snapshot->run() : store::Run();
  } catch (const Error&) {
    return {};  // It is only a copy, and the database itself is checked next.
  }
}

/// Doing some tasks of an unfinished run does not finish it, so its parameters must hold for the rest.
void keep_unfinished(runner::Session& session, const graph::Graph& graph,
                     const std::vector<store::StepRecord>& before) {
  store::Store& store = session.store();
  for (const store::StepRecord& step : before) {
    // A step that was not asked for stands as it did.
    if (const auto index = graph.workflow().find_step(step.name); index && graph.members(*index).empty())
      store.put_step(*index, step.name, step.counts);
  }
  const graph::StepCounts total = total_of(store::Archive(store).steps());
  const std::size_t left = unfinished_in(total) + total.open_loops + count_in(total, TaskState::cancelled) +
                           count_in(total, TaskState::failed);
  store.end_run(left <= total.tolerated);
  store.commit();
  session.publish();
}

class RunCommand {
 public:
  explicit RunCommand(const Invocation& invocation)
      : invocation_(invocation),
        project_(invocation),
        results_(invocation, project_),
        console_(invocation.has("--quiet")     ? Level::failure
                 : invocation.has("--verbose") ? Level::detail
                                               : Level::news),
        parameters_(project_.parameters(store::Run())),
        workflow_(load_before_lock()),
        executor_(choose_executor(workflow_->settings)) {}

  int run() {
    greeting_ = first_line(project_, workflow_->settings, executor_);
    if (project_.is_list()) refuse_workflows_name();
    make_folders(project_.folder());
    restrict_state();
    if (invocation_.has("--detach")) {
      if (const auto status = detacher_.fork()) return *status;
    }
    auto session = project_.try_unchecked_session(workflow_->settings);
    if (!session && invocation_.has("--once")) {
      console_.say(Level::news, "this workflow has a controller already, so the work is left to it");
      results_.leave_to_controller();
      return exit_work_remains;
    }
    if (!session) project_.refuse_second_controller();
    session->begin_installing();
    console_.keep_in(project_.layout().controller_log());
    list_among_users_runs();

    runner::RealEnvironment environment(*session);
    try {
      return conclude(session, control(*session, environment));
    } catch (const Error& error) {
      greeting_.clear();
      greet();  // The parameters may be why a task is unknown.
      console_.say(Level::detail, error.what());
      close(session);
      if (has_started_) tell_of_exit(error.render() + "\n", exit_usage);
      throw;
    }
  }

 private:
  /// The parameters that the run keeps come from the database, once it is open. Reading its published copy
  /// costs much in a large run, so that is done only for a workflow that does not load without them.
  std::unique_ptr<const workflow::Workflow> load_before_lock() {
    try {
      return project_.load_quietly(parameters_);
    } catch (const Error&) {
      parameters_.follow(published_run(project_));
      if (!parameters_.are_kept()) throw;
      return project_.load_quietly(parameters_);
    }
  }

  RunReport control(runner::Session& session, runner::Environment& environment) {
    const Instant began = steady_now();
    store::Store& store = session.store();
    const store::Run last = store.run();
    const std::vector<workflow::Override> loaded = parameters_.overrides();
    parameters_.follow(last);
    if (parameters_.overrides() != loaded) {
      workflow_ = project_.load_quietly(parameters_);
      restrict_state();
    }
    project_.warn_of(workflow_->warnings);
    parameters_.refuse_lost_results(project_, *workflow_, store);
    parameter_notice_ = parameters_.are_kept() && !last.has_succeeded
                            ? "resuming the unfinished run with the parameters that it began with: " +
                                  describe(parameters_.overrides())
                            : parameters_.remark_on_dropped();
    // A task's name can be refused only once the loops have expanded, and then nothing is running.
    if (invocation_.arguments.empty() && !invocation_.has("--force") && !invocation_.has("--accept")) greet();
    const bool once = invocation_.has("--once");
    if (executor_ != ExecutorKind::slurm) refuse_to_leave_slurm(last);
    const bool goes_on = (once && !last.has_ended) || invocation_.has("--continue");
    if (goes_on && !last.has_succeeded) require_tools(last.tools);
    const bool is_partial = !invocation_.arguments.empty();
    const auto unfinished_steps =
        is_partial && !last.has_succeeded ? store::Archive(store).steps() : std::vector<store::StepRecord>();
    const bool continues = store.begin_run({.started_at = wall_now(),
                                            .executor = executor_,
                                            .workflow = project_.workflow_path(),
                                            .overrides = parameters_.overrides(),
                                            .left_out = parameters_.left_out(),
                                            .folder = project_.folder(),
                                            .tools = inherited_tools()},
                                           goes_on);

    const auto siblings = project_.siblings(parameters_.overrides(), graph::Disk::Access::writable);
    graph::Options graph_options = project_.graph_options(&store);
    graph_options.siblings = siblings;
    graph_options.installer = runner::make_installer(workflow_->folder, workflow_->settings);
    store.describe_run_with([this] { return describe_run(workflow_->params, project_.workflow_path()); });
    graph_ = std::make_unique<graph::Graph>(*workflow_, session.files(), store, std::move(graph_options));
    Reporter reporter(
        console_, *graph_, session, [this] { greet(); }, [this] { start(); });
    runner::RunOptions options = session.run_options(*workflow_, executor_);
    options.continues_run = continues;
    options.run_once = once;
    options.is_partial = is_partial;
    options.cancels_on_signal = invocation_.has("--cancel-on-signal");
    if (siblings) options.borrow_observations = [&] { return siblings->take_observations(*workflow_); };
    session.outlast_full_disk([this](const std::string& text) { console_.say(Level::warning, text); });
    runner::outwait_forgotten_jobs(session, reporter, environment);
    RunReport report{environment.stop_signal() != 0 && !runner::is_cancelling(options, environment)
                         ? Ending::stopped_by_signal
                         : runner::run(store, *graph_, environment, reporter, options)};
    if (report.ending == Ending::succeeded && !unfinished_steps.empty())
      keep_unfinished(session, *graph_, unfinished_steps);
    std::vector<store::StepRecord> steps;
    for (graph::StepIndex step = 0; step < workflow_->steps.size(); ++step) {
      steps.push_back({.counts = graph_->counts(step)});
      if (workflow_->steps[step].run) report.scripts_done += count_in(graph_->counts(step), TaskState::done);
    }
    report.total = total_of(steps);
    report.signal = environment.stop_signal();
    report.tasks_run = reporter.tasks_run();
    report.tasks_restored = reporter.tasks_restored();
    report.elapsed = steady_now() - began;
    // Cron goes on calling after the end.
    is_old_news_ = invocation_.has("--continue") && last.has_ended && report.tasks_run == 0 &&
                   report.ending == (last.has_succeeded ? Ending::succeeded : Ending::failed);
    return report;
  }

  void list_among_users_runs() {
    try {
      runner::register_run(project_.layout());
    } catch (const SystemError& error) {
      console_.say(Level::detail, fmt::format("`stint ls` will not show this run: {}", error.what()));
    }
  }

  /// Before the state is closed to others, as a list's is.
  void refuse_workflows_name() const {
    const std::string last = published_run(project_).workflow;
    if (last.empty() || name_of(last) == name_of(project_.workflow_path())) return;
    throw Error(fmt::format("the run `{}` belongs to `{}`", project_.layout().name(), display_path(last)),
                "give this list another `--name`");
  }

  void restrict_state() {
    std::vector<std::string> files = workflow_->files;
    for (const workflow::Override& given : parameters_.overrides()) {
      if (!given.file.empty())
        files.push_back(given.path.empty() ? given.file : join_path(project_.folder(), given.path));
    }
    // A command line is private, and only its folder says who could change what it runs.
    const std::string source = project_.is_list() ? project_.folder() + "/." : project_.workflow_path();
    if (!runner::restrict_state_folder(project_.layout(), source, files)) return;
    console_.say(
        Level::warning,
        fmt::format("`{}` is now closed to those who cannot read the workflow or its parameter files",
                    display_path(project_.layout().root())));
  }

  /// Cron's PATH seldom has sbatch, and the rest of the run would then execute on the login node.
  void refuse_to_leave_slurm(const store::Run& last) const {
    const bool goes_on = !last.has_ended || invocation_.has("--continue");
    if (!goes_on || last.executor != ExecutorKind::slurm || workflow_->settings.executor) return;
    throw Error(
        "this run began on Slurm, but there is no sbatch on PATH",
        "add its folder to PATH, as `bash -lc` does under cron; `--executor local` runs the rest here");
  }

  /// Frees the lock, since `on_exit` may be a command of stint's that needs it.
  void close(std::unique_ptr<runner::Session>& session) {
    graph_.reset();
    session.reset();
  }

  /// Says what it has not said yet.
  void greet() {
    if (!greeting_.empty()) console_.say(Level::news, std::exchange(greeting_, {}));
    if (!parameter_notice_.empty()) console_.say(Level::warning, std::exchange(parameter_notice_, {}));
  }

  void start() {
    has_started_ = true;
    project_.warn_of(graph::Preview(*graph_).mistakes_ahead());
    const std::vector<std::string> ignored = slurm::ignored_sbatch_variables();
    if (!ignored.empty() && executor_ == ExecutorKind::slurm) {
      console_.say(
          Level::warning,
          fmt::format("ignoring {}: steps ask for GPUs with `gpus`, and for the rest with `sbatch_args`",
                      join(ignored, ", ")));
    }
    if (!invocation_.has("--detach")) return;
    const std::string log = project_.layout().root() + "/detached.log";
    print(fmt::format("The controller goes on as process {} on {}, and writes to {}.\nWatch it with `{}`.\n",
                      ::getpid(), host_name(), display_path(log), project_.command_line("status --watch")));
    detacher_.detach(log);
  }

  int conclude(std::unique_ptr<runner::Session>& session, const RunReport& report) {
    const int status = exit_status_of(report);
    if (report.ending == Ending::failed) {
      for (const std::string& selector : graph_->unmatched_selectors()) {
        const std::string hint = graph::hint_for_wildcard(selector);
        console_.say(Level::failure, fmt::format("no task `{}` has come to exist{}{}", selector,
                                                 hint.empty() ? "" : ": ", hint));
      }
    }
    const std::string summary = summarize(project_, session->store(), *workflow_, report);
    const bool has_failures = report.ending == Ending::failed || report.total.tolerated > 0;
    if (console_.shows(Level::news) || has_failures) print(summary);
    results_.record(session->store(), report, status);
    close(session);
    // SIGUSR1 is how the wrapper job hands over to the next controller, so the run is not over.
    if (report.ending != Ending::work_remains && report.signal != SIGUSR1 && !is_old_news_)
      tell_of_exit(summary, status);
    return status;
  }

  void tell_of_exit(const std::string& summary, int status) const {
    if (workflow_->settings.on_exit.empty()) return;
    const std::string& name = project_.layout().name();
    notify(workflow_->settings.on_exit, workflow_->folder,
           fmt::format("stint: {}{}\n{}", project_.is_list() ? project_.folder() : project_.workflow_path(),
                       name.empty() ? "" : " --name " + name, without_paint(summary)),
           status);
  }

  const Invocation& invocation_;
  Project project_;
  ResultsForCi results_;
  Console console_;
  Parameters parameters_;
  std::unique_ptr<const workflow::Workflow> workflow_;
  ExecutorKind executor_;
  std::unique_ptr<graph::Graph> graph_;
  std::string greeting_;
  std::string parameter_notice_;
  Detacher detacher_;
  bool has_started_ = false;
  bool is_old_news_ = false;
};

int run(const Invocation& invocation) {
  return invocation.has("--dry-run") ? plan_command().run(invocation) : RunCommand(invocation).run();
}

}  // namespace

Command run_command() {
  std::vector<Option> options = with_parameter_options(
      {{"--force", "", "TASK", "Run this task again, and set aside files that stint did not make"},
       {"--accept", "", "TASK", "Count this task done, with its outputs as they are"},
       {"--once", "", "", "Collect and submit what can be now, and exit 75 if work remains"},
       {"--continue", "", "", "Carry on an unfinished run without trying its failed tasks again"},
       {"--dry-run", "-n", "", "As `stint plan`"}});
  std::ranges::move(controller_options(), std::back_inserter(options));
  return {"run",
          "Run the workflow, or resume it",
          run,
          {"[TASK...]", "Run only these tasks or prefixes, and what they need", 0, -1},
          std::move(options),
          every_setting_section()};
}

}  // namespace stint::cli
