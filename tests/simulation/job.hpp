#pragma once

#include "storage.hpp"

namespace stint::simulation {

/// What Slurm has given a job.
struct Allocation {
  std::string job_id;
  JobKey key;
  std::int64_t mem_mib = 0;
  std::int64_t cpus = 1;
  /// It is the second job of one sbatch call, and so outside the throttle of the first.
  bool is_duplicate = false;
};

/// A model of src/job: it claims, runs its members, reports, and lingers. It must outlive its events.
class ModelJob {
 public:
  enum class Kill { with_warning, outright, with_node };

  /// `on_exit` is given Slurm's state for a job that ends by itself.
  ModelJob(Stage& stage, Allocation allocation, std::function<void(const char*)> on_exit);
  /// With `is_fault`, it may cost the task that it hits one of its automatic retries.
  void kill(Kill how, bool is_fault);

 private:
  const protocol::TaskSpec& task() const { return members_.at(member_); }
  protocol::Ended blank_record(protocol::Ended::Kind kind) const;
  /// It does not happen once the job has ended.
  void after(Duration delay, std::function<void()> event);
  void claim(JobKey key);
  void begin_member();
  void run_script();
  void end_script(protocol::Ended::Kind kind);
  protocol::Ended stop_script(protocol::Ended::Kind kind);
  void end_member(protocol::Ended record);
  void linger();
  void report(const protocol::Report& report);
  void put_on_record(const std::vector<protocol::Message>& messages);
  void send_letter();
  void exit(const char* state);

  Stage& stage_;
  World& world_;
  Allocation allocation_;
  std::function<void(const char*)> on_exit_;
  Instant began_;
  Instant deadline_ = Instant::max();
  bool has_ended_ = false;
  bool has_failed_ = false;

  JobKey key_;  ///< What it works on, which changes with a hand-over.
  protocol::JobSettings settings_;
  std::vector<protocol::TaskSpec> members_;
  std::size_t member_ = 0;
  std::optional<Instant> script_began_;
  std::vector<protocol::Message> unsent_;
  Instant last_letter_shows_at_;
  /// Lone tasks whose success is in a letter alone, with when that shows.
  std::vector<std::pair<std::string, Instant>> in_the_post_;
};

}  // namespace stint::simulation
