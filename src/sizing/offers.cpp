#include "stint/sizing/offers.hpp"

#include <algorithm>
#include <limits>

#include "constraint.hpp"
#include "inventory.hpp"
#include "stint/base/text.hpp"

namespace stint::sizing {
namespace {

std::int64_t positive(std::optional<int> count) { return std::max(count.value_or(1), 1); }

/// How a job is spread over the nodes of one partition.
struct Spread {
  std::int64_t nodes = 1;  ///< At least.
  std::int64_t tasks = 1;
  std::int64_t cpus_per_task = 1;
  std::int64_t cpus_per_node = 1;  ///< At least.
};

Spread spread_of(const Request& request, const Partition& partition) {
  Spread spread{.nodes = positive(request.nodes), .cpus_per_task = positive(request.cpus)};
  const std::int64_t per_node = positive(request.ntasks_per_node);
  spread.tasks = request.ntasks ? positive(request.ntasks) : per_node * spread.nodes;
  if (!request.nodes && request.ntasks_per_node) spread.nodes = divide_up(spread.tasks, per_node);
  // Given only a number of tasks, Slurm takes as many nodes as they need.
  const bool is_free = !request.nodes && !request.ntasks_per_node;
  const std::int64_t widest = !is_free              ? spread.nodes
                              : partition.max_nodes ? positive(partition.max_nodes)
                                                    : spread.tasks;
  spread.cpus_per_node = divide_up(spread.tasks, widest) * spread.cpus_per_task;
  return spread;
}

/// The nodes found so far that one job could have together.
struct Tally {
  std::int64_t nodes = 0;
  std::int64_t tasks = 0;
  std::vector<std::size_t> for_quota;
};

/// Goes through node sizes from the smallest. A job of several nodes is offered the shape at which enough
/// nodes have been found, since that is the largest that it must take.
class Search {
 public:
  Search(const Inventory& inventory, const Need& need, const Constraint& constraint, Nodes nodes)
      : inventory_(inventory),
        need_(need),
        constraint_(constraint),
        nodes_(nodes),
        is_typed_(need.gpu_mem || !need.request.gpu_type.empty()) {
    if (need.request.gres.empty() || !inventory.knows_nodes) return;
    for (const std::string_view item : split(need.request.gres, ',')) gres_.push_back(Gres::parse(item));
    std::erase_if(gres_, [](const Gres& wanted) { return wanted.name == "none"; });
  }

  std::vector<Offer> run(std::size_t limit) {
    std::vector<std::uint32_t> open = open_partitions(inventory_, need_.request, nodes_);
    std::erase_if(open,
                  [&](std::uint32_t position) { return !within_limits(inventory_.partitions[position]); });
    std::vector<Offer> found;
    for (const Shape& shape : is_typed_ ? inventory_.by_gpu_type : inventory_.whole_nodes) {
      if (!is_large_enough(shape)) continue;
      for (const std::uint32_t position : open) {
        if (found.size() == limit) return found;
        if (auto offer = offer_of(shape, position)) found.push_back(std::move(*offer));
      }
    }
    return found;
  }

 private:
  bool within_limits(const Partition& partition) const {
    const Request& request = need_.request;
    return !(partition.max_time && request.time > partition.max_time) &&
           !(partition.max_mem_per_node && request.mem > partition.max_mem_per_node) &&
           !(partition.max_nodes && spread_of(request, partition).nodes > *partition.max_nodes) &&
           (need_.ignores_limits || inventory_.limits.passed_by(request, partition) == nullptr);
  }

  bool has_gres(const Batch& batch) const {
    return std::ranges::all_of(gres_, [&](const Gres& wanted) {
      std::int64_t count = 0;
      for (const Gres& own : inventory_.gres_lists[batch.gres])
        count += own.name == wanted.name && (wanted.type.empty() || own.type == wanted.type) ? own.count : 0;
      return count >= wanted.count;
    });
  }

  bool is_large_enough(const Shape& shape) const {
    const Request& request = need_.request;
    return request.mem <= shape.mem && request.gpus <= shape.gpus.count && need_.gpu_mem <= shape.gpu_mem &&
           (request.gpu_type.empty() || to_lower(request.gpu_type) == to_lower(shape.gpus.type));
  }

