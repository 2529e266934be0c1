// The real run loop, graph, controller, store and Slurm executor, against models of all else. See
// docs/faults.md.
#include <doctest/doctest.h>

#include "cluster.hpp"
#include "machine.hpp"
#include "stint/base/error.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/runner/run.hpp"
#include "stint/slurm/executor.hpp"
#include "stint/store/store.hpp"

namespace stint::simulation {
namespace {

/// How long a run may go on once the faults have stopped.
/// Hundreds of attempts can take over six hours, where each needs its own job and an sbatch call waits a
/// minute.
constexpr std::chrono::hours patience{12};

/// One controller's view of the world.
class ModelEnvironment final : public runner::Environment {
 public:
  ModelEnvironment(World& world, controller::Ports ports, Duration poll_interval, const Instant& last_news)
      : world_(world), ports_(std::move(ports)), poll_interval_(poll_interval), last_news_(last_news) {}

  const controller::Ports& ports() const override { return ports_; }
  Instant now() const override { return world_.now(); }
  int stop_signal() const override { return stop_signal_; }
  bool is_published() const override { return true; }
  void publish(bool /*is_urgent*/) override {}

  bool sleep(Duration /*longest*/) override {
    world_.require(world_.now() < world_.calm_from + patience, "the run does not end");
    if (!world_.violation.empty()) throw Crash();
    // Idle time is skipped, though not so much of it that polls would be missed.
    const Duration nap = std::clamp((world_.now() - last_news_) / 4, Duration(0.5), poll_interval_ / 4);
    world_.run_until(std::min(world_.next_event(), world_.now() + nap) + world_.dice.seconds(0, 0.2));
    if (stop_signal_ == 0 && world_.strikes(&Faults::signal)) {
      world_.log("the controller gets a signal");
      stop_signal_ = 1;
    }
    world_.may_stall();
    return true;
  }

