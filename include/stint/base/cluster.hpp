#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/units.hpp"

namespace stint {

struct GpuSet {
  std::string type;  ///< Empty where the site names none.
  int count = 0;

  auto operator<=>(const GpuSet&) const = default;
};

/// A generic resource other than GPUs.
struct Gres {
  std::string name;
  std::string type;
  std::int64_t count = 0;

  /// From `nvme`, `nvme:10` or `bandwidth:lustre:4G`.
  static Gres parse(std::string_view text);
  auto operator<=>(const Gres&) const = default;
};

struct Node {
  std::string name;
  int cpus = 0;
  Mebibytes mem;  ///< Like `cpus`, less what is reserved for the system.
  std::vector<GpuSet> gpus;
  std::vector<std::string> features;
  std::vector<std::uint32_t> partitions;  ///< Positions in Cluster::partitions.
  bool up = true;                         ///< False if down, drained or failed.
  bool is_full = false;                   ///< All of its CPUs were taken when it was read.
  std::vector<Gres> gres;
};

/// What a job gets if it asks for no memory. Neither is set where it gets all of the node's.
struct DefaultMemory {
  std::optional<Mebibytes> per_node;
  std::optional<Mebibytes> per_cpu;
};

/// A limit of a QOS or an association, past which one job can never start.
struct JobLimit {
  /// Memory is in MiB. `jobs` counts the job itself, so only a limit of zero is passed.
  enum class Amount { minutes, mem, cpus, gpus, nodes, jobs };
  enum class Per { job, node, job_times_minutes };

  Amount amount = Amount::jobs;
  Per per = Per::job;
  std::int64_t most = 0;
  std::string
      rule;  ///< As in `MaxTRES`. If owners share a rule and amount, the first in Slurm's order holds.
  std::string words;  ///< As in "MaxTRES mem=300M of QOS `normal`".
};

struct Qos {
  std::string name;
  bool outranks_partition = false;
  std::vector<JobLimit> limits;
};

/// An account that the user may charge.
struct Association {
  std::string account;
  std::string partition;  ///< Empty for all.
  std::string default_qos;
  std::vector<JobLimit> limits;
};

struct Partition {
  std::string name;
  bool is_default = false;
  /// It is up, and open to this user's groups and to at least one of this user's accounts.
  bool usable = true;
  /// It is not `usable`, but may take a job all the same: it is down for now, or may admit a parent account.
  bool is_last_resort = false;
  bool needs_reservation = false;
  bool is_exclusive = false;    ///< Each job gets whole nodes.
  bool is_preemptible = false;  ///< Its jobs give way to those of another partition.
  /// It has rules that are not read, such as a QOS's limits on all jobs together, and so may refuse a job
  /// that seems to fit.
  bool has_hidden_rules = false;
  std::optional<std::chrono::minutes> max_time;
  std::optional<std::chrono::minutes> default_time;
  DefaultMemory default_mem;
  std::optional<Mebibytes> max_mem_per_node;
  std::optional<int> max_cpus_per_node;
  std::optional<int> max_nodes;
  std::vector<std::string> allowed_accounts;  ///< Empty means all.
  std::vector<std::string> denied_accounts;
  std::vector<std::string> allowed_qos;  ///< Empty means all.
  std::vector<std::string> denied_qos;
  std::string qos;  ///< Its limits hold for every job in the partition.
};

/// The machines that a run may use.
struct Cluster {
  std::vector<Partition> partitions;
  std::vector<Node> nodes;      ///< Empty where the site keeps them private.
  std::string default_account;  ///< Empty if unknown.
  // These two are empty unless the site enforces limits.
  std::vector<Association> associations;
  std::vector<Qos> qos;
  std::uint64_t reading = 0;  ///< Changes whenever the rest is read again.
};

}  // namespace stint
