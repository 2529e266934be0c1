#pragma once

#include <map>
#include <string>
#include <vector>

#include "stint/base/cluster.hpp"
#include "stint/base/request.hpp"

namespace stint::sizing {

/// The limits of a cluster's QOS and associations, combined as Slurm combines them.
class JobLimits {
 public:
  explicit JobLimits(const Cluster& cluster);

  /// The first limit that the request passes in this partition. Null if there is none.
  const JobLimit* passed_by(const Request& request, const Partition& partition) const;
  /// The longest that such a job may be there, by these limits and the partition's own.
  std::optional<std::chrono::minutes> most_time(const Request& request, const Partition& partition) const;

 private:
  std::vector<const JobLimit*> in_force(const Request& request, const Partition& partition) const;
  const Qos* find_qos(const std::string& name) const;

  std::string default_account_;
  std::vector<Association> associations_;
  std::map<std::string, Qos> qos_;
};

}  // namespace stint::sizing