 private:
  World& world_;
  controller::Ports ports_;
  Duration poll_interval_;
  const Instant& last_news_;
  int stop_signal_ = 0;
};

class Simulation final : runner::Display {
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
            stage_.spool.post({protocol::LimitRequest{LimitId::named(name), amount}}, last_request_shows_at_);
      });
    }
  }

  void plan_cancellations() {
    Dice& dice = world_.dice;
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
    for (all_done_.reset(); !all_done_ && world_.violation.empty();) {
      world_.on_stall = [this] { take_over(); };
      control();
      world_.is_replaced = false;
      if (all_done_) break;
      world_.require(world_.now() < world_.calm_from + patience, "the run does not end");
      world_.run_until(
          world_.now() +
          world_.dice.seconds(0, world_.dice.one_of({0.5, 10.0, scenario_.is_run_by_cron ? 60.0 : 400.0})));
    }
    return all_done_.value_or(false) && world_.violation.empty();
  }

  /// Another controller lives its whole life while the first is suspended.
  void take_over() {
    world_.log("the controller is suspended, and replaced");
    const auto on_stall = std::exchange(world_.on_stall, nullptr);
    clear_up();
    world_.run_until(world_.now() + 2 * scenario_.file_wait);
    control();
    world_.log("the replaced controller wakes");
    world_.is_replaced = true;
  }

  void clear_up() {
    store_->roll_back();
    cluster_.orphan_commands();
    machine_.forget_controller();
    stage_.spool.reopen();
    on_commit_ = nullptr;
  }

  std::unique_ptr<protocol::Executor> make_executor() {
    return slurm::make_executor({.queue_check_interval = scenario_.poll_interval,
                                 .submit_rate = scenario_.submit_rate,
                                 .layout = protocol::Layout(folder + "/.stint"),
                                 .seed = world_.dice.bits()},
                                cluster_, *poll_folder_);
  }

  /// One controller's life.
  void control() {
    try {
      control_or_throw();
    } catch (const Crash&) {
    } catch (const Replaced&) {
    }
    clear_up();
  }

  void control_or_throw() {
    stage_.audit.controller_starts();
    const bool is_cron = scenario_.is_run_by_cron;
    const bool continues =
        store_->begin_run({}, is_cron ? !store_->run().has_ended : world_.dice.chance(0.5));
    world_.log("a controller starts{}, and {} the run", is_cron ? " with --once" : "",
               continues ? "continues" : "begins");
    on_commit_ = [this, continues] {
      if (!continues) stage_.audit.run_begins_afresh();
    };
    has_ended_ = false;
    const auto slurm = make_executor();
    ModelEnvironment environment(
        world_,
        {*store_, stage_.spool, stage_.files, *slurm, machine_, [this] { return world_.dice.bits(); },
         [this] { return world_.wall_clock(); }, [this] { world_.verify_lock(); }},
        scenario_.poll_interval, last_news_ = world_.now());
    graph::Graph graph(*workflow_, stage_.files, *store_, {.layout = protocol::Layout(folder + "/.stint")});
    runner::RunOptions options;
    options.machine = {static_cast<int>(scenario_.limits.at("machine")), Mebibytes(64000)};
    options.environment = world_.dice.one_of({1U, 1U, 2U});
    options.continues_run = continues;
    options.run_once = is_cron;
    const runner::Ending ending = runner::run(*store_, graph, environment, *this, options);
    if (!world_.is_replaced && (ending == runner::Ending::succeeded || ending == runner::Ending::failed))
      audit_end(graph, ending);
  }

  void audit_end(const graph::Graph& graph, runner::Ending ending) {
    std::map<std::string, TaskState> states;
    std::set<std::string> without_worker;
    for (graph::StepIndex step = 0; step < workflow_->steps.size(); ++step) {
      for (const graph::TaskIndex task : graph.members(step)) {
        states[graph.id(task)] = graph.state(task);
        if (graph.state(task) != TaskState::done)
          world_.log("stint: {} ends as {}", graph.id(task), stint::name_of(graph.state(task)));
        const graph::Failure* failure = graph.failure(task);
        if (failure == nullptr) continue;
        world_.log("stint: {} has failed: {}", graph.id(task), failure->cause);
        if (contains(failure->cause, "could not start")) without_worker.insert(graph.id(task));
      }
    }
    all_done_ = stage_.audit.run_ends(states, without_worker);
    world_.require(*all_done_ == (ending == runner::Ending::succeeded), "the run's ending belies its tasks");
    world_.require(store_->open_submissions().empty(), "the run has ended with a job or a worker left");
  }

  void started() override {}
  std::optional<Duration> refresh(const controller::Controller& controller, Instant /*now*/) override {
    if (!world_.is_replaced) controller.check_invariants();
    return Duration(3600);
  }
  void submitted(const controller::Submission& /*submission*/) override { last_news_ = world_.now(); }
  void task_failed(graph::TaskIndex /*task*/, const controller::Attempt* /*last*/) override {}
  void attempt_ended(const controller::Attempt& attempt) override {
    last_news_ = world_.now();
    world_.log("stint: {} in {} is {} {}", attempt.task, name_of(attempt.job),
               stint::name_of(*attempt.outcome), attempt.cause);
  }
  void notice(const std::string& text) override { world_.log("stint: {}", text); }

  World& world_;
  Scenario scenario_;
  Stage stage_;
  ModelCluster cluster_{stage_};
  ModelMachine machine_{stage_};
  std::unique_ptr<const workflow::Workflow> workflow_;
  std::unique_ptr<slurm::SharedPollFolder> poll_folder_ =
      slurm::poll_folder_in_memory([this] { return world_.now(); });
  std::unique_ptr<store::Store> store_ = store::Store::in_memory([this] {
    world_.verify_lock();
    world_.controller_step("a commit");
    if (on_commit_) std::exchange(on_commit_, nullptr)();
    if (store_->run().has_ended && !std::exchange(has_ended_, true)) stage_.audit.limits_lapse();
  });
  /// A run has begun, or ended, only once that is committed.
  std::function<void()> on_commit_;
  bool has_ended_ = false;
  std::optional<bool> all_done_;  ///< Once a controller has seen the run end.
  Instant last_news_;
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

TEST_CASE("a seed gives the same run each time") {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const std::string trace = simulate(seed, true).trace;
    CHECK(contains(trace, "starts s0"));
    CHECK(trace == simulate(seed, true).trace);
  }
}

TEST_CASE("the seeds reach what they are meant to") {
  std::vector<std::string> unseen = {"is handed",
                                     "is voided",
                                     "is requeued",
                                     "as a duplicate",
                                     "is removed",
                                     "s late",
                                     "NODE_FAIL",
                                     "PREEMPTED",
                                     "OUT_OF_MEMORY",
                                     "TIMEOUT",
                                     "CANCELLED",
                                     "QOSMaxSubmit",
                                     "gave no answer",
                                     "is lost",
                                     "killed at: a commit",
                                     "is now",
                                     "has failed",
                                     "a second run",
                                     "cancelling the run",
                                     "stays so",
                                     "a local worker is started",
                                     "status 75",
                                     "with --once",
                                     "the replaced controller wakes",
                                     "gets a signal",
                                     "is asked to give back",
                                     "is told to cancel",
                                     "evicted",
                                     "stint:workers.auto",
                                     "stint:workers.few"};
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
