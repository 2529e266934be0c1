#include "inventory.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "stint/base/text.hpp"

namespace stint::sizing {
namespace {

/// Gives equal lists the same position in `lists`.
template <typename List>
class Interner {
 public:
  explicit Interner(std::vector<List>& lists) : lists_(lists) {}

  std::uint32_t position_of(const List& list) {
    // Neighbouring nodes are nearly always alike.
    if (!lists_.empty() && lists_[last_] == list) return last_;
    const auto [entry, is_new] = positions_.try_emplace(list, static_cast<std::uint32_t>(lists_.size()));
    if (is_new) lists_.push_back(list);
    last_ = entry->second;
    return last_;
  }

 private:
  std::vector<List>& lists_;
  std::map<List, std::uint32_t> positions_;
  std::uint32_t last_ = 0;
};

class ShapeCounter {
 public:
  void add(const Node& node, const GpuSet& gpus, const Batch& kind) {
    Batch& batch = counts_[{node.cpus, node.mem, gpus}]
                       .try_emplace({std::uint64_t{kind.features} << 32U | kind.gres, kind.membership}, kind)
                       .first->second;
    ++(node.up ? batch.up : batch.down);
  }

  std::vector<Shape> tightest_first(const std::map<std::string, Mebibytes>& gpu_memory) const {
    std::vector<Shape> shapes;
    for (const auto& [size, batches] : counts_) {
      Shape& shape = shapes.emplace_back();
      std::tie(shape.cpus, shape.mem, shape.gpus) = size;
      for (const auto& [type, memory] : gpu_memory) {
        if (to_lower(type) == to_lower(shape.gpus.type)) shape.gpu_mem = memory;
      }
      for (const auto& entry : batches) shape.batches.push_back(entry.second);
    }
    const auto rank = [](const Shape& shape) {
      return std::tuple(shape.gpus.count > 0, !shape.gpu_mem, shape.gpu_mem.value_or(Mebibytes()),
                        shape.gpus.count, shape.mem, shape.cpus, std::string_view(shape.gpus.type));
    };
    std::sort(shapes.begin(), shapes.end(),
              [&](const Shape& a, const Shape& b) { return rank(a) < rank(b); });
    return shapes;
  }

