#include "site_text.hpp"

#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "limits_text.hpp"
#include "ranges.hpp"
#include "words.hpp"

namespace stint::slurm {
namespace {

/// Bounds what a damaged list can expand to. A node counts once for each of its partitions.
constexpr std::size_t most_node_entries = 1'000'000;
/// GPU types or features kept for one node.
constexpr std::size_t most_traits = 64;

using Names = std::vector<std::string>;

bool has(const Names& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// The value in the first `KEY=VALUE` among `items` that has this key.
std::string_view value_of(const std::vector<std::string_view>& items, std::string_view key) {
  for (const std::string_view item : items) {
    if (trim(before(item, '=')) == key) return trim(after(item, '='));
  }
  return {};
}

Names parse_names(std::string_view text) {
  if (is_one_of(text, {"", "ALL", "(null)"})) return {};
  const auto names = split(text, ',');
  return {names.begin(), names.end()};
}

std::optional<std::chrono::minutes> parse_limit(std::string_view text) {
  const auto duration = parse_duration(text);
  if (!duration || !(duration->count() < 1e12)) return std::nullopt;
  return minutes_at_least(*duration);
}

std::optional<Mebibytes> parse_memory(std::string_view text) {
  const auto mib = parse_digits(text);
  return mib > 0 ? std::optional(Mebibytes(*mib)) : std::nullopt;
}

DefaultMemory parse_default_memory(const std::vector<std::string_view>& items,
                                   const DefaultMemory& otherwise) {
  const DefaultMemory own{parse_memory(value_of(items, "DefMemPerNode")),
                          parse_memory(value_of(items, "DefMemPerCPU"))};
  return own.per_node || own.per_cpu ? own : otherwise;
}

/// A third of the bucket and half of its refill, since a call may be several RPCs, and tasks call srun.
std::optional<Allowance> parse_allowance(std::string_view parameters) {
  const auto items = split(parameters, ',');
  if (std::find(items.begin(), items.end(), "rl_enable") == items.end()) return std::nullopt;
  const auto number = [&](std::string_view key, int otherwise) {
    return static_cast<double>(std::max(1, parse_digits(value_of(items, key)).value_or(otherwise)));
  };
  const double each_second = number("rl_refill_rate", 2) / number("rl_refill_period", 1) / 2;
  const int calls =
      std::max(1, static_cast<int>(std::min(number("rl_bucket_size", 30) / 3, 60 * each_second)));
  return Allowance{calls, Duration(calls / each_second)};
}

struct User {
  std::string name;
  Names groups;
  std::vector<Association> associations;
  std::string default_account;
  std::map<std::string, std::string> parents;  ///< Of accounts. Empty if unknown.
};

bool is_this_cluster(std::string_view name, const SiteFacts& facts) {
  return facts.cluster_name.empty() || name == facts.cluster_name;
}

User parse_user(const ClusterTexts& texts, const SiteFacts& facts) {
  User user{.name = parse_user_name(texts.identity)};
  const auto pieces = split(texts.identity, '(');
  for (std::size_t i = 2; i < pieces.size(); ++i) user.groups.emplace_back(before(pieces[i], ')'));
  for (const std::string_view line : split(texts.associations, '\n')) {
    const auto fields = split(line, '|');
    if (fields.size() < 4 || !is_this_cluster(fields[1], facts)) continue;
    user.default_account = fields[0];
    user.associations.push_back(parse_association(fields));
  }
  for (const std::string_view line : split(texts.accounts, '\n')) {
    const auto fields = split(line, '|');
    if (fields.size() == 3 && is_this_cluster(fields[0], facts) && !fields[2].empty())
      user.parents.emplace(fields[1], fields[2]);
  }
  return user;
}

/// Adds those of the user's accounts that lie below one in the list.
void add_subaccounts(Names& list, const User& user) {
  for (const Association& association : user.associations) {
    auto link = user.parents.find(association.account);
    // The count ends a loop in a damaged list.
    for (std::size_t steps = 0; link != user.parents.end() && steps < user.parents.size(); ++steps) {
      if (has(list, link->second) && !has(list, association.account)) list.push_back(association.account);
      link = user.parents.find(link->second);
    }
  }
}

bool admits_group(const Names& allowed, const User& user) {
  const auto is_allowed = [&](const std::string& group) { return has(allowed, group); };
  return allowed.empty() || user.groups.empty() || user.name == "root" ||
         std::any_of(user.groups.begin(), user.groups.end(), is_allowed);
}

bool admits_account(const Partition& partition, const User& user, const SiteFacts& facts) {
  const auto is_admitted = [&](const Association& association) {
    if (!association.partition.empty() && association.partition != partition.name) return false;
    return partition.allowed_accounts.empty() ? !has(partition.denied_accounts, association.account)
                                              : has(partition.allowed_accounts, association.account);
  };
  return !facts.enforces_associations || user.associations.empty() ||
         std::any_of(user.associations.begin(), user.associations.end(), is_admitted);
}

Partition parse_partition(std::string_view line, const User& user, const SiteFacts& facts) {
  const auto items = split(line, ' ');
  const auto value = [&](std::string_view key) { return value_of(items, key); };
  Partition partition;
  partition.name = value("PartitionName");
  partition.is_default = value("Default") == "YES";
  partition.max_time = parse_limit(value("MaxTime"));
  partition.default_time = parse_limit(value("DefaultTime"));
  partition.default_mem = parse_default_memory(items, facts.default_mem);
  partition.max_mem_per_node = parse_memory(value("MaxMemPerNode"));
  partition.max_cpus_per_node = parse_digits(value("MaxCPUsPerNode"));
  partition.max_nodes = parse_digits(value("MaxNodes"));
  partition.allowed_accounts = parse_names(value("AllowAccounts"));
  partition.denied_accounts = parse_names(value("DenyAccounts"));
  partition.allowed_qos = parse_names(value("AllowQos"));
  partition.denied_qos = parse_names(value("DenyQos"));
  partition.is_exclusive = value("OverSubscribe") == "EXCLUSIVE";
  partition.needs_reservation = value("ReqResv") == "YES";
  partition.has_hidden_rules = !is_one_of(value("QoS"), {"", "N/A"}) ||
                               !is_one_of(value("AllocNodes"), {"", "ALL"}) ||
                               parse_memory(value("MaxMemPerCPU")).has_value();
  if (value("QoS") != "N/A") partition.qos = value("QoS");
  add_subaccounts(partition.allowed_accounts, user);
  add_subaccounts(partition.denied_accounts, user);

  const bool admits_user = (value("RootOnly") != "YES" || user.name == "root") &&
                           admits_group(parse_names(value("AllowGroups")), user);
  const bool may_admit_parent = facts.lists_cover_subaccounts && user.parents.empty() &&
                                !partition.allowed_accounts.empty() &&
                                !admits_account(partition, user, facts);
  if (may_admit_parent) partition.allowed_accounts = partition.denied_accounts = {};
  const bool is_open = admits_user && admits_account(partition, user, facts) && value("State") != "INACTIVE";
  partition.usable = is_open && value("State") == "UP" && !may_admit_parent;
  partition.is_last_resort = is_open && !partition.usable;
  return partition;
}

/// From `gpu:a100:2(S:0-1),gpu:4,scratch:100`.
std::vector<GpuSet> parse_gpus(std::string_view gres) {
  std::vector<GpuSet> gpus;
  for (const std::string_view item : split_list(gres)) {
    auto parts = split(before(item, '('), ':');
    if (parts.front() != "gpu" || gpus.size() == most_traits) continue;
    std::erase(parts, "no_consume");
    const auto count = parse_digits(parts.back());
    const bool has_type = parts.size() > (count ? 2U : 1U);
    if (count != 0) gpus.push_back({has_type ? std::string(parts[1]) : "", count.value_or(1)});
  }
  return gpus;
}

/// All but GPUs, from `gpu:2,nvme:100,bandwidth:lustre:no_consume:4G`.
std::vector<Gres> parse_other_gres(std::string_view gres) {
  std::vector<Gres> all;
  for (const std::string_view item : split_list(gres)) {
    Gres one = Gres::parse(before(item, '('));
    if (!is_one_of(one.name, {"", "gpu"}) && all.size() < most_traits) all.push_back(std::move(one));
  }
  return all;
}

/// A node like those on one line of sinfo, without its name.
Node parse_node_kind(const std::vector<std::string_view>& fields) {
  Node node;
  node.up = !contains_any(fields[1], {"down", "drain", "fail", "future", "inval", "unknown", "*"});
  node.cpus = parse_digits(before(fields[2], '+')).value_or(0);
  node.mem = Mebibytes(parse_digits(before(fields[3], '+')).value_or(0));
  node.is_full = !contains_any(fields[1], {"idle", "mixed"});
  node.gpus = parse_gpus(fields[4]);
  node.gres = parse_other_gres(fields[4]);
  node.features = parse_names(fields[6]);
  node.features.resize(std::min(node.features.size(), most_traits));
  return node;
}

/// The items of each node in scontrol's output, by its name.
using Samples = std::map<std::string_view, std::vector<std::string_view>>;

Samples parse_samples(std::string_view output) {
  Samples samples;
  for (const std::string_view line : split(output, '\n')) {
    if (line.starts_with("NodeName=")) samples[after(before(line, ' '), '=')] = split(line, ' ');
  }
  return samples;
}

void subtract_reserved(Node& node, const std::vector<std::string_view>& sample) {
  const auto reserved = parse_digits(value_of(sample, "MemSpecLimit")).value_or(0);
  node.mem = Mebibytes(std::max<std::int64_t>(0, node.mem.count() - reserved));
  node.cpus = std::min(node.cpus, parse_digits(value_of(sample, "CPUEfctv")).value_or(node.cpus));
}

void add_nodes(std::string_view output, const Samples& samples, Cluster& cluster) {
  std::unordered_map<std::string_view, std::uint32_t> partitions;
  for (std::uint32_t i = 0; i < cluster.partitions.size(); ++i) partitions[cluster.partitions[i].name] = i;
  std::unordered_map<std::string, std::size_t> positions;
  std::size_t room = most_node_entries;
  for (const std::string_view line : split(output, '\n')) {
    const auto fields = split(line, '|');
    const auto partition = partitions.find(fields[0]);
    if (fields.size() != 7 || partition == partitions.end()) continue;
    Node kind = parse_node_kind(fields);
    const Names names = parse_hostlist(fields[5], room).value_or(Names());
    if (!names.empty() && samples.contains(names.front())) subtract_reserved(kind, samples.at(names.front()));
    for (const std::string& name : names) {
      --room;
      const auto [position, is_new] = positions.try_emplace(name, cluster.nodes.size());
      if (is_new) cluster.nodes.emplace_back(kind).name = name;
      cluster.nodes[position->second].partitions.push_back(partition->second);
    }
  }
  // sinfo groups nodes by their state, so its order changes from call to call.
  std::sort(cluster.nodes.begin(), cluster.nodes.end(),
            [](const Node& a, const Node& b) { return a.name < b.name; });
}

/// A partition shows the site's `PreemptMode` unless it has its own, whether or not anything can preempt it.
void mark_preemptible(const std::vector<std::string_view>& lines, const SiteFacts& facts, Cluster& cluster) {
  std::vector<int> tiers;
  std::vector<bool> gives_way;
  for (const std::string_view line : lines) {
    const auto items = split(line, ' ');
    tiers.push_back(parse_digits(value_of(items, "PriorityTier")).value_or(0));
    gives_way.push_back(contains_any(value_of(items, "PreemptMode"), {"CANCEL", "REQUEUE", "SUSPEND"}));
  }
  if (facts.preemption == SiteFacts::Preemption::by_qos) {
    // If every partition gives way, it is the QOS that tells.
    const bool has_safe_one = std::ranges::find(gives_way, false) != gives_way.end();
    for (std::size_t i = 0; i < lines.size(); ++i)
      cluster.partitions[i].is_preemptible = gives_way[i] && has_safe_one;
  }
  if (facts.preemption != SiteFacts::Preemption::by_partition) return;
  const auto mark = [&](const std::vector<std::uint32_t>& overlapping) {
    int highest = 0;
    for (const std::uint32_t i : overlapping) highest = std::max(highest, tiers[i]);
    for (const std::uint32_t i : overlapping)
      cluster.partitions[i].is_preemptible |= gives_way[i] && tiers[i] < highest;
  };
  for (const Node& node : cluster.nodes) mark(node.partitions);
  std::vector<std::uint32_t> all(cluster.nodes.empty() ? lines.size() : 0);
  std::iota(all.begin(), all.end(), 0);
  mark(all);
}

}  // namespace

std::optional<SiteFacts> parse_config(std::string_view output) {
  const auto lines = split(output, '\n');
  const auto array_size = parse_digits(value_of(lines, "MaxArraySize"));
  if (!array_size) return std::nullopt;
  SiteFacts facts;
  facts.cluster_name = value_of(lines, "ClusterName");
  const auto array_tasks =
      parse_digits(value_of(split(value_of(lines, "SchedulerParameters"), ','), "max_array_tasks"));
  facts.largest_array = std::max(1, std::min(*array_size, array_tasks.value_or(*array_size)));
  facts.has_accounting =
      !is_one_of(value_of(lines, "AccountingStorageType"), {"accounting_storage/none", "(null)"});
  facts.enforces_associations = contains(value_of(lines, "AccountingStorageEnforce"), "associations");
  facts.enforces_limits = contains_any(value_of(lines, "AccountingStorageEnforce"), {"limits", "safe"});
  facts.lists_cover_subaccounts = parse_digits(before(value_of(lines, "SLURM_VERSION"), '.')) >= 23;
  facts.allowance = parse_allowance(value_of(lines, "SlurmctldParameters"));
  facts.default_mem = parse_default_memory(lines, {});
  const std::string_view preemption = value_of(lines, "PreemptType");
  if (contains(preemption, "partition_prio")) facts.preemption = SiteFacts::Preemption::by_partition;
  if (contains(preemption, "qos")) facts.preemption = SiteFacts::Preemption::by_qos;
  const std::string gathering = to_lower(value_of(lines, "JobAcctGatherParams"));
  facts.sums_resident = value_of(lines, "JobAcctGatherType") == "jobacct_gather/linux" &&
                        contains(gathering, "overmemorykill") &&
                        !contains_any(gathering, {"usepss", "noshare"});
  if (const auto age = parse_digits(before(value_of(lines, "MinJobAge"), ' '))) {
    facts.ended_jobs_stay = Duration(*age == 0 ? std::numeric_limits<double>::infinity() : *age);
  }
  return facts;
}

Cluster parse_cluster(const ClusterTexts& texts, const SiteFacts& facts) {
  const User user = parse_user(texts, facts);
  Cluster cluster;
  cluster.default_account = user.default_account;
  std::vector<std::string_view> lines = split(texts.partitions, '\n');
  std::erase_if(lines, [](std::string_view line) { return !line.starts_with("PartitionName="); });
  for (const std::string_view line : lines) cluster.partitions.push_back(parse_partition(line, user, facts));
  add_nodes(texts.nodes, parse_samples(texts.samples), cluster);
  mark_preemptible(lines, facts, cluster);
  if (facts.enforces_limits) {
    cluster.associations = user.associations;
    cluster.qos = parse_qos(texts.qos);
  }
  return cluster;
}

std::vector<std::string> sample_nodes(std::string_view nodes) {
  constexpr std::size_t most_samples = 1000;
  std::set<std::string> samples;
  std::size_t room = most_node_entries;
  for (const std::string_view line : split(nodes, '\n')) {
    const auto fields = split(line, '|');
    if (fields.size() != 7 || samples.size() == most_samples) continue;
    const Names names = parse_hostlist(fields[5], room).value_or(Names());
    room -= names.size();
    if (!names.empty()) samples.insert(names.front());
  }
  return {samples.begin(), samples.end()};
}

bool names_accounts(std::string_view partitions) {
  const auto lines = split(partitions, '\n');
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    const auto items = split(line, ' ');
    return !parse_names(value_of(items, "AllowAccounts")).empty() ||
           !parse_names(value_of(items, "DenyAccounts")).empty();
  });
}

std::string parse_user_name(std::string_view identity) {
  return std::string(before(after(before(identity, ' '), '('), ')'));
}

}  // namespace stint::slurm
