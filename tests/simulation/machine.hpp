#pragma once

#include <deque>

#include "worker.hpp"

namespace stint::simulation {

/// A model of src/local. It stands for the executor of each controller in turn, since workers outlive those.
class ModelMachine final : public protocol::Executor {
 public:
  explicit ModelMachine(Stage& stage) : stage_(stage), world_(stage.world) {}

  void forget_controller() {
    events_.clear();
    watched_.clear();
  }

  bool ready(Instant /*now*/) override { return true; }
  int largest_submission() const override { return 1; }

  void submit(const protocol::Submission& submission, Instant /*now*/) override {
    world_.controller_step("starting a local worker");
    const JobKey key{submission.token, 0};
    world_.log("a local worker is started for {}", name_of(key));
    running_[key] = &workers_.emplace_back(stage_, Allocation{.key = key},
                                           [this, key](const char* /*state*/) { end(key, Outcome::ok); });
    events_.emplace_back(protocol::Reply{submission.token, protocol::Reply::Kind::accepted, "local"});
    if (!world_.strikes(&Faults::preemption)) return;
    world_.after(world_.dice.seconds(0, 60),
                 [this, key] { kill(key, ModelWorker::Kill::outright, Outcome::lost); });
  }

  void cancel(std::vector<protocol::Cancellation> jobs, Instant /*now*/) override {
    world_.controller_step("stopping a local worker");
    for (const protocol::Cancellation& job : jobs)
      kill({job.token, 0}, ModelWorker::Kill::with_warning, Outcome::cancelled);
    events_.emplace_back(protocol::Cancelled{});
  }

  void watch(std::vector<protocol::Watch> submissions, bool /*urgent*/, Instant /*now*/) override {
    watched_ = std::move(submissions);
  }

  std::vector<protocol::ExecutorEvent> advance(Instant now) override {
    using Phase = protocol::JobStatus::Phase;
    protocol::QueueView view{.not_before = now};
    for (const auto& entry : running_) view.jobs.push_back({entry.first, "local", Phase::running});
    for (const auto& [key, outcome] : ended_)
      view.jobs.push_back({key, "local", Phase::ended, outcome, "it has ended", true});
    if (!watched_.empty()) events_.emplace_back(std::move(view));
    return std::exchange(events_, {});
  }

  bool busy() const override { return !events_.empty(); }
  const Cluster* cluster(Instant /*now*/, const std::string& /*name*/) override { return nullptr; }
  bool blames_memory(std::string_view /*log_tail*/) const override { return false; }
  protocol::CallCounts take_call_counts() override { return {}; }

 private:
  void kill(JobKey key, ModelWorker::Kill how, Outcome outcome) {
    if (!running_.contains(key)) return;
    world_.log("the local worker of {} is killed", name_of(key));
    running_.at(key)->kill(how, outcome == Outcome::lost);
    end(key, outcome);
  }

  void end(JobKey key, Outcome outcome) {
    if (running_.erase(key) > 0) ended_[key] = outcome;
  }

  Stage& stage_;
  World& world_;
  std::deque<ModelWorker> workers_;
  std::map<JobKey, ModelWorker*> running_;
  std::map<JobKey, Outcome> ended_;
  std::vector<protocol::Watch> watched_;
  std::vector<protocol::ExecutorEvent> events_;
};

}  // namespace stint::simulation