  std::optional<Offer> offer_of(const Shape& shape, std::uint32_t position) {
    const Partition& partition = inventory_.partitions[position];
    const Spread spread = spread_of(need_.request, partition);
    const int cpus = std::min(shape.cpus, partition.max_cpus_per_node.value_or(shape.cpus));
    if (cpus < spread.cpus_per_node) return std::nullopt;
    const std::int64_t tasks_per_node = cpus / spread.cpus_per_task;
    const std::string_view type = is_typed_ ? std::string_view(shape.gpus.type) : std::string_view();
    std::int64_t nodes = 0;
    for (std::size_t variant = 0; variant < constraint_.variants(); ++variant) {
      Tally& tally = tallies_[{position, type, variant}];
      const std::int64_t added = count_nodes(shape, position, variant, tally.for_quota);
      tally.nodes += added;
      tally.tasks += added * tasks_per_node;
      if (added == 0 || !is_enough(tally, spread)) continue;
      const bool one_node_does = spread.nodes == 1 && spread.tasks <= tasks_per_node;
      nodes = std::max(nodes, one_node_does ? added : tally.nodes);
    }
    if (nodes == 0) return std::nullopt;
    return Offer{.partition = partition.name,
                 .gpu_type = shape.gpus.type,
                 .cpus = cpus,
                 .mem = std::min(shape.mem, partition.max_mem_per_node.value_or(shape.mem)),
                 .gpus = shape.gpus.count,
                 .nodes = static_cast<std::size_t>(nodes),
                 .max_time = need_.ignores_limits ? partition.max_time
                                                  : inventory_.limits.most_time(need_.request, partition)};
  }

  std::int64_t count_nodes(const Shape& shape, std::uint32_t partition, std::size_t variant,
                           std::vector<std::size_t>& for_quota) const {
    for_quota.resize(constraint_.quotas().size());
    std::size_t total = 0;
    for (const Batch& batch : shape.batches) {
      const auto& members = inventory_.memberships[batch.membership];
      const auto& features = inventory_.feature_lists[batch.features];
      if (std::find(members.begin(), members.end(), partition) == members.end()) continue;
      if (!constraint_.admits(features, variant) || !has_gres(batch)) continue;
      const std::size_t count = batch.up + (nodes_ == Nodes::all ? batch.down : 0);
      total += count;
      for (std::size_t i = 0; i < for_quota.size(); ++i) {
        if (constraint_.counts_for(constraint_.quotas()[i], features)) for_quota[i] += count;
      }
    }
    return static_cast<std::int64_t>(total);
  }

  bool is_enough(const Tally& tally, const Spread& spread) const {
    for (std::size_t i = 0; i < tally.for_quota.size(); ++i) {
      if (tally.for_quota[i] < constraint_.quotas()[i].nodes) return false;
    }
    return tally.nodes >= spread.nodes && tally.tasks >= spread.tasks;
  }

