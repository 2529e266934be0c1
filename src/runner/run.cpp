#include "stint/runner/run.hpp"

#include <algorithm>

#include "stint/local/executor.hpp"

namespace stint::runner {
namespace {

using controller::Controller;

/// How long a run that is told to stop waits for sbatch to answer and for local jobs to end.
constexpr Duration grace_on_stop{8};
/// How long `--once` goes on without progress, as when Slurm is down.
constexpr Duration patience_of_once{10};

/// Decides how often the inbox is listed: a few times a second, and less when all is quiet or listing is
/// slow.
class InboxPace {
 public:
  bool is_due(Instant now) const { return now >= next_; }
  Duration until_due(Instant now) const { return next_ - now; }
  void note_event(Instant now) { last_event_ = now; }

  void note_listing(Instant began, Instant now, bool was_eventful, bool expects_hand_over) {
    const Duration quiet = now - last_event_;
    const Duration wanted = expects_hand_over ? std::clamp(quiet / 20, Duration(0.02), Duration(0.5))
                                              : std::clamp(quiet / 10, Duration(0.2), Duration(2));
    // Only a turn in which nothing happened shows what the listing alone costs.
    if (!was_eventful) cost_ = now - began;
    next_ = now + std::max(wanted, 10 * cost_);
  }

 private:
  Instant next_;
  Instant last_event_ = steady_now();
  Duration cost_{0};
};

class Loop {
 public:
  Loop(Session& session, graph::Graph& graph, Display& display, Sleeper& sleeper, const RunOptions& options)
      : session_(session),
        graph_(graph),
        display_(display),
        sleeper_(sleeper),
        options_(options),
        controller_(graph, session.ports(), display, controller_options(), steady_now()),
        steps_saved_(graph.workflow().steps.size()) {}

  Ending run() {
    session_.store().keep_steps(graph_.workflow().steps.size());
    save_steps();
    if (!options_.is_partial) session_.store().unlist_other_tasks();
    if (!controller_.is_finished())
      save();  // So that other commands know of the run as soon as the user does.
    display_.started();
    sleeper_.watch_folder(session_.layout().inbox());

    Instant last_progress = steady_now();
    for (bool has_mail = true; sleeper_.stop_signal() == 0;) {
      if (turn(has_mail)) last_progress = steady_now();
      if (controller_.is_finished()) return end();
      if (options_.once && !session_.has_command_running() &&
          !is_worth_staying(steady_now() - last_progress)) {
        return leave(Ending::work_remains);
      }
      has_mail = sleep(steady_now() - last_progress);
    }
    wind_down();
    return leave(Ending::stopped_by_signal);
  }

 private:
  controller::Options controller_options() const {
    const local::Machine machine = local::this_machine(graph_.workflow().settings.site.local_cpus);
    return {.all_local = options_.all_local,
            .machine_cpus = machine.cpus,
            .machine_mem = machine.mem,
            .continues_run = options_.continues_run,
            .is_brief = options_.once,
            .cluster_file = session_.layout().root() + "/cluster.json"};
  }

  bool turn(bool has_mail) {
    const Instant began = steady_now();
    const bool reads_inbox = has_mail || pace_.is_due(began);
    const bool was_eventful = controller_.turn(began, reads_inbox);
    const Instant now = steady_now();
    if (was_eventful) pace_.note_event(now);
    if (reads_inbox) pace_.note_listing(began, now, was_eventful, controller_.expects_hand_over());
    session_.publish_if_due(now);
    if (was_eventful) save_steps();
    return was_eventful;
  }

  bool has_local_jobs() const {
    const auto batches = controller_.tracker().batches();
    return std::any_of(batches.begin(), batches.end(),
                       [](const controller::Batch* batch) { return batch->is_local; });
  }

  bool is_worth_staying(Duration without_progress) const {
    // Under scrontab each call is a job, and Slurm kills what a job leaves running.
    return controller_.is_deciding() || (environment_variable("SLURM_JOB_ID") && has_local_jobs()) ||
           (controller_.has_work_in_hand() && without_progress < patience_of_once);
  }

  bool sleep(Duration quiet) {
    const Instant now = steady_now();
    Duration longest = std::min(pace_.until_due(now), display_.refresh(controller_, now));
    // Polls are timed by the executor, which must be asked often enough to keep to the interval.
    longest = std::min(longest, std::max(graph_.workflow().settings.queue_check_interval / 8, Duration(0.1)));
    if (controller_.has_work_in_hand() || session_.store().has_changes() || !session_.is_published())
      longest = std::min(longest, Duration(0.1));
    if (session_.has_command_running())
      longest = std::min(longest, std::clamp(quiet / 4, Duration(0.005), Duration(0.05)));
    return sleeper_.sleep(longest);
  }

  void save_steps() {
    for (graph::StepIndex step = 0; step < steps_saved_.size(); ++step) {
      const graph::StepCounts& counts = graph_.counts(step);
      const std::pair now{counts.open_loops, counts.tolerated};
      if (steps_saved_[step] != now)
        session_.store().put_step(step, graph_.workflow().steps[step].name, counts);
      steps_saved_[step] = now;
    }
  }

  void wind_down() {
    const Instant deadline = steady_now() + grace_on_stop;
    controller_.wind_down(steady_now());
    while ((has_local_jobs() || controller_.tracker().awaits_answer()) && steady_now() < deadline) {
      sleeper_.sleep(Duration(0.02));
      turn(true);
    }
  }

  Ending end() {
    bool has_succeeded = graph_.unmatched_selectors().empty();
    for (graph::StepIndex step = 0; step < steps_saved_.size(); ++step) {
      const graph::StepCounts& counts = graph_.counts(step);
      const auto count = [&](TaskState state) { return counts.tasks[static_cast<std::size_t>(state)]; };
      has_succeeded &= counts.open_loops + count(TaskState::waiting) + count(TaskState::cancelled) == 0 &&
                       count(TaskState::failed) == counts.tolerated;
    }
    session_.store().end_run(has_succeeded);
    if (has_succeeded && !options_.is_partial) session_.store().forget_left_out_parameters();
    return leave(has_succeeded ? Ending::succeeded : Ending::failed);
  }

  void save() {
    save_steps();
    controller_.commit(steady_now());
    session_.publish();
  }

  Ending leave(Ending ending) {
    graph_.review_folders();
    save();
    return ending;
  }

  Session& session_;
  graph::Graph& graph_;
  Display& display_;
  Sleeper& sleeper_;
  const RunOptions& options_;
  Controller controller_;
  InboxPace pace_;
  std::vector<std::optional<std::pair<std::size_t, std::size_t>>> steps_saved_;
};

}  // namespace

Ending run(Session& session, graph::Graph& graph, Display& display, Sleeper& sleeper,
           const RunOptions& options) {
  outwait_forgotten_jobs(session, display, sleeper);
  if (sleeper.stop_signal() != 0) return Ending::stopped_by_signal;
  return Loop(session, graph, display, sleeper, options).run();
}

}  // namespace stint::runner
