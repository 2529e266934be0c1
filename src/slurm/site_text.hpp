#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "stint/base/cluster.hpp"

// What scontrol, sinfo and sacctmgr say about the site.
namespace stint::slurm {

inline constexpr std::string_view sinfo_columns = "%R|%T|%c|%m|%G|%N|%f";
inline constexpr std::string_view association_columns = "DefaultAccount,Cluster,Account,Partition";

/// The defaults hold until the site has answered.
struct SiteFacts {
  std::string cluster_name;
  int largest_array = 1000;
  bool has_accounting = true;
  bool enforces_associations = false;
  DefaultMemory default_mem;
  /// It kills by the sum of resident sets, in which a shared page counts once for each process.
  bool sums_resident = false;
  /// How long an ended job is sure to stay in squeue.
  Duration ended_jobs_stay{0};
};

/// From `scontrol show config`. Nothing if this is not its output.
std::optional<SiteFacts> parse_config(std::string_view output);

struct ClusterTexts {
  std::string partitions;    ///< From `scontrol --oneliner show partition`.
  std::string nodes;         ///< From sinfo.
  std::string identity;      ///< From `id`. Empty if unknown.
  std::string associations;  ///< From sacctmgr. Empty if unknown.
};

/// What is unknown about the user closes no partition.
Cluster parse_cluster(const ClusterTexts& texts, const SiteFacts& facts);
/// From the output of `id`. Empty if it has none.
std::string parse_user_name(std::string_view identity);

}  // namespace stint::slurm
