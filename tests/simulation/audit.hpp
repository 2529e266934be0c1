#pragma once

#include <algorithm>
#include <set>
#include <utility>

#include "controller/retry.hpp"
#include "scenario.hpp"
#include "stint/graph/ids.hpp"

namespace stint::simulation {

/// Holds stint to its promises. It is told what really happens, and never what the controller believes.
class Audit {
 public:
  using AttemptKey = std::pair<protocol::JobKey, int>;

  Audit(World& world, const Scenario& scenario) : world_(world), scenario_(scenario) {
    for (const auto& [name, amount] : scenario.limits) limits_[name].push_back({amount});
  }

  /// A limit that has been lowered since its worker got it does not bind this script.
  void script_starts(const std::string& task, AttemptKey attempt, Amounts draws, Instant given_at,
                     bool keeps_outputs) {
    Facts& facts = facts_[task];
    world_.require(attempts_.insert(attempt).second, "an attempt ran twice: {}", task);
    world_.require(!facts.is_running, "{} runs in two jobs at once", task);
    world_.require(!facts.is_on_record, "{} runs again after its success was reported", task);
    world_.require(!is_cancelled(task), "{} starts after it was cancelled", task);
    for (const std::string& upstream : scenario_.tasks.at(task).upstream)
      world_.require(facts_[upstream].has_succeeded, "{} starts before {} has finished", task, upstream);
    world_.require(!keeps_outputs || facts.has_started, "{} resumes from nothing", task);
    draw(draws, given_at, task);
    facts.has_started = true;
    facts.is_running = true;
    facts.has_succeeded = false;
    facts.draws = std::move(draws);
  }

  /// A job counts against the limits while it runs any script.
  void job_works(protocol::JobKey job, const Amounts& draws, Instant began) {
    draw(jobs_[job] = draws, began, "a job");
  }
  void job_rests(protocol::JobKey job) {
    for (const auto& [name, amount] : std::exchange(jobs_[job], {})) used_[name] -= amount;
  }

  void script_stops(const std::string& task, bool has_succeeded) {
    Facts& facts = facts_[task];
    for (const auto& [name, amount] : facts.draws) used_[name] -= amount;
    facts.is_running = false;
    facts.has_succeeded = has_succeeded;
  }

  /// How the script exits this time.
  int take_exit_status(const std::string& task) {
    Facts& facts = facts_[task];
    const TaskPlan& plan = scenario_.tasks.at(task);
    if (facts.checkpoints < plan.checkpoints) {
      ++facts.checkpoints;
      return 75;
    }
    const bool fails = facts.failures < plan.failures;
    facts.failures += fails ? 1 : 0;
    return fails ? 1 : 0;
  }
  void note_killed_worker() { ++killed_workers_; }
  void note_kill(const std::string& task) { ++facts_[task].kills; }
  void set_on_record(const std::string& task, bool is_on_record) { facts_[task].is_on_record = is_on_record; }

  void limit_requested(const std::string& name, std::int64_t amount) {
    if (!limits_.contains(name)) limits_[name].push_back({unlimited});
    limits_[name].push_back({amount});
  }
  /// The controller has acknowledged the oldest request for this limit.
  void limit_acknowledged(const std::string& name) {
    for (Limit& limit : limits_.at(name)) {
      if (limit.until == Instant::max()) return void(limit.until = world_.now());
    }
  }

  /// What `stint limit` set ends with the run.
  void limits_lapse() {
    for (auto& [name, history] : limits_) {
      const auto current = std::find_if(history.begin(), history.end(),
                                        [](const Limit& limit) { return limit.until == Instant::max(); });
      current->until = world_.now();
      history.insert(current + 1, {history.front().amount});
    }
  }

  void cancel_acknowledged(const protocol::CancelRequest& request) { cancellations_.push_back(request); }
  void run_begins_afresh() { cancellations_.clear(); }
  bool has_cancellations() const { return !cancellations_.empty(); }

