#include "variables.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "pseudo_file.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/job/run.hpp"

namespace stint::job {
namespace {

int own_number(const char* name) { return std::atoi(environment_variable(name).value_or("").c_str()); }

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

Variables Variables::of_process(int pid) {
  const std::string text = read_pseudo_file(fmt::format("/proc/{}/environ", pid));
  const auto entries = split(text, '\0');
  return Variables({entries.begin(), entries.end()});
}

bool Variables::has(std::string_view entry) const {
  return std::ranges::find(entries_, entry) != entries_.end();
}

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
  return environment_variable("SLURM_JOB_GPUS") || environment_variable("SLURM_STEP_GPUS") ||
         environment_variable("SLURM_GPUS_ON_NODE");
}

int own_node() { return own_number("SLURM_NODEID"); }
int nodes_of_own_job() {
  return own_job_id().submission.empty() ? 0 : std::max(1, own_number("SLURM_JOB_NUM_NODES"));
}

const std::optional<std::string>& own_partition() {
  static const auto name = environment_variable("SLURM_JOB_PARTITION");
  return name;
}

bool site_sums_resident() { return environment_variable("STINT_MEMORY_COUNT") == "resident"; }

std::vector<std::string> granted_gpus() {
  std::vector<std::string> gpus;
  if (!job_has_gpus()) return gpus;
  // The first two count as the job's programs do. A site may set neither.
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "SLURM_STEP_GPUS", "SLURM_JOB_GPUS"}) {
    const auto devices = gpus.empty() ? environment_variable(name) : std::nullopt;
    for (const std::string_view device : devices ? split(*devices, ',') : std::vector<std::string_view>())
      gpus.emplace_back(device);
  }
  const int unnamed = gpus.empty() ? own_number("SLURM_GPUS_ON_NODE") : 0;
  for (int device = 0; device < unnamed; ++device) gpus.push_back(std::to_string(device));
  return gpus;
}

Mebibytes granted_memory(int cpus) {
  return Mebibytes(std::max<std::int64_t>(own_number("SLURM_MEM_PER_NODE"),
                                          std::int64_t{own_number("SLURM_MEM_PER_CPU")} * cpus));
}

void take_grant(protocol::WorkerSettings& settings) {
  protocol::Resources& capacity = settings.capacity.value();
  capacity.cpus = std::max({1, capacity.cpus, own_number("SLURM_CPUS_ON_NODE")});
  if (capacity.mem == Mebibytes()) capacity.mem = granted_memory(capacity.cpus);
  if (capacity.mem == Mebibytes())
    capacity.mem = Mebibytes(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE) >> 20U);
  if (!job_has_gpus()) return;
  if (settings.gpus.empty()) settings.gpus = granted_gpus();
  capacity.gpus = static_cast<int>(settings.gpus.size());
}

void narrow_to_share(Variables& variables, const protocol::TaskSpec& task, int element) {
  const std::string cpus = std::to_string(task.share.cpus);
  for (const char* name :
       {"OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"})
    variables.set(name, cpus);
  for (const char* start : {"SLURM_MEM_PER_", "SLURM_GPUS", "SLURM_JOB_GPUS=", "SLURM_STEP_GPUS="})
    variables.remove(start);
  if (task.share.mem > Mebibytes())
    variables.set("SLURM_MEM_PER_NODE", std::to_string(task.share.mem.count()));
  if (task.share.gpus > 0) variables.set("SLURM_GPUS_ON_NODE", std::to_string(task.share.gpus));
  // Slurm lists the same devices for each maker's libraries.
  const auto devices =
      std::ranges::find(task.env, "CUDA_VISIBLE_DEVICES", &std::pair<std::string, std::string>::first);
  for (const char* name :
       {"ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK", "CUDA_VISIBLE_DEVICES"}) {
    if (variables.get(name)) variables.set(name, devices == task.env.end() ? "" : devices->second);
  }
  for (const char* name :
       {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NNODES", "SLURM_JOB_NUM_NODES", "SLURM_TASKS_PER_NODE"})
    variables.set(name, "1");
  for (const char* name : {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"}) variables.set(name, "0");
  const std::string job = variables.get("SLURM_JOB_ID").value_or("");
  variables.set("STINT_JOB_ID", job);
  if (task.starts_steps) return variables.set("SLURM_OVERLAP", "1");
  variables.set("SLURM_JOB_CPUS_PER_NODE", cpus);
  // Programs look for their first rank on the first node of the list.
  if (const auto node = variables.get("SLURMD_NODENAME")) {
    for (const char* name : {"SLURM_JOB_NODELIST", "SLURM_NODELIST", "SLURM_STEP_NODELIST"}) {
      if (variables.get(name)) variables.set(name, *node);
    }
  }
  // Programs name folders after it. This form can name no other job.
  const std::string own =
      job + "." + std::to_string(task.member) + (element > 0 ? "." + std::to_string(element) : "");
  for (const char* name : {"SLURM_JOB_ID", "SLURM_JOBID"}) variables.set(name, own);
}

Variables variables_for_tasks(Variables job) {
  const bool under_slurm = job.get("SLURM_JOB_ID").has_value();
  job.set("OMP_NUM_THREADS", std::to_string(under_slurm ? granted_cpus(job) : 1));
  // Otherwise what Python prints reaches the log late, and after a kill never.
  if (!job.get("PYTHONUNBUFFERED")) job.set("PYTHONUNBUFFERED", "1");
  // In Slurm 22.05 and 23.02, srun ignores the CPUs that sbatch was asked for.
  if (const auto cpus = job.get("SLURM_CPUS_PER_TASK")) job.set("SRUN_CPUS_PER_TASK", *cpus);
  // srun gives every node the name of the job's first, and bash keeps what it is given.
  if (job.get("HOSTNAME") && job.get("SLURM_STEP_ID")) job.set("HOSTNAME", host_name());
  // The array is stint's, and a script that took its index for its own would work on the wrong item.
  job.remove("SLURM_ARRAY_");
  // srun cannot use the token, and fails while it is set.
  if (under_slurm) job.remove("SLURM_JWT=");
  job.remove("STINT_MEMORY_COUNT=");
  return job;
}

}  // namespace stint::job
