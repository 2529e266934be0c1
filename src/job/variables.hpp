#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/protocol/job.hpp"

// The environment of a worker and of its tasks. Slurm's variables are read here alone.
namespace stint::job {

/// The NAME=VALUE entries of an environment.
class Variables {
 public:
  explicit Variables(std::vector<std::string> entries) : entries_(std::move(entries)) {}

  /// Those that a process was started with. One that has just ended has none.
  static Variables of_process(int pid);

  bool has(std::string_view entry) const;
  std::optional<std::string> get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  /// Removes the entries that start with this text.
  void remove(std::string_view start);
  const std::vector<std::string>& entries() const { return entries_; }

 private:
  std::vector<std::string> entries_;
};

protocol::JobId own_job_id();
/// The node's name, as the scheduler knows it.
const std::string& own_host();
/// Tells the processes of this slot's tasks from their neighbours', also where srun has started them.
inline constexpr std::string_view slot_variable = "STINT_JOB_SLOT";
const std::string& slot_mark();
bool spans_nodes();
bool job_has_gpus();
/// Those that the job was given on this node, as its programs name them.
std::vector<std::string> granted_gpus();
/// Zero if it has all of the node's.
Mebibytes granted_memory(int cpus);
/// Nothing outside a job.
const std::optional<std::string>& own_partition();
/// Whether the site counts a shared page once for each process, as the controller has read in its
/// configuration.
bool site_sums_resident();
inline void end_steps_with_any_rank(Variables& task) { task.set("SLURM_KILL_BAD_EXIT", "1"); }

/// Fills in what the job was given on this node. See WorkerSettings::uses_grant.
void take_grant(protocol::WorkerSettings& settings);
/// Makes the variables speak of one task's share of a job that others run in too.
void narrow_to_share(Variables& variables, const protocol::TaskSpec& task, int element);

/// What a job's tasks inherit of the job's own variables.
Variables variables_for_tasks(Variables job);

}  // namespace stint::job