  const Inventory& inventory_;
  const Need& need_;
  const Constraint& constraint_;
  Nodes nodes_;
  bool is_typed_;
  std::vector<Gres> gres_;
  /// By partition, GPU type and variant of the constraint.
  std::map<std::tuple<std::uint32_t, std::string_view, std::size_t>, Tally> tallies_;
};

}  // namespace

std::vector<Offer> search(const Inventory& inventory, const Need& need, Nodes nodes, std::size_t limit) {
  const auto constraint = Constraint::parse(need.request.constraint);
  if (!constraint) return {};
  return Search(inventory, need, *constraint, nodes).run(limit);
}

std::int64_t largest_offered(const Inventory& inventory, Need need, Nodes nodes, std::int64_t ceiling,
                             void (*set)(Need&, std::int64_t)) {
  std::int64_t fits = 0;
  while (fits < ceiling) {
    const std::int64_t middle = ceiling - (ceiling - fits) / 2;
    set(need, middle);
    if (search(inventory, need, nodes, 1).empty()) {
      ceiling = middle - 1;
    } else {
      fits = middle;
    }
  }
  return fits;
}

std::optional<Mebibytes> most_memory(const Inventory& inventory, const Need& need, Nodes nodes) {
  Mebibytes ceiling;
  for (const Shape& shape : inventory.whole_nodes) ceiling = std::max(ceiling, shape.mem);
  const std::int64_t most =
      largest_offered(inventory, need, nodes, ceiling.count(),
                      [](Need& other, std::int64_t amount) { other.request.mem = Mebibytes(amount); });
  // Slurm shows 1 MiB for a node whose memory was never configured.
  return most > 1 ? std::optional(Mebibytes(most)) : std::nullopt;
}

Market::Market(const Cluster& cluster, const std::vector<std::string>& candidates,
               const std::map<std::string, Mebibytes>& gpu_memory)
    : inventory_(std::make_shared<Inventory>(cluster, candidates, gpu_memory)) {}

std::vector<Offer> Market::offers(const Need& need, std::size_t limit) const {
  return search(*inventory_, with_gpus_counted(need), Nodes::up, limit);
}

std::optional<Offer> Market::best_hope(Need need) const {
  need = with_gpus_counted(std::move(need));
  for (const bool ignores_limits : {need.ignores_limits, true}) {
    need.ignores_limits = ignores_limits;
    for (const Nodes nodes : {Nodes::up, Nodes::all}) {
      if (auto found = search(*inventory_, need, nodes, 1); !found.empty()) return std::move(found.front());
    }
  }
  return std::nullopt;
}

std::vector<std::string> Market::alternatives(Need need) const {
  constexpr std::size_t most_alternatives = 7;
  const Inventory& inventory = *inventory_;
  const auto own = std::ranges::find(inventory.partitions, need.request.partition, &Partition::name);
  if (own == inventory.partitions.end()) return {};
  need = with_gpus_counted(std::move(need));
  need.request.partition.clear();
  const auto unasked_time = [](const Partition& partition) {
    return partition.default_time.value_or(partition.max_time.value_or(std::chrono::minutes::max()));
  };
  const std::vector<Offer> found =
      search(inventory, need, Nodes::up, std::numeric_limits<std::size_t>::max());
  const bool spares_gpus = !found.empty() && found.front().gpus == 0;
  std::vector<std::string> names;
  for (const Offer& offer : found) {
    const Partition& other = *std::ranges::find(inventory.partitions, offer.partition, &Partition::name);
    const bool is_worse = (spares_gpus && offer.gpus > 0) || (other.is_exclusive && !own->is_exclusive) ||
                          (!need.request.time && unasked_time(other) < unasked_time(*own));
    if (is_worse || other.name == own->name || std::ranges::count(names, other.name) > 0) continue;
    names.push_back(other.name);
    if (names.size() == most_alternatives) break;
  }
  return names;
}

const JobLimit* Market::limit_in_the_way(Need need) const {
  if (need.ignores_limits) return nullptr;
  const auto hope = best_hope(need);
  for (const Partition& partition : inventory_->partitions) {
    if (hope && partition.name == hope->partition)
      return inventory_->limits.passed_by(with_gpus_counted(std::move(need)).request, partition);
  }
  return nullptr;
}

// Where nothing that fits is up, the ceilings are those of the nodes that may come back.

std::optional<Mebibytes> Market::most_memory(const Need& need) const {
  const Need counted = with_gpus_counted(need);
  const auto most = sizing::most_memory(*inventory_, counted, Nodes::up);
  return most ? most : sizing::most_memory(*inventory_, counted, Nodes::all);
}

std::optional<std::chrono::minutes> Market::most_time(const Need& need) const {
  Need untimed = with_gpus_counted(need);
  untimed.request.time.reset();
  constexpr std::size_t all = std::numeric_limits<std::size_t>::max();
  std::vector<Offer> found = search(*inventory_, untimed, Nodes::up, all);
  if (found.empty()) found = search(*inventory_, untimed, Nodes::all, all);
  std::optional<std::chrono::minutes> most;
  for (const Offer& offer : found) {
    if (!offer.max_time) return std::nullopt;
    most = std::max(most, offer.max_time);
  }
  return most;
}

}  // namespace stint::sizing
