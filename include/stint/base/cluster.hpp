#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stint/base/units.hpp"

namespace stint {

struct GpuSet {
  std::string type;  ///< Empty where the site names none.
  int count = 0;

  auto operator<=>(const GpuSet&) const = default;
};

struct Node {
  std::string name;
  int cpus = 0;
  Mebibytes mem;
  std::vector<GpuSet> gpus;
  std::vector<std::string> features;
  std::vector<std::uint32_t> partitions;  ///< Positions in Cluster::partitions.
  bool up = true;                         ///< False if down, drained or failed.
};

/// What a job gets if it asks for no memory. Neither is set where it gets all of the node's.
struct DefaultMemory {
  std::optional<Mebibytes> per_node;
  std::optional<Mebibytes> per_cpu;
};

struct Partition {
  std::string name;
  bool is_default = false;
  /// It is up, and open to this user's groups and to at least one of this user's accounts.
  bool usable = true;
  bool needs_reservation = false;
  /// It has rules that are not read, such as those of a QOS, and so may refuse a job that seems to fit.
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
};

/// The machines that a run may use.
struct Cluster {
  std::vector<Partition> partitions;
  std::vector<Node> nodes;
  std::string default_account;  ///< Empty if unknown.
};

}  // namespace stint
