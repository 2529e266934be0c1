// The real graph, controller, store and Slurm executor, against models of all else. See docs/faults.md.
#include <doctest/doctest.h>

#include "cluster.hpp"
#include "stint/base/error.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/controller/controller.hpp"
#include "stint/slurm/executor.hpp"
#include "stint/store/store.hpp"

namespace stint::simulation {
namespace {

/// How long a run may go on once the faults have stopped.
constexpr Duration patience = std::chrono::hours(6);

class Simulation final : controller::Observer {
 public:
  Simulation(World& world, bool jobs_claim)
      : world_(world), scenario_(make_scenario(world.dice)), stage_{world, scenario_, jobs_claim} {}

  void run() {
    world_.log("the workflow is:\n{}", scenario_.workflow);
    workflow_ = workflow::load({.path = folder + "/stint.toml", .text = scenario_.workflow});
    world_.faults = make_faults(world_.dice);
    world_.calm_from = world_.now() + world_.dice.seconds(0, 1500);
    plan_limit_changes();
    plan_cancellations();
    bool all_done = run_to_end();
    while (!all_done && world_.violation.empty() && stage_.audit.has_cancellations()) all_done = run_to_end();
    if (!all_done) return;

    world_.log("a second run begins");
    const int sbatch_calls = stage_.audit.sbatch_calls();
    run_to_end();
    world_.require(stage_.audit.sbatch_calls() == sbatch_calls, "a second run submits jobs");
  }

 private:
  void plan_limit_changes() {
    Duration delay{0};
    for (int count = world_.dice.one_of({0, 0, 2, 8}); count > 0; --count) {
      world_.after(delay += world_.dice.seconds(0, 100), [this] {
        const auto [name, amount] = make_limit(world_.dice);
        world_.log("the user sets the limit `{}` to {}", name, amount);
        stage_.audit.limit_requested(name, amount);
        last_request_shows_at_ =
            stage_.spool.post({protocol::LimitRequest{name, amount}}, last_request_shows_at_);
      });
    }
  }

  void plan_cancellations() {
    // Dice of their own, so that the seeds which guard against old faults keep their stories.
    Dice dice(Dice(world_.dice).bits());
    Duration delay{0};
    for (int count = dice.one_of({0, 0, 0, 1, 3}); count > 0; --count) {
      const std::string& task =
          std::next(scenario_.tasks.begin(), dice.between(0, static_cast<int>(scenario_.tasks.size()) - 1))
              ->first;
      const auto request =
          dice.one_of<protocol::CancelRequest>({{}, {{task}}, {{scenario_.tasks.at(task).step}}});
      world_.after(delay += dice.seconds(0, dice.one_of({10.0, 200.0})), [this, request] {
        world_.log("the user cancels `{}`", join(request.selectors, ""));
        last_request_shows_at_ = stage_.spool.post({request}, last_request_shows_at_);
      });
    }
  }

  /// Starts controllers until one sees the run end. Returns whether every task is done.
  bool run_to_end() {
    while (world_.violation.empty()) {
      try {
        return control();
      } catch (const Crash&) {
        store_->roll_back();
        cluster_.orphan_commands();
        stage_.spool.reopen();
        world_.run_until(world_.now() + world_.dice.seconds(0, world_.dice.one_of({0.5, 10.0, 400.0})));
      }
    }
    return false;
  }

  std::unique_ptr<protocol::Executor> make_executor() {
    return slurm::make_executor({.queue_check_interval = scenario_.poll_interval,
                                 .submit_rate = scenario_.submit_rate,
                                 .layout = protocol::Layout(folder + "/.stint"),
                                 .seed = world_.dice.bits()},
                                cluster_, *poll_folder_);
  }

  /// One controller's life, as in src/runner/run.cpp.
  bool control() {
    stage_.audit.controller_starts();
    const bool continues = store_->begin_run({}, world_.dice.chance(0.5));
    world_.log("a controller starts, and {} the run", continues ? "continues" : "begins");
    on_commit_ = [this, continues] {
      if (!continues) stage_.audit.run_begins_afresh();
    };
    const auto slurm = make_executor();
    const auto unused_local = make_executor();
    graph::Graph graph(*workflow_, stage_.files, *store_, {.layout = protocol::Layout(folder + "/.stint")});
    controller::Controller controller(
        graph,
        {*store_, stage_.spool, stage_.files, *slurm, *unused_local, [this] { return world_.dice.bits(); },
         [this] { return world_.wall_clock(); }},
        *this, {.continues_run = continues}, world_.now());
    store_->unlist_other_tasks();
    for (Instant last_news = world_.now(); world_.violation.empty();) {
      if (controller.turn(world_.now())) last_news = world_.now();
      if (controller.is_finished()) break;
      world_.require(world_.now() < world_.calm_from + patience, "the run does not end");
      // Idle time is skipped, though not so much of it that polls would be missed.
      const Duration nap =
          std::clamp((world_.now() - last_news) / 4, Duration(0.5), scenario_.poll_interval / 4);
      world_.run_until(std::min(world_.next_event(), world_.now() + nap) + world_.dice.seconds(0, 0.2));
    }

    std::map<std::string, TaskState> states;
    for (graph::StepIndex step = 0; step < workflow_->steps.size(); ++step) {
      for (const graph::TaskIndex task : graph.members(step)) {
        states[graph.id(task)] = graph.state(task);
        if (graph.state(task) != TaskState::done)
          world_.log("stint: {} ends as {}", graph.id(task), stint::name_of(graph.state(task)));
        if (const graph::Failure* failure = graph.failure(task))
          world_.log("stint: {} has failed: {}", graph.id(task), failure->cause);
      }
    }
    const bool all_done = stage_.audit.run_ends(states);
    store_->end_run(all_done);
    on_commit_ = [this] { stage_.audit.limits_lapse(); };
    controller.commit(world_.now());
    return all_done && world_.violation.empty();
  }

