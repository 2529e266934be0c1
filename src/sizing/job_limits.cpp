#include "job_limits.hpp"

#include <algorithm>

#include "stint/base/text.hpp"

namespace stint::sizing {
namespace {

using Amount = JobLimit::Amount;
using Per = JobLimit::Per;

/// What the request leaves to the site's default counts as the least that it can be.
double whole_amount(Amount amount, const Request& request) {
  switch (amount) {
    case Amount::minutes: return static_cast<double>(request.time.value_or(std::chrono::minutes(0)).count());
    case Amount::mem:
      return static_cast<double>(request.mem.value_or(Mebibytes()).count()) * request.node_count();
    case Amount::cpus: return request.total_cpus();
    case Amount::gpus: return static_cast<double>(request.gpus) * request.node_count();
    case Amount::nodes: return request.node_count();
    case Amount::jobs: break;
  }
  return 1;
}

double amount_counted(const JobLimit& limit, const Request& request) {
  const double whole = whole_amount(limit.amount, request);
  if (limit.per == Per::job_times_minutes) return whole * whole_amount(Amount::minutes, request);
  if (limit.per == Per::job) return whole;
  // Given only a number of tasks, Slurm may spread them over as many nodes.
  return limit.amount == Amount::cpus ? request.cpus.value_or(1) * request.ntasks_per_node.value_or(1)
                                      : whole / request.node_count();
}

}  // namespace

JobLimits::JobLimits(const Cluster& cluster)
    : default_account_(cluster.default_account), associations_(cluster.associations) {
  for (const Qos& qos : cluster.qos) qos_.emplace(to_lower(qos.name), qos);
}

const Qos* JobLimits::find_qos(const std::string& name) const {
  const auto found = qos_.find(to_lower(name));
  return found == qos_.end() ? nullptr : &found->second;
}

std::vector<const JobLimit*> JobLimits::in_force(const Request& request, const Partition& partition) const {
  if (associations_.empty() && qos_.empty()) return {};
  const std::string account = to_lower(request.account.empty() ? default_account_ : request.account);
  const Association* association = nullptr;
  for (const Association& other : associations_) {
    const bool suits =
        other.partition == partition.name || (other.partition.empty() && association == nullptr);
    if (other.account == account && suits) association = &other;
  }
  const Qos* first = find_qos(partition.qos);
  const Qos* second =
      find_qos(request.qos.empty() && association != nullptr ? association->default_qos : request.qos);
  if (second != nullptr && second->outranks_partition) std::swap(first, second);

  std::vector<const JobLimit*> limits;
  const auto add_unless_outranked = [&](const std::vector<JobLimit>& weaker) {
    for (const JobLimit& limit : weaker) {
      const auto is_same = [&](const JobLimit* other) {
        return other->amount == limit.amount && other->rule == limit.rule;
      };
      if (std::none_of(limits.begin(), limits.end(), is_same)) limits.push_back(&limit);
    }
  };
  if (first != nullptr) add_unless_outranked(first->limits);
  if (second != nullptr) add_unless_outranked(second->limits);
  if (association != nullptr) add_unless_outranked(association->limits);
  return limits;
}

const JobLimit* JobLimits::passed_by(const Request& request, const Partition& partition) const {
  for (const JobLimit* limit : in_force(request, partition)) {
    if (amount_counted(*limit, request) > static_cast<double>(limit->most)) return limit;
  }
  return nullptr;
}

std::optional<std::chrono::minutes> JobLimits::most_time(const Request& request,
                                                         const Partition& partition) const {
  std::optional<std::chrono::minutes> most = partition.max_time;
  for (const JobLimit* limit : in_force(request, partition)) {
    const double each_minute = limit->amount == Amount::minutes       ? 1
                               : limit->per == Per::job_times_minutes ? whole_amount(limit->amount, request)
                                                                      : 0;
    if (each_minute <= 0) continue;
    const std::chrono::minutes allowed(
        static_cast<std::int64_t>(static_cast<double>(limit->most) / each_minute));
    most = std::min(allowed, most.value_or(allowed));
  }
  return most;
}

}  // namespace stint::sizing
