#include "variables.hpp"

#include <algorithm>
#include <cstdlib>

namespace stint::job {
namespace {

/// The CPUs that Slurm gave each of the job's tasks on this node.
int granted_cpus(const Variables& job) {
  // A count such as `4(x2),3` starts with that of the first node, where the job runs.
  const auto count = [&](std::string_view name) {
    return std::max(1, std::atoi(job.get(name).value_or("").c_str()));
  };
  if (job.get("SLURM_CPUS_PER_TASK")) return count("SLURM_CPUS_PER_TASK");
  // Unless it was asked for a number of tasks, Slurm counts one for each CPU.
  const bool has_tasks = job.get("SLURM_NTASKS") || job.get("SLURM_NTASKS_PER_NODE");
  return std::max(1, count("SLURM_CPUS_ON_NODE") / (has_tasks ? count("SLURM_TASKS_PER_NODE") : 1));
}

}  // namespace

std::optional<std::string> Variables::get(std::string_view name) const {
  const std::string prefix = std::string(name) + '=';
  for (const std::string& entry : entries_) {
    if (entry.starts_with(prefix)) return entry.substr(prefix.size());
  }
  return std::nullopt;
}

void Variables::set(std::string_view name, std::string_view value) {
  const std::string prefix = std::string(name) + '=';
  remove(prefix);
  entries_.push_back(prefix + std::string(value));
}

void Variables::remove(std::string_view start) {
  std::erase_if(entries_, [&](const std::string& entry) { return entry.starts_with(start); });
}

protocol::JobId own_job_id() {
  const auto array = environment_variable("SLURM_ARRAY_JOB_ID");
  const auto element = environment_variable("SLURM_ARRAY_TASK_ID");
  if (array && element) return {*array, std::atoi(element->c_str())};
  return {environment_variable("SLURM_JOB_ID").value_or("")};
}

const std::string& own_host() {
  static const std::string name = environment_variable("SLURMD_NODENAME").value_or(host_name());
  return name;
}

const std::string& slot_mark() {
  static const std::string mark = std::to_string(random_bits());
  return mark;
}

bool spans_nodes() { return environment_variable("SLURM_JOB_NUM_NODES").value_or("1") != "1"; }
bool job_has_gpus() {
  return environment_variable("SLURM_JOB_GPUS") || environment_variable("SLURM_GPUS_ON_NODE");
}

Variables variables_for_tasks(Variables job) {
  const bool under_slurm = job.get("SLURM_JOB_ID").has_value();
  job.set("OMP_NUM_THREADS", std::to_string(under_slurm ? granted_cpus(job) : 1));
  // Otherwise what Python prints reaches the log late, and after a kill never.
  if (!job.get("PYTHONUNBUFFERED")) job.set("PYTHONUNBUFFERED", "1");
  // In Slurm 22.05 and 23.02, srun ignores the CPUs that sbatch was asked for.
  if (const auto cpus = job.get("SLURM_CPUS_PER_TASK")) job.set("SRUN_CPUS_PER_TASK", *cpus);
  // The array is stint's, and a script that took its index for its own would work on the wrong item.
  job.remove("SLURM_ARRAY_");
  // srun cannot use the token, and fails while it is set.
  if (under_slurm) job.remove("SLURM_JWT=");
  job.remove("STINT_MEMORY_COUNT=");
  return job;
}

}  // namespace stint::job
