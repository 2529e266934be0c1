#include "site_picture.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace stint::controller {

SitePicture::SitePicture(const Cluster& cluster, const std::vector<std::string>& candidates,
                         const std::map<std::string, Mebibytes>& gpu_memory)
    : market_(cluster, candidates, gpu_memory), reading_(cluster.reading) {
  for (const Partition& partition : cluster.partitions) {
    if (partition.is_default) default_partition_ = partition.name;
    partitions_[partition.name] = partition;
  }
  for (const Node& node : cluster.nodes) nodes_.insert(node.name);
  for (const auto& entry : gpu_memory) gpu_sizes_.insert(entry.second);
}

sizing::Need SitePicture::resolved(sizing::Need need) const {
  if (need.request.partition == automatic) {
    need.request.partition.clear();
  } else if (need.request.partition.empty()) {
    need.request.partition = default_partition_;
  }
  return need;
}

sizing::Need SitePicture::within_own_limits(const sizing::Need& need) const {
  sizing::Need own = resolved(need);
  own.ignores_limits = market_.limit_in_the_way(own) != nullptr;
  return own;
}

void SitePicture::lower(Ceilings& ceilings, const sizing::Need& chosen) const {
  const sizing::Need need = within_own_limits(chosen);
  const std::string where = need.request.partition.empty()
                                ? "any usable partition"
                                : fmt::format("partition `{}`", need.request.partition);
  const auto source = [&](const sizing::Need& just_past, const std::string& otherwise) {
    const JobLimit* limit = market_.limit_in_the_way(just_past);
    return limit != nullptr ? "the limit " + limit->words : otherwise + where;
  };
  if (const auto most = market_.most_memory(need)) {
    sizing::Need larger = need;
    larger.request.mem = Mebibytes(most->count() + 1);
    ceilings.lower_mem(most, source(larger, "the largest node of "));
  }
  if (const auto most = market_.most_time(need)) {
    sizing::Need longer = need;
    longer.request.time = *most + std::chrono::minutes(1);
    ceilings.lower_time(most, source(longer, "the time limit of "));
  }
}

std::optional<std::chrono::minutes> SitePicture::longest_job(const sizing::Need& need) const {
  return market_.most_time(within_own_limits(need));
}

std::optional<Mebibytes> SitePicture::most_gpu_memory(sizing::Need need) const {
  for (auto size = gpu_sizes_.rbegin(); size != gpu_sizes_.rend(); ++size) {
    need.gpu_mem = *size;
    if (place(need)) return *size;
  }
  return std::nullopt;
}

DefaultMemory SitePicture::default_memory(const std::string& partition) const {
  const auto found = partitions_.find(partition.empty() ? default_partition_ : partition);
  return found == partitions_.end() ? DefaultMemory() : found->second.default_mem;
}

std::optional<WorkerNodes> SitePicture::worker_nodes(const sizing::Need& need) const {
  constexpr std::size_t most_kinds = 64;
  std::vector<sizing::Offer> offers = market_.offers(resolved(need), most_kinds);
  if (const auto hope = offers.empty() ? place(need) : std::nullopt) offers.push_back(*hope);
  if (offers.empty()) return std::nullopt;
  const sizing::Offer& best = *std::ranges::max_element(offers, {}, [](const sizing::Offer& offer) {
    return offer.nodes * static_cast<std::size_t>(offer.cpus);
  });
  const Partition& partition = partitions_.at(best.partition);
  const auto longest = longest_job(need);
  const auto by_default = partition.default_time && longest ? std::min(partition.default_time, longest)
                          : partition.default_time          ? partition.default_time
                                                            : longest;
  return WorkerNodes{{best.cpus, best.mem, best.gpus},
                     std::max<std::size_t>(1, best.nodes),
                     partition.is_exclusive,
                     by_default,
                     longest};
}

std::string SitePicture::why_nothing_fits(const sizing::Need& need) const {
  const sizing::Need placed = resolved(need);
  const std::string why = market_.why_nothing_fits(placed);
  if (need.request.partition == automatic) return why;
  return fmt::format("in partition `{}`, {}; `partition = \"auto\"` looks at the others",
                     placed.request.partition, why);
}

std::string SitePicture::ban_on(const sizing::Need& need) const {
  const Request& request = need.request;
  const JobLimit* limit = market_.limit_in_the_way(
      resolved({{.partition = request.partition, .account = request.account, .qos = request.qos}}));
  return limit != nullptr && limit->amount == JobLimit::Amount::jobs ? limit->words : "";
}

bool SitePicture::can_spare(const std::string& node, const sizing::Need& need) const {
  const auto offers = market_.offers(resolved(need), 2);
  const auto wanted = static_cast<std::size_t>(need.request.node_count());
  // Two offers may be the same nodes in two partitions.
  const bool has_more =
      !offers.empty() &&
      (offers.front().nodes > wanted || (offers.size() > 1 && offers[0].partition == offers[1].partition));
  return has_more && nodes_.contains(node) && !need.request.ntasks;
}

}  // namespace stint::controller
