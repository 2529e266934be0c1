#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "job_limits.hpp"
#include "stint/base/cluster.hpp"
#include "stint/sizing/offers.hpp"

namespace stint::sizing {

/// Nodes that differ only in name and state. Its lists are positions in the inventory's.
struct Batch {
  std::uint32_t features = 0;
  std::uint32_t membership = 0;
  std::uint32_t gres = 0;
  std::size_t up = 0;
  std::size_t down = 0;
};

/// Nodes of one size.
struct Shape {
  int cpus = 0;
  Mebibytes mem;
  GpuSet gpus;
  std::optional<Mebibytes> gpu_mem;
  std::vector<Batch> batches;
};

/// A cluster with identical nodes counted together. Nothing in it grows with nodes times partitions.
struct Inventory {
  Inventory(const Cluster& cluster, const std::vector<std::string>& candidates,
            const std::map<std::string, Mebibytes>& gpu_memory);

  std::vector<Partition> partitions;
  std::vector<bool> is_candidate;
  bool knows_nodes = false;
  std::vector<bool> has_gpus;
  std::string default_account;
  JobLimits limits;
  std::vector<std::vector<std::string>> feature_lists;
  std::vector<std::vector<std::uint32_t>> memberships;  ///< Lists of partitions.
  std::vector<std::vector<Gres>> gres_lists;
  // Both are sorted from the smallest node.
  std::vector<Shape> whole_nodes;  ///< Each node once, with all of its GPUs.
  std::vector<Shape> by_gpu_type;  ///< Each node once for each type of GPU in it.
};

/// The need with the GPUs of its `gres` moved to `gpus`, and a GPU if it names a kind but no count.
Need with_gpus_counted(Need need);
/// `all` includes the nodes that are down, and the partitions of last resort.
enum class Nodes { up, all };
/// Positions of the partitions that the request may use, the preferred first.
std::vector<std::uint32_t> open_partitions(const Inventory& inventory, const Request& request, Nodes nodes);

/// `need` comes from with_gpus_counted().
std::vector<Offer> search(const Inventory& inventory, const Need& need, Nodes nodes, std::size_t limit);
/// The largest amount up to `ceiling` that has an offer once `set` has put it in the need, or 0.
std::int64_t largest_offered(const Inventory& inventory, Need need, Nodes nodes, std::int64_t ceiling,
                             void (*set)(Need&, std::int64_t));
std::optional<Mebibytes> most_memory(const Inventory& inventory, const Need& need, Nodes nodes);

}  // namespace stint::sizing