 private:
  std::map<std::tuple<int, Mebibytes, GpuSet>, std::map<std::pair<std::uint64_t, std::uint32_t>, Batch>>
      counts_;
};

/// For a site that keeps its nodes private, so that the limits of its partitions and QOS still count.
std::vector<Node> boundless_nodes(std::size_t partitions) {
  constexpr std::size_t count = 1000;
  Node node{.cpus = 100'000, .mem = Mebibytes(std::int64_t{1} << 32U), .gpus = {{"", 1000}}};
  node.partitions.resize(partitions);
  std::iota(node.partitions.begin(), node.partitions.end(), 0);
  std::vector<Node> nodes(count, node);
  return nodes;
}

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// An unknown name is allowed here, and Slurm decides. Slurm ignores the case of these names.
bool lets_in(const std::vector<std::string>& allowed, const std::vector<std::string>& denied,
             const std::string& name) {
  if (name.empty()) return true;
  const auto matches = [&](const std::string& other) { return to_lower(other) == to_lower(name); };
  // Like Slurm, ignore the deny list if there is an allow list.
  return allowed.empty() ? std::none_of(denied.begin(), denied.end(), matches)
                         : std::any_of(allowed.begin(), allowed.end(), matches);
}

}  // namespace

Inventory::Inventory(const Cluster& cluster, const std::vector<std::string>& candidates,
                     const std::map<std::string, Mebibytes>& gpu_memory)
    : partitions(cluster.partitions),
      knows_nodes(!cluster.nodes.empty()),
      has_gpus(partitions.size()),
      default_account(cluster.default_account),
      limits(cluster) {
  for (const Partition& partition : partitions) {
    is_candidate.push_back(candidates.empty() ? !partition.is_preemptible
                                              : lists(candidates, partition.name));
  }
  Interner feature_positions(feature_lists);
  Interner membership_positions(memberships);
  Interner gres_positions(gres_lists);
  const std::uint32_t no_gres = gres_positions.position_of({});
  ShapeCounter whole;
  ShapeCounter typed;
  const std::vector<Node> stand_ins =
      cluster.nodes.empty() ? boundless_nodes(partitions.size()) : std::vector<Node>();
  for (const Node& node : cluster.nodes.empty() ? stand_ins : cluster.nodes) {
    const Batch kind{feature_positions.position_of(node.features),
                     membership_positions.position_of(node.partitions),
                     node.gres.empty() ? no_gres : gres_positions.position_of(node.gres)};
    std::map<std::string, int> gpus_of_type;
    for (const GpuSet& set : node.gpus) gpus_of_type[set.type] += set.count;
    GpuSet all;
    for (const auto& [type, count] : gpus_of_type) {
      typed.add(node, {type, count}, kind);
      all = {gpus_of_type.size() == 1 ? type : "", all.count + count};
    }
    whole.add(node, all, kind);
  }
  whole_nodes = whole.tightest_first(gpu_memory);
  by_gpu_type = typed.tightest_first(gpu_memory);
  for (const Shape& shape : by_gpu_type) {
    for (const Batch& batch : shape.batches) {
      for (const std::uint32_t partition : memberships[batch.membership]) has_gpus[partition] = true;
    }
  }
}

Need with_gpus_counted(Need need) {
  Request& request = need.request;
  std::vector<std::string> others;
  for (const std::string_view item : split(request.gres, ',')) {
    const auto fields = split(trim(item), ':');
    if (fields.front() != "gpu" && fields.front() != "gres/gpu") {
      if (!fields.front().empty()) others.emplace_back(item);
      continue;
    }
    const auto count = parse_number(fields.back());
    request.gpus += static_cast<int>(std::clamp(count.value_or(1), 0.0, 1e4));
    if (request.gpu_type.empty() && fields.size() > (count ? 2 : 1)) request.gpu_type = fields[1];
  }
  request.gres = join(others, ",");
  if (need.gpu_mem || !request.gpu_type.empty()) request.gpus = std::max(request.gpus, 1);
  return need;
}

std::vector<std::uint32_t> open_partitions(const Inventory& inventory, const Request& request, Nodes nodes) {
  std::vector<std::string> named;
  for (const std::string_view name : split(request.partition, ',')) named.emplace_back(trim(name));
  const std::string& account = request.account.empty() ? inventory.default_account : request.account;
  std::vector<std::uint32_t> open;
  for (std::uint32_t position = 0; position < inventory.partitions.size(); ++position) {
    const Partition& partition = inventory.partitions[position];
    if ((request.partition.empty() ? inventory.is_candidate[position] && !partition.needs_reservation
                                   : lists(named, partition.name)) &&
        (partition.usable || (partition.is_last_resort && nodes == Nodes::all)) &&
        lets_in(partition.allowed_accounts, partition.denied_accounts, account) &&
        lets_in(partition.allowed_qos, partition.denied_qos, request.qos)) {
      open.push_back(position);
    }
  }
  const auto rank = [&](std::uint32_t position) {
    const Partition& partition = inventory.partitions[position];
    const std::int64_t limit = partition.max_time.value_or(std::chrono::minutes::max()).count();
    const bool may_refuse =
        partition.has_hidden_rules || (request.qos.empty() && !partition.allowed_qos.empty());
    // A task of unknown length must not be sent to the shortest queue.
    return std::tuple(request.gpus == 0 && inventory.has_gpus[position], may_refuse, request.time ? limit : 0,
                      !partition.is_default, -limit, position);
  };
  std::sort(open.begin(), open.end(), [&](std::uint32_t a, std::uint32_t b) { return rank(a) < rank(b); });
  return open;
}

}  // namespace stint::sizing
