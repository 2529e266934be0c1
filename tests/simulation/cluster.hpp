#pragma once

#include <deque>

#include "stint/slurm/commands.hpp"
#include "worker.hpp"

namespace stint::simulation {

/// A model of Slurm, behind its commands. What a command has set going outlives the command.
class ModelCluster final : public slurm::Commands {
 public:
  explicit ModelCluster(Stage& stage) : stage_(stage), world_(stage.world), site_(stage.scenario.site) {}

  slurm::CommandId start(const std::vector<std::string>& argv) override;
  std::vector<slurm::CommandResult> collect() override { return std::exchange(results_, {}); }
  void kill(slurm::CommandId id) override { awaited_.erase(id); }
  /// The controller has died, and its commands answer to nobody.
  void orphan_commands();

 private:
  using Argv = std::vector<std::string>;

  struct Array {
    std::string id;
    std::string name;
    int size = 1;
    int throttle = 0;
    int running = 0;
    std::optional<Duration> time_limit;
  };
  struct Job {
    Array* array;
    Allocation allocation;
    Instant eligible_at;
    std::string state = "PENDING";
    std::optional<Instant> ended_at;
    ModelWorker* process = nullptr;
    bool leaves_no_trace = false;
  };

  slurm::CommandResult execute(const Argv& argv);
  slurm::CommandResult sbatch(const Argv& argv);
  void enqueue(const Argv& argv, bool is_duplicate);
  void scancel(const Argv& argv);
  std::string squeue() const;
  slurm::CommandResult sacct(const Argv& argv) const;

  void schedule();
  void run(Job& job);
  /// `event` happens only if the job is still in the same run by then.
  void while_running(Job& job, Duration delay, std::function<void()> event);
  void kill_job(Job& job, const char* state, bool is_fault);
  void end(Job& job, const char* state, bool may_requeue);

  Stage& stage_;
  World& world_;
  const Site& site_;
  std::deque<Array> arrays_;
  std::deque<Job> jobs_;
  std::deque<ModelWorker> processes_;
  int running_ = 0;
  std::uint64_t commands_ = 0;
  std::set<slurm::CommandId> awaited_;
  std::vector<slurm::CommandResult> results_;
};

}  // namespace stint::simulation
