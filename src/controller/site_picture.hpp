#pragma once

#include <map>
#include <set>
#include <string>

#include "retry.hpp"
#include "stint/sizing/offers.hpp"

namespace stint::controller {

/// The nodes on which workers for some task could run.
struct WorkerNodes {
  protocol::Resources size;
  std::size_t count = 0;
  bool are_exclusive = false;
  std::optional<std::chrono::minutes> default_time;
  std::optional<std::chrono::minutes> longest_job;
};

/// One reading of a cluster, and what follows from it for a request. Each `Need` has `sbatch_args` taken in.
class SitePicture {
 public:
  static constexpr std::string_view automatic = "auto";

  SitePicture(const Cluster& cluster, const std::vector<std::string>& candidates,
              const std::map<std::string, Mebibytes>& gpu_memory);

  std::uint64_t reading() const { return reading_; }
  bool knows_nodes() const { return !nodes_.empty(); }
  /// Lowers the ceilings to the most that can start. `chosen` has only the amounts that the user chose.
  void lower(Ceilings& ceilings, const sizing::Need& chosen) const;
  /// The longest job into which such tasks may be put together.
  std::optional<std::chrono::minutes> longest_job(const sizing::Need& need) const;
  /// What a job gets there if it asks for no memory.
  DefaultMemory default_memory(const std::string& partition) const;
  /// Where the task goes, if it fits anywhere.
  std::optional<sizing::Offer> place(const sizing::Need& need) const {
    return market_.best_hope(resolved(need));
  }
  /// The other partitions that would do as well as the need's own.
  std::vector<std::string> alternatives(const sizing::Need& need) const { return market_.alternatives(need); }
  /// That of the largest type of GPU that the need can get. Nothing if the settings name none.
  std::optional<Mebibytes> most_gpu_memory(sizing::Need need) const;
  /// Of the nodes that fit, the kind with the most CPUs in all. Nothing if none is known to.
  std::optional<WorkerNodes> worker_nodes(const sizing::Need& need) const;
  /// Whether it can start within the limits of its QOS and account.
  bool allows(const sizing::Need& need) const { return !market_.offers(resolved(need), 1).empty(); }
  std::string why_nothing_fits(const sizing::Need& need) const;
  /// A limit of zero on the user's jobs, in words. Empty if there is none.
  std::string ban_on(const sizing::Need& need) const;
  /// Whether the task could run without this node.
  bool can_spare(const std::string& node, const sizing::Need& need) const;

 private:
  sizing::Need resolved(sizing::Need need) const;
  /// If the user's own request passes a limit, then either it does not apply or Slurm will say so.
  sizing::Need within_own_limits(const sizing::Need& need) const;

  sizing::Market market_;
  std::uint64_t reading_;
  std::string default_partition_;
  std::map<std::string, Partition> partitions_;
  std::set<std::string> nodes_;
  std::set<Mebibytes> gpu_sizes_;
};

}  // namespace stint::controller
