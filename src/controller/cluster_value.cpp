#include "cluster_value.hpp"

#include <algorithm>

namespace stint::controller {

using expr::Value;

Value cluster_value(const Cluster& cluster) {
  std::vector<Value> names;
  expr::List usable;
  for (const Partition& partition : cluster.partitions) {
    names.push_back(Value::text(partition.name));
    if (partition.usable) usable.push_back(names.back());
  }
  expr::List nodes;
  int most_cpus = 0;
  Mebibytes most_mem;
  for (const Node& node : cluster.nodes) {
    expr::List partitions;
    for (const std::uint32_t partition : node.partitions) {
      if (cluster.partitions[partition].usable) partitions.push_back(names[partition]);
    }
    if (partitions.empty() || !node.up) continue;
    int gpus = 0;
    for (const GpuSet& set : node.gpus) gpus += set.count;
    expr::Table fields;
    fields.set("name", Value::text(node.name));
    fields.set("cpus", Value::number(node.cpus));
    fields.set("mem", Value::size(node.mem.bytes()));
    fields.set("gpus", Value::number(gpus));
    fields.set("partitions", Value::list(std::move(partitions)));
    nodes.push_back(Value::table(std::move(fields)));
    most_cpus = std::max(most_cpus, node.cpus);
    most_mem = std::max(most_mem, node.mem);
  }
  expr::Table fields;
  fields.set("partitions", Value::list(std::move(usable)));
  // Where the nodes are private, a missing field is an error, and a zero would be a wrong answer.
  if (cluster.nodes.empty()) return Value::table(std::move(fields));
  fields.set("nodes", Value::list(std::move(nodes)));
  fields.set("max_cpus", Value::number(most_cpus));
  fields.set("max_mem", Value::size(most_mem.bytes()));
  return Value::table(std::move(fields));
}

}  // namespace stint::controller
