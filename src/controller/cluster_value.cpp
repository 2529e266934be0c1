#include "cluster_value.hpp"

#include <algorithm>
#include <set>

namespace stint::controller {

using expr::Value;

namespace {

Value list_of(const std::set<std::string>& texts) {
  expr::List list;
  for (const std::string& text : texts) list.push_back(Value::text(text));
  return Value::list(std::move(list));
}

}  // namespace

Value cluster_value(const Cluster& cluster) {
  std::vector<Value> names;
  expr::List usable;
  expr::Table time_limits;
  std::optional<std::chrono::minutes> most_time = std::chrono::minutes(0);
  for (const Partition& partition : cluster.partitions) {
    names.push_back(Value::text(partition.name));
    if (!partition.usable) continue;
    usable.push_back(names.back());
    if (partition.max_time)
      time_limits.set(partition.name, Value::duration(Duration(*partition.max_time).count()));
    most_time = most_time && partition.max_time ? std::max(most_time, partition.max_time) : std::nullopt;
  }
  expr::List nodes;
  int most_cpus = 0;
  Mebibytes most_mem;
  std::set<std::string> all_types;
  for (const Node& node : cluster.nodes) {
    expr::List partitions;
    for (const std::uint32_t partition : node.partitions) {
      if (cluster.partitions[partition].usable) partitions.push_back(names[partition]);
    }
    if (partitions.empty() || !node.up) continue;
    int gpus = 0;
    std::set<std::string> types;
    for (const GpuSet& set : node.gpus) {
      gpus += set.count;
      if (!set.type.empty()) types.insert(set.type);
    }
    all_types.insert(types.begin(), types.end());
    expr::Table fields;
    fields.set("name", Value::text(node.name));
    fields.set("cpus", Value::number(node.cpus));
    fields.set("mem", Value::size(node.mem.bytes()));
    fields.set("gpus", Value::number(gpus));
    fields.set("gpu_types", list_of(types));
    fields.set("partitions", Value::list(std::move(partitions)));
    nodes.push_back(Value::table(std::move(fields)));
    most_cpus = std::max(most_cpus, node.cpus);
    most_mem = std::max(most_mem, node.mem);
  }
  expr::Table fields;
  fields.set("partitions", Value::list(std::move(usable)));
  fields.set("time_limits", Value::table(std::move(time_limits)));
  if (most_time) fields.set("max_time", Value::duration(Duration(*most_time).count()));
  // Where the nodes are private, a missing field is an error, and a zero would be a wrong answer.
  if (cluster.nodes.empty()) return Value::table(std::move(fields));
  fields.set("nodes", Value::list(std::move(nodes)));
  fields.set("gpu_types", list_of(all_types));
  fields.set("max_cpus", Value::number(most_cpus));
  fields.set("max_mem", Value::size(most_mem.bytes()));
  return Value::table(std::move(fields));
}

}  // namespace stint::controller