  void submitted(const controller::Batch& /*batch*/, const protocol::Submission& /*submission*/) override {}
  void task_failed(graph::TaskIndex /*task*/, const controller::Attempt* /*last*/) override {}
  void attempt_ended(const controller::Attempt& attempt) override {
    world_.log("stint: {} in {} is {} {}", attempt.task, name_of(attempt.job),
               stint::name_of(*attempt.outcome), attempt.cause);
  }
  void notice(const std::string& text) override { world_.log("stint: {}", text); }

  World& world_;
  Scenario scenario_;
  Stage stage_;
  ModelCluster cluster_{stage_};
  std::unique_ptr<const workflow::Workflow> workflow_;
  std::unique_ptr<slurm::SharedPollFolder> poll_folder_ =
      slurm::poll_folder_in_memory([this] { return world_.now(); });
  std::unique_ptr<store::Store> store_ = store::Store::in_memory([this] {
    world_.controller_step("a commit");
    if (on_commit_) std::exchange(on_commit_, nullptr)();
  });
  /// A run has begun, or ended, only once that is committed.
  std::function<void()> on_commit_;
  Instant last_request_shows_at_;
};

struct Verdict {
  std::string violation;
  std::string trace;
};

Verdict simulate(std::uint64_t seed, bool keeps_trace, bool jobs_claim = true) {
  World world(seed, keeps_trace);
  try {
    Simulation(world, jobs_claim).run();
  } catch (const Error& error) {
    world.require(false, "{}", error.render());
  } catch (const std::exception& error) {
    world.require(false, "an exception escaped: {}", error.what());
  }
  return {world.violation, world.trace};
}

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const auto text = environment_variable(name);
  return text ? std::stoull(*text) : otherwise;
}

TEST_CASE("every promise holds under faults") {
  const std::uint64_t first = setting("STINT_SIM_SEED", 1);
  const std::uint64_t count = setting("STINT_SIM_SEEDS", environment_variable("STINT_SIM_SEED") ? 1 : 2000);
  bool has_shown_trace = false;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const std::string violation = simulate(seed, false).violation;
    if (!violation.empty() && !std::exchange(has_shown_trace, true))
      fmt::print("{}", simulate(seed, true).trace);
    CHECK_MESSAGE(violation.empty(), fmt::format("STINT_SIM_SEED={}: {}", seed, violation));
  }
}

TEST_CASE("the death of a duplicate job does not write off the attempt") {
  const Verdict verdict = simulate(7165, true);
  CHECK(contains(verdict.trace, "job 100 is queued for 4050, as a duplicate"));
  CHECK(contains(verdict.trace, "job 100 is PREEMPTED"));
  CHECK_MESSAGE(verdict.violation.empty(), verdict.trace);
}

TEST_CASE("taking back an array spares its lingering job") {
  for (const std::uint64_t seed : {7385U, 7554U}) {
    const Verdict verdict = simulate(seed, true);
    CHECK(contains(verdict.trace, "is handed"));
    CHECK_MESSAGE(verdict.violation.empty(), verdict.trace);
  }
}

TEST_CASE("a seed gives the same run each time") {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const std::string trace = simulate(seed, true).trace;
    CHECK(contains(trace, "starts s0"));
    CHECK(trace == simulate(seed, true).trace);
  }
}

TEST_CASE("the seeds reach what they are meant to") {
  std::vector<std::string> unseen = {
      "is handed",      "is voided",    "is requeued",         "as a duplicate",
      "is removed",     "s late",       "NODE_FAIL",           "PREEMPTED",
      "OUT_OF_MEMORY",  "TIMEOUT",      "CANCELLED",           "QOSMaxSubmit",
      "gave no answer", "is lost",      "killed at: a commit", "is now",
      "has failed",     "a second run", "cancelling the run",  "stays so"};
  for (std::uint64_t seed = 1; seed <= 500 && !unseen.empty(); ++seed) {
    const std::string trace = simulate(seed, true).trace;
    std::erase_if(unseen, [&](const std::string& words) { return contains(trace, words); });
  }
  CHECK_MESSAGE(unseen.empty(), join(unseen, ", "));
}

TEST_CASE("a job that ignores its claim is caught running an attempt twice") {
  bool is_caught = false;
  for (std::uint64_t seed = 1; seed <= 200 && !is_caught; ++seed)
    is_caught = simulate(seed, false, false).violation.starts_with("an attempt ran twice");
  CHECK(is_caught);
}

}  // namespace
}  // namespace stint::simulation