  void command_starts(const std::string& program) {
    const Instant now = world_.now();
    if (program == "sbatch") {
      // One more than the burst, since the controller's idea of the time is a moment old.
      constexpr double burst = 21;
      const Duration each(1 / scenario_.submit_rate);
      paid_off_at_ = std::max(paid_off_at_, now) + each;
      world_.require(paid_off_at_ - now <= burst * each, "sbatch is called faster than `submit_rate`");
      ++sbatch_calls_;
    } else if (program == "squeue" || program == "sacct") {
      // One that was suspended in the middle of a turn finishes that turn by the time at which it began.
      if (world_.is_replaced) return;
      const Duration gap = now - std::exchange(polled_at_[program], now);
      world_.require(gap > scenario_.poll_interval - Duration(1e-6), "{} is called again after {:.2f} s",
                     program, gap.count());
    }
  }
  /// The submit rate is each controller's own.
  void controller_starts() { paid_off_at_ = world_.now(); }
  int sbatch_calls() const { return sbatch_calls_; }

  /// `states` has the tasks that the graph knows, and `without_worker` those that failed since no worker for
  /// them would start. Returns whether all are done.
  bool run_ends(const std::map<std::string, TaskState>& states, const std::set<std::string>& without_worker) {
    const auto state_of = [&](const std::string& task) {
      return states.contains(task) ? states.at(task) : TaskState::waiting;
    };
    const auto is_done = [&](const std::string& task) { return state_of(task) == TaskState::done; };
    bool all_done = true;
    for (const auto& [task, plan] : scenario_.tasks) {
      const Facts& facts = facts_[task];
      world_.require(!facts.is_running, "the run has ended while {} runs", task);
      all_done = all_done && is_done(task);
      if (is_done(task)) {
        world_.require(facts.has_succeeded, "{} is done, but its last script did not succeed", task);
      } else if (state_of(task) == TaskState::failed) {
        // Where Slurm has forgotten why, any kill counts as a loss, which has the lowest bound.
        world_.require(facts.failures > plan.retries || facts.kills > controller::most_losses ||
                           (without_worker.contains(task) && killed_workers_ >= 3),
                       "{} has failed after only {} failures and {} kills", task, facts.failures,
                       facts.kills);
        world_.require(!facts.is_on_record, "{} has failed, though its success was reported", task);
      } else if (!is_cancelled(task)) {
        const bool is_blocked = !std::all_of(plan.upstream.begin(), plan.upstream.end(), is_done);
        world_.require(is_blocked && state_of(task) == TaskState::waiting, "{} is lost: it ends as {}", task,
                       stint::name_of(state_of(task)));
      }
    }
    return all_done;
  }

 private:
  static constexpr std::int64_t unlimited = 1'000'000'000;

  struct Facts {
    bool is_running = false;
    bool has_succeeded = false;
    bool is_on_record = false;  ///< Its success is where the controller is bound to find it.
    bool has_started = false;
    int checkpoints = 0;
    int failures = 0;
    int kills = 0;
    Amounts draws;
  };
  struct Limit {
    std::int64_t amount = 0;
    Instant until = Instant::max();
  };

  void draw(const Amounts& draws, Instant since, const std::string& who) {
    for (const auto& [name, amount] : draws) {
      const std::int64_t used = used_[name] += amount;
      world_.require(used <= limit_since(name, since), "{} takes `{}` to {}, past its limit", who, name,
                     used);
    }
  }

  bool is_cancelled(const std::string& task) const {
    return std::any_of(cancellations_.begin(), cancellations_.end(),
                       [&](const protocol::CancelRequest& request) {
                         return request.selectors.empty() || graph::selects_any(request.selectors, task);
                       });
  }

  std::int64_t limit_since(const std::string& name, Instant time) const {
    if (!limits_.contains(name)) return unlimited;
    std::int64_t most = 0;
    for (const Limit& limit : limits_.at(name)) most = std::max(most, limit.until >= time ? limit.amount : 0);
    return most;
  }

  World& world_;
  const Scenario& scenario_;
  std::map<std::string, Facts> facts_;
  std::set<AttemptKey> attempts_;
  std::map<std::string, std::vector<Limit>> limits_;
  std::vector<protocol::CancelRequest> cancellations_;
  std::map<protocol::JobKey, Amounts> jobs_;
  int killed_workers_ = 0;
  Amounts used_;
  std::map<std::string, Instant> polled_at_;
  Instant paid_off_at_;
  int sbatch_calls_ = 0;
};

}  // namespace stint::simulation
