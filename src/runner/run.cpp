#include "stint/runner/run.hpp"

#include <algorithm>
#include <csignal>

namespace stint::runner {
namespace {

/// How long a run that is told to stop waits for sbatch to answer and for local tasks to end.
constexpr Duration grace_on_stop{8};
/// How long `--once` goes on without progress, as when Slurm is down.
constexpr Duration patience_of_once{10};

class Run {
 public:
  Run(store::Store& store, graph::Graph& graph, Environment& environment, Display& display,
      const RunOptions& options)
      : store_(store),
        graph_(graph),
        environment_(environment),
        display_(display),
        options_(options),
        controller_(
            controller::Controller::start(graph, environment.ports(), display, options, environment.now())),
        steps_saved_(graph.workflow().steps.size()) {}

  Ending run() {
    store_.keep_steps(graph_.workflow().steps.size());
    save_steps();
    if (!options_.is_partial) store_.unlist_other_tasks();
    // So that other commands know of the run as soon as the user does.
    if (!controller_->is_finished()) save();
    display_.started();
    if (environment_.stop_signal() != 0) wind_down();
    loop(*controller_, environment_,
         [this](bool was_eventful, Duration quiet) { return after_turn(was_eventful, quiet); });

    const Ending ending = stop_by_                     ? Ending::stopped_by_signal
                          : controller_->is_finished() ? end()
                                                       : Ending::work_remains;
    if (is_cancelled_) store_.end_run(false);
    graph_.review_folders();
    save();
    return ending;
  }

 private:
  std::optional<Duration> after_turn(bool was_eventful, Duration quiet) {
    if (was_eventful) save_steps();
    const Instant now = environment_.now();
    if (is_cancelled_) {
      // However long scancel takes, the jobs must hear of it.
      return now < *stop_by_ || controller_->awaits_answer() ? std::optional(Duration(0.05)) : std::nullopt;
    }
    if (stop_by_) {
      const bool must_stay = controller_->has_tasks_here() || controller_->awaits_answer();
      return must_stay && now < *stop_by_ ? std::optional(Duration(0.02)) : std::nullopt;
    }
    const std::optional<Duration> until_refresh = display_.refresh(*controller_, now);
    if (!until_refresh || environment_.stop_signal() != 0) {
      wind_down();
      return Duration(0);
    }
    if (options_.run_once && !is_worth_staying(quiet)) return std::nullopt;
    // Polls are timed by the executor, which must be asked often enough to keep to the interval.
    return std::min(*until_refresh,
                    std::max(graph_.workflow().settings.queue_check_interval / 8, Duration(0.1)));
  }

  void wind_down() {
    stop_by_ = environment_.now() + grace_on_stop;
    is_cancelled_ = is_cancelling(options_, environment_);
    is_cancelled_ ? controller_->cancel_all() : controller_->wind_down();
  }

  bool is_worth_staying(Duration quiet) const {
    return environment_.ports().scheduler.busy() || controller_->is_deciding() ||
           (options_.stays_for_local_tasks && controller_->has_tasks_here()) ||
           (controller_->has_work_in_hand() && quiet < patience_of_once);
  }

  void save_steps() {
    for (graph::StepIndex step = 0; step < steps_saved_.size(); ++step) {
      const graph::StepCounts& counts = graph_.counts(step);
      const std::pair now{counts.open_loops, counts.tolerated};
      if (steps_saved_[step] != now) store_.put_step(step, graph_.workflow().steps[step].name, counts);
      steps_saved_[step] = now;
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
    store_.end_run(has_succeeded);
    if (has_succeeded && !options_.is_partial) store_.forget_left_out_parameters();
    return has_succeeded ? Ending::succeeded : Ending::failed;
  }

  void save() {
    save_steps();
    controller_->commit(environment_.now());
    environment_.publish(true);
  }

  store::Store& store_;
  graph::Graph& graph_;
  Environment& environment_;
  Display& display_;
  const RunOptions& options_;
  std::unique_ptr<controller::Controller> controller_;
  std::optional<Instant> stop_by_;
  bool is_cancelled_ = false;
  std::vector<std::optional<std::pair<std::size_t, std::size_t>>> steps_saved_;
};

}  // namespace

bool is_cancelling(const RunOptions& options, const Environment& environment) {
  return options.cancels_on_signal && environment.stop_signal() != 0 && environment.stop_signal() != SIGUSR1;
}

Ending run(store::Store& store, graph::Graph& graph, Environment& environment, Display& display,
           const RunOptions& options) {
  return Run(store, graph, environment, display, options).run();
}

std::string cancel(store::Store& store, Environment& environment, const std::string& folder,
                   Duration file_wait, const protocol::CancelRequest& request) {
  const auto canceller =
      controller::Canceller::start(environment.ports(), folder, file_wait, request, environment.now());
  loop(*canceller, environment, [&](bool, Duration) {
    return environment.stop_signal() == 0 ? std::optional(Duration(1)) : std::nullopt;
  });
  if (request.selectors.empty() && !store.run().has_ended) store.end_run(false);
  store.answer_cancel(canceller->trouble());
  store.commit();
  environment.publish(true);
  return canceller->trouble();
}

}  // namespace stint::runner
