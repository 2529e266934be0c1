#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stint/base/cluster.hpp"
#include "stint/base/request.hpp"

namespace stint::sizing {

struct Need {
  /// An empty partition means any candidate. A comma list means those, candidates or not.
  Request request;
  std::optional<Mebibytes> gpu_mem;  ///< The least for each GPU.
  bool ignores_limits = false;       ///< Those of QOS and associations.
};

/// Nodes of one size in one partition. `cpus` and `mem` are within the partition's limits.
struct Offer {
  std::string partition;
  std::string gpu_type;
  int cpus = 0;
  Mebibytes mem;
  int gpus = 0;
  /// Those that fit and are up. For a job of several nodes, smaller ones that fit count too.
  std::size_t nodes = 0;
  std::optional<std::chrono::minutes> max_time;

  bool operator==(const Offer&) const = default;
};

struct Inventory;

/// Where requests fit. It keeps no reference to the cluster, and copies are cheap.
class Market {
 public:
  /// No `candidates` means every usable partition that is not preemptible. `gpu_memory` is by GPU type.
  Market(const Cluster& cluster, const std::vector<std::string>& candidates,
         const std::map<std::string, Mebibytes>& gpu_memory);

  /// The tightest fit first. The search stops at `limit`, which never changes the order.
  std::vector<Offer> offers(const Need& need, std::size_t limit) const;
  /// The first offer. Failing that, one on nodes that are down, and then one past the limits of a QOS or an
  /// association, since the site may give the job another QOS than its default.
  std::optional<Offer> best_hope(Need need) const;
  /// The other candidates in which the need fits, the tightest first. It leaves out those that would give it
  /// GPU nodes or whole nodes for nothing, or less time by default, than its own partition.
  std::vector<std::string> alternatives(Need need) const;
  /// The limit that keeps the need from every place where it fits. Null if there is none.
  const JobLimit* limit_in_the_way(Need need) const;
  /// For a need with no offers: what stands in the way, and the largest that exists.
  std::string why_nothing_fits(const Need& need) const;

  // Ceilings for growth, with the rest of the need kept. Nothing means unlimited or unknown.
  std::optional<Mebibytes> most_memory(const Need& need) const;
  std::optional<std::chrono::minutes> most_time(const Need& need) const;

 private:
  std::shared_ptr<const Inventory> inventory_;
};

}  // namespace stint::sizing
