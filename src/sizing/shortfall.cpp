// Says why a need has no offer.

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <set>

#include "constraint.hpp"
#include "inventory.hpp"
#include "stint/base/text.hpp"

namespace stint::sizing {
namespace {

std::string counted(std::int64_t count, std::string_view noun) {
  return count_of(static_cast<std::size_t>(count), noun);
}

/// Both in MiB where rounding would make them look the same.
std::pair<std::string, std::string> distinct_sizes(Mebibytes a, Mebibytes b) {
  if (format_size(a.bytes()) != format_size(b.bytes()))
    return {format_size(a.bytes()), format_size(b.bytes())};
  return {fmt::format("{}M", a.count()), fmt::format("{}M", b.count())};
}

std::vector<Offer> all_offers(const Inventory& inventory, const Need& need, Nodes nodes) {
  return search(inventory, need, nodes, std::numeric_limits<std::size_t>::max());
}

std::string why_closed(const Inventory& inventory, const Request& request) {
  std::vector<std::string> names;
  for (const Partition& partition : inventory.partitions) names.push_back(partition.name);
  for (const std::string_view name : split(request.partition, ',')) {
    if (name.empty() || std::find(names.begin(), names.end(), trim(name)) != names.end()) continue;
    return fmt::format("there is no partition `{}`{}{}", printable(name), names.empty() ? "" : "; ",
                       suggest(name, names, "there are"));
  }
  const std::string& account = request.account.empty() ? inventory.default_account : request.account;
  std::string whom = "you";
  if (!account.empty()) whom += fmt::format(" with account `{}`", printable(account));
  if (!request.qos.empty()) whom += fmt::format(" under QOS `{}`", printable(request.qos));
  if (request.partition.empty()) return fmt::format("no candidate partition is up and open to {}", whom);
  return fmt::format("partition `{}` is down or not open to {}", printable(request.partition), whom);
}

/// Names one amount that, if it were lower, would let the rest fit. Empty if there is none.
std::string amount_too_large(const Inventory& inventory, const Need& need) {
  const Request& request = need.request;
  const auto sentence = [](const std::string& wanted, const std::string& most) {
    return fmt::format("it needs {}, but the most on offer is {}", wanted, most);
  };
  const auto largest = [&](std::int64_t wanted, void (*set)(Need&, std::int64_t)) {
    return largest_offered(inventory, need, Nodes::up, wanted, set);
  };
  if (const auto most = most_memory(inventory, need, Nodes::up); most && request.mem) {
    Need lower = need;
    lower.request.mem = most;
    const auto [wanted, offered] = distinct_sizes(*request.mem, *most);
    return fmt::format("{}, in partition `{}`", sentence(wanted + " of memory", offered),
                       printable(search(inventory, lower, Nodes::up, 1).front().partition));
  }
  if (const auto most =
          largest(request.time.value_or(std::chrono::minutes(0)).count(),
                  [](Need& n, std::int64_t to) { n.request.time = std::chrono::minutes(to); })) {
    return sentence("a time limit of " + format_duration(*request.time),
                    format_duration(std::chrono::minutes(most)));
  }
  struct Count {
    int wanted;
    std::string_view noun;
    void (*set)(Need&, std::int64_t);
  };
  for (const Count& count : {
           Count{request.nodes.value_or(0), "node", [](Need&n, std::int64_t to) { n.request.nodes = to; }},
           Count{request.cpus.value_or(0), "CPU", [](Need&n, std::int64_t to) { n.request.cpus = to; }},
           Count{request.gpus, "GPU", [](Need&n, std::int64_t to) { n.request.gpus = static_cast<int>(to); }},
           Count{request.ntasks.value_or(0), "task", [](Need&n, std::int64_t to) { n.request.ntasks = to; }},
       }) {
    if (const auto most = largest(count.wanted, count.set)) {
      return sentence(counted(count.wanted, count.noun), std::to_string(most));
    }
  }
  return {};
}

/// Empty unless another kind of GPU would do.
std::string wrong_gpus(const Inventory& inventory, const Need& need) {
  Need any_kind = need;
  any_kind.gpu_mem.reset();
  any_kind.request.gpu_type.clear();
  if (need.request.gpus == 0) return {};
  if (search(inventory, any_kind, Nodes::up, 1).empty()) {
    any_kind.request.gpus = 0;
    const auto offers = all_offers(inventory, any_kind, Nodes::up);
    const bool none = std::all_of(offers.begin(), offers.end(), [](const Offer& o) { return o.gpus == 0; });
    return none && !offers.empty() ? "it needs a GPU, but no node that fits the rest has one" : "";
  }
  std::set<std::string> kinds;
  for (const Shape& shape : inventory.by_gpu_type) {
    any_kind.request.gpu_type = shape.gpus.type;
    if (search(inventory, any_kind, Nodes::up, 1).empty()) continue;
    std::string kind = shape.gpus.type.empty() ? "untyped" : printable(shape.gpus.type);
    if (need.gpu_mem) {
      kind += fmt::format(
          " ({})", shape.gpu_mem ? format_size(shape.gpu_mem->bytes()) : "not in the `gpu_memory` setting");
    }
    kinds.insert(kind);
  }
  std::string wanted = counted(need.request.gpus, "GPU");
  if (!need.request.gpu_type.empty())
    wanted += fmt::format(" of type `{}`", printable(need.request.gpu_type));
  if (need.gpu_mem) wanted += " with " + format_size(need.gpu_mem->bytes());
  return fmt::format("it needs {}, but the types on offer are: {}", wanted,
                     kinds.empty() ? "only a mix" : join({kinds.begin(), kinds.end()}, ", "));
}

std::string largest_node(const Inventory& inventory, const Request& request) {
  const Need anything{{.partition = request.partition, .account = request.account, .qos = request.qos}};
  const std::vector<Offer> offers = all_offers(inventory, anything, Nodes::up);
  if (offers.empty()) return "no node is up";
  const auto size = [&](const Offer& o) { return std::tuple(request.gpus > 0 ? o.gpus : 0, o.mem, o.cpus); };
  const Offer& most = *std::max_element(offers.begin(), offers.end(),
                                        [&](const Offer& a, const Offer& b) { return size(a) < size(b); });
  return "the largest node offers " + describe(Request{.mem = most.mem,
                                                       .time = most.max_time,
                                                       .cpus = most.cpus,
                                                       .gpus = most.gpus,
                                                       .gpu_type = most.gpu_type,
                                                       .partition = most.partition});
}

}  // namespace

std::string Market::why_nothing_fits(const Need& given) const {
  const Inventory& inventory = *inventory_;
  const Need need = with_gpus_counted(given);
  const Request& request = need.request;
  if (!search(inventory, need, Nodes::up, 1).empty()) return {};
  if (!Constraint::parse(request.constraint)) {
    return fmt::format("the constraint `{}` is malformed", printable(request.constraint));
  }
  if (const JobLimit* limit = limit_in_the_way(given)) return "it passes the limit " + limit->words;
  for (const Partition& partition :
       request.partition.empty() ? inventory.partitions : std::vector<Partition>()) {
    Need there = need;
    there.request.partition = partition.name;
    if (partition.is_preemptible && !search(inventory, there, Nodes::up, 1).empty())
      return fmt::format(
          "it fits only in `{}`, whose jobs can be preempted; to allow that, name it in the `partitions` "
          "setting",
          printable(partition.name));
  }
  if (open_partitions(inventory, request, Nodes::up).empty()) return why_closed(inventory, request);
  if (const auto down = search(inventory, need, Nodes::all, 1); !down.empty()) {
    return fmt::format(
        "it fits only on nodes that are down, in partition `{}`, by a list that may be ten minutes old; {}",
        printable(down.front().partition), largest_node(inventory, request));
  }
  if (std::string why = amount_too_large(inventory, need); !why.empty()) return why;
  if (std::string why = wrong_gpus(inventory, need); !why.empty()) return why;
  Need without_gres = need;
  without_gres.request.gres.clear();
  if (!search(inventory, without_gres, Nodes::up, 1).empty())
    return fmt::format("the nodes that are large enough do not have the `gres` `{}`",
                       printable(request.gres));
  Need unconstrained = need;
  unconstrained.request.constraint.clear();
  if (!search(inventory, unconstrained, Nodes::up, 1).empty()) {
    return fmt::format("the nodes that are large enough do not meet the constraint `{}`",
                       printable(request.constraint));
  }
  const std::string wanted = describe(request);
  return fmt::format("nothing offers {}; {}", wanted.empty() ? "a place" : wanted,
                     largest_node(inventory, request));
}

}  // namespace stint::sizing
