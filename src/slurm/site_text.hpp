#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "call_budget.hpp"
#include "stint/base/cluster.hpp"

// What scontrol, sinfo and sacctmgr say about the site.
namespace stint::slurm {

inline constexpr std::string_view sinfo_columns = "%R|%T|%c|%m|%G|%N|%f";
inline constexpr std::string_view account_columns = "Cluster,Account,ParentName";

/// The defaults hold until the site has answered.
struct SiteFacts {
  std::string cluster_name;
  int largest_array = 1000;
  bool has_accounting = true;
  bool enforces_associations = false;
  bool enforces_limits = false;
  /// A partition's lists of accounts cover their subaccounts, as they do since 23.02.
  bool lists_cover_subaccounts = false;
  DefaultMemory default_mem;
  /// Slurm kills by the sum of resident sets, in which a shared page counts once for each process.
  bool sums_resident = false;
  std::optional<Allowance> allowance;  ///< What keeps well under the limit of `rl_enable`.
  /// How long an ended job is sure to stay in squeue.
  Duration ended_jobs_stay{0};
  enum class Preemption { none, by_partition, by_qos } preemption = Preemption::none;
};

/// From `scontrol show config`. Nothing if this is not its output.
std::optional<SiteFacts> parse_config(std::string_view output);

/// Each is empty if it is unknown.
struct ClusterTexts {
  std::string partitions;    ///< From `scontrol --oneliner show partition`.
  std::string nodes;         ///< From sinfo.
  std::string identity;      ///< From `id`.
  std::string associations;  ///< From sacctmgr, as are the next two.
  std::string qos;
  std::string accounts;
  std::string samples;  ///< From `scontrol --oneliner show node`, for the `sample_nodes`.
};

/// One node from each line of sinfo's output. sinfo does not tell what they reserve for the system.
std::vector<std::string> sample_nodes(std::string_view nodes);
bool names_accounts(std::string_view partitions);
/// If the user's groups or accounts are unknown, each partition counts as open.
Cluster parse_cluster(const ClusterTexts& texts, const SiteFacts& facts);
/// From the output of `id`. Empty if it has none.
std::string parse_user_name(std::string_view identity);

}  // namespace stint::slurm
