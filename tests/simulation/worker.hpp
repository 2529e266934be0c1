#pragma once

#include "job/task_queue.hpp"
#include "storage.hpp"

namespace stint::simulation {

/// What a worker has been given.
struct Allocation {
  std::string job_id;  ///< Empty on the controller's machine.
  JobKey key;
  std::int64_t mem_mib = 0;
  std::int64_t cpus = 1;
  /// It is the second job of one sbatch call, and so outside the throttle of the first.
  bool is_duplicate = false;
};

/// The real job::TaskQueue, with a model of the rest of src/job around it. It must outlive its events.
class ModelWorker {
 public:
  enum class Kill { with_warning, outright, with_node };

  /// `on_exit` is given Slurm's state for a job that ends by itself.
  ModelWorker(Stage& stage, Allocation allocation, std::function<void(const char*)> on_exit);
  /// With `is_fault`, it may cost the tasks that it hits one of their automatic retries.
  void kill(Kill how, bool is_fault);

 private:
  struct Script {
    protocol::TaskSpec task;
    Instant began;
    std::int64_t used_mib = 0;
  };

  bool is_here() const { return allocation_.job_id.empty(); }
  /// It does not happen once the worker has ended.
  void after(Duration delay, std::function<void()> event);
  void claim();
  /// One turn of its loop.
  void work();
  void read_orders();
  void run_script(protocol::TaskSpec task);
  void end_script(int member, protocol::Ended::Kind kind);
  void stop_script(int member, protocol::Ended::Kind kind, int exit_status = 1);
  /// Evicts pooled tasks for as long as its queue says.
  void watch_memory();
  void stop_all();
  void report_given_back();
  void send_reports();
  void leave();

  Stage& stage_;
  World& world_;
  Allocation allocation_;
  std::function<void(const char*)> on_exit_;
  Instant began_;
  Instant busy_at_;
  bool has_ended_ = false;
  bool has_failed_ = false;
  bool is_revoked_ = false;

  protocol::WorkerSettings settings_;
  std::optional<job::TaskQueue> queue_;
  std::size_t orders_read_ = 0;
  std::map<int, Script> scripts_;
  std::map<int, std::pair<std::string, Instant>> given_;  ///< Each task's id, and when it came.
  std::vector<protocol::Message> unsent_;
  Instant last_report_shows_at_;
  /// Tasks whose success has been sent, with when that shows.
  std::vector<std::pair<std::string, Instant>> in_the_post_;
};

}  // namespace stint::simulation
