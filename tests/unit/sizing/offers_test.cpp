#include "stint/sizing/offers.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <tuple>

#include "sizing/constraint.hpp"
#include "stint/base/text.hpp"

using namespace stint;
using namespace stint::sizing;
using namespace std::chrono_literals;

namespace {

constexpr Mebibytes gibibytes(std::int64_t count) { return Mebibytes(count * 1024); }

std::map<std::string, Mebibytes> gpu_memory() {
  return {{"t4", gibibytes(16)}, {"v100", gibibytes(32)}, {"a100", gibibytes(80)}};
}

Cluster site() {
  return {.partitions = {{.name = "short", .max_time = 1h},
                         {.name = "long", .is_default = true, .max_time = 48h},
                         {.name = "big", .max_time = 24h, .denied_qos = {"low"}},
                         {.name = "gpu"},
                         {.name = "lab", .allowed_accounts = {"lab"}},
                         {.name = "closed", .usable = false}},
          .nodes = {{"c1", 16, gibibytes(64), {}, {"intel", "r1"}, {0, 1, 5}},
                    {"c2", 16, gibibytes(64), {}, {"amd", "r2"}, {0, 1}},
                    {"b1", 64, gibibytes(512), {}, {"amd"}, {2}},
                    {"b2", 64, gibibytes(1024), {}, {"amd"}, {2}, false},
                    {"g1", 8, gibibytes(32), {{"v100", 2}}, {}, {3}},
                    {"g2", 8, gibibytes(32), {{"a100", 4}, {"t4", 1}}, {}, {3}},
                    {"l1", 128, gibibytes(2048), {}, {}, {4}}},
          .default_account = "common"};
}

}  // namespace

TEST_CASE("a partition that may refuse the job comes last among those with the same nodes") {
  const Cluster cluster{{{.name = "reserved", .needs_reservation = true, .max_time = 1h},
                         {.name = "vip", .max_time = 1h, .allowed_qos = {"vip"}},
                         {.name = "capped", .has_hidden_rules = true, .max_time = 1h},
                         {.name = "open", .max_time = 4h}},
                        {{.name = "n", .cpus = 1, .mem = Mebibytes(100), .partitions = {0, 1, 2, 3}}}};
  const Market market(cluster, {}, {});
  CHECK(market.offers({{.time = 30min}}, 1).at(0).partition == "open");
  CHECK(market.offers({{.time = 30min, .qos = "vip"}}, 1).at(0).partition == "vip");
  CHECK(market.offers({{.partition = "reserved"}}, 1).size() == 1);
}

TEST_CASE("a job may also start in the other partitions that fit, unless they are worse for it") {
  using Names = std::vector<std::string>;
  Cluster cluster = site();
  const auto others = [&](const Request& request, const Names& candidates = {}) {
    return Market(cluster, candidates, {}).alternatives({request});
  };
  CHECK(others({.mem = gibibytes(60), .time = 30min, .partition = "short"}) == Names{"long", "big"});
  CHECK(others({.mem = gibibytes(1), .time = 30min, .partition = "short"}) == Names{"long", "big"});
  CHECK(others({.mem = gibibytes(1), .partition = "long"}).empty());
  cluster.partitions[1].is_preemptible = true;
  cluster.partitions[2].is_exclusive = true;
  CHECK(others({.time = 30min, .partition = "short"}).empty());
  CHECK(others({.time = 30min, .partition = "short"}, {"short", "long"}) == Names{"long"});
  CHECK(
      contains(Market(cluster, {}, {}).why_nothing_fits({{.mem = gibibytes(60), .time = 30h}}), "preempted"));
}

TEST_CASE("only the nodes that have a generic resource are offered for it") {
  Cluster cluster = site();
  cluster.nodes[2].gres = {Gres::parse("nvme:fast:no_consume:1K")};
  const Market market(cluster, {}, {});
  for (const char* gres : {"nvme", "nvme:1024", "gres/nvme:fast:1k"})
    CHECK(market.offers({{.gres = gres}}, 9).at(0).partition == "big");
  for (const char* gres : {"nvme:1025", "nvme:slow:1", "nvme,tape"})
    CHECK(contains(market.why_nothing_fits({{.gres = gres}}), "`gres`"));
}

TEST_CASE("the tightest usable partition is offered first") {
  const Market market(site(), {}, gpu_memory());
  const std::vector<std::pair<Need, std::string>> cases{
      {{}, "long"},
      {{{.time = 30min}}, "short"},
      {{{.time = 2h}}, "long"},
      {{{.time = 100h}}, "gpu v100"},
      {{{.mem = gibibytes(65)}}, "big"},
      {{{.mem = gibibytes(600), .account = "lab"}}, "lab"},
      {{{.cpus = 32}}, "big"},
      {{{.ntasks = 32}}, "long"},
      {{{.ntasks = 33}}, "big"},
      {{{.nodes = 2, .constraint = "intel*1&amd*1"}}, "long"},
      {{{.partition = "gpu, big"}}, "big"},
      {{{.gpus = 1}}, "gpu v100"},
      {{{.gpus = 5}}, "gpu"},
      {{{.gres = "gpu:a100:3"}}, "gpu a100"},
      {{{.gpus = 1}, gibibytes(10)}, "gpu t4"},
      {{{.gpus = 2}, gibibytes(10)}, "gpu v100"},
      {{{}, gibibytes(33)}, "gpu a100"}};
  for (const auto& test : cases) {
    CAPTURE(describe(test.first.request));
    const auto offers = market.offers(test.first, 1);
    REQUIRE(offers.size() == 1);
    CHECK(trim(offers[0].partition + " " + offers[0].gpu_type) == test.second);
  }
  CHECK(market.offers({}, 0).empty());
  CHECK(market.offers({}, 1).front() == Offer{"long", "", 16, gibibytes(64), 0, 2, 48h});
}

TEST_CASE("a need that fits nowhere is told why") {
  const Market market(site(), {}, gpu_memory());
  const std::vector<std::pair<Need, std::string>> cases{
      {{{.mem = gibibytes(4000)}}, "3.9T of memory, but the most on offer is 512G, in partition `big`"},
      {{{.mem = Mebibytes(65537), .qos = "low"}}, "65537M of memory, but the most on offer is 65536M"},
      {{{.mem = gibibytes(600)}}, "only on nodes that are down, in partition `big`"},
      {{{.time = 2h, .partition = "short"}}, "time limit of 2h, but the most on offer is 1h"},
      {{{.cpus = 100}}, "100 CPUs, but the most on offer is 64"},
      {{{.nodes = 3}}, "3 nodes, but the most on offer is 2"},
      {{{.gpus = 8}}, "8 GPUs, but the most on offer is 5"},
      {{{.gpus = 1, .partition = "big"}}, "it needs a GPU"},
      {{{.gpu_type = "h100"}}, "`h100`, but the types on offer are: a100, t4, v100"},
      {{{}, gibibytes(90)}, "a100 (80G)"},
      {{{.constraint = "arm"}}, "do not meet the constraint `arm`"},
      {{{.nodes = 2, .partition = "long", .constraint = "[r1|r2]"}}, "2 nodes, but the most on offer is 1"},
      {{{.constraint = "(arm"}}, "malformed"},
      {{{.partition = "lng"}}, "did you mean `long`?"},
      {{{.partition = "lab"}}, "not open to you with account `common`"},
      {{{.partition = "closed"}}, "is down or not open"},
      {{{.mem = gibibytes(4000), .cpus = 500}}, "the largest node offers 512G, 64 CPUs"}};
  for (const auto& test : cases) {
    const std::string why = market.why_nothing_fits(test.first);
    CAPTURE(why);
    CHECK(market.offers(test.first, 1).empty());
    CHECK(contains(why, test.second));
  }
}

TEST_CASE("ceilings keep the rest of the need") {
  const Market market(site(), {"short", "long"}, {});
  CHECK(market.most_memory({{.mem = gibibytes(900)}}) == gibibytes(64));
  CHECK(market.most_memory({{.partition = "big"}}) == gibibytes(512));
  CHECK_FALSE(market.most_memory({{.partition = "unknown"}}));
  CHECK(market.most_time({{.time = 900h}}) == 48h);
  CHECK(market.most_time({{.mem = gibibytes(600), .partition = "big"}}) == 24h);
  CHECK_FALSE(market.most_time({{.partition = "gpu"}}));
}

TEST_CASE("constraints read as in Slurm") {
  const std::vector<std::pair<std::string, bool>> cases{
      {"", true},       {"a&b", true},     {"a,c", false},  {"c|b", true},
      {"a|b&c", false}, {"a|(b&c)", true}, {"c*2&a", true}, {"[(a&b)|c]", true}};
  for (const auto& test : cases) {
    CAPTURE(test.first);
    CHECK(Constraint::parse(test.first).value().admits({"a", "b"}, 0) == test.second);
  }
  for (const char* text : {"a&", "|a", "a)", "[a", "()", "a*", "a*0", "a b", "[a|b]&[c|d]"}) {
    CHECK_FALSE(Constraint::parse(text));
  }
  CHECK_FALSE(Constraint::parse(std::string(100'000, '(')));
}

namespace {

struct Dice {
  std::mt19937 random;
  int roll(int sides) { return static_cast<int>(random() % static_cast<unsigned>(sides)); }
  std::string gpu_type() { return std::vector<std::string>{"t4", "v100", "a100"}[roll(3)]; }
};

Cluster random_cluster(Dice& dice) {
  Cluster cluster;
  for (int i = 0; i < 4; ++i) {
    Partition partition{.name = std::to_string(i), .is_default = i == 2, .usable = dice.roll(8) > 0};
    if (dice.roll(3) > 0) partition.max_time = 1h * (1 + dice.roll(4));
    if (dice.roll(4) == 0) partition.max_mem_per_node = gibibytes(2);
    if (dice.roll(4) == 0) partition.max_cpus_per_node = 2;
    if (dice.roll(4) == 0) partition.max_nodes = 2;
    if (dice.roll(6) == 0) partition.denied_accounts = {"mine"};
    cluster.partitions.push_back(partition);
  }
  for (int i = 1 + dice.roll(40); i > 0; --i) {
    Node node{.cpus = 1 + dice.roll(4), .mem = gibibytes(1 + dice.roll(4)), .up = dice.roll(6) > 0};
    if (dice.roll(3) == 0) node.gpus = {{dice.gpu_type(), 1 + dice.roll(2)}};
    if (dice.roll(2) == 0) node.features = {"fast"};
    for (std::uint32_t partition = 0; partition < 4; ++partition) {
      if (dice.roll(3) == 0) node.partitions.push_back(partition);
    }
    cluster.nodes.push_back(node);
  }
  return cluster;
}

Need random_need(Dice& dice) {
  Need need{{.mem = gibibytes(1 + dice.roll(4)),
             .time = 1h * (1 + dice.roll(4)),
             .cpus = 1 + dice.roll(4),
             .nodes = dice.roll(3) == 0 ? 2 + dice.roll(2) : 1,
             .gpus = dice.roll(3) == 0 ? 1 + dice.roll(2) : 0,
             .account = "mine",
             .constraint = dice.roll(4) == 0 ? "fast" : ""}};
  if (need.request.gpus > 0 && dice.roll(2) == 0) need.gpu_mem = gibibytes(10 * dice.roll(6));
  return need;
}

/// Tries every node in every partition. Gives the best one's partition, GPU type, CPUs and memory.
std::optional<Offer> exhaustive_best(const Cluster& cluster, const Need& need) {
  const Request& request = need.request;
  const auto gpus = [](const Node& node) { return node.gpus.empty() ? GpuSet() : node.gpus[0]; };
  const auto gpu_mem = [&](const Node& node) { return gpu_memory()[gpus(node).type]; };
  const auto size = [&](const Node& n) { return std::tuple(gpu_mem(n), gpus(n).count, n.mem, n.cpus); };
  std::optional<Offer> best;
  std::tuple<decltype(size(Node())), bool, std::chrono::minutes, bool> best_rank;
  for (std::uint32_t position = 0; position < cluster.partitions.size(); ++position) {
    const Partition& partition = cluster.partitions[position];
    const auto max_time = partition.max_time.value_or(999h);
    if (!partition.usable || !partition.denied_accounts.empty() || request.time > max_time) continue;
    if (request.nodes > partition.max_nodes.value_or(99)) continue;
    const auto cpus = [&](const Node& n) {
      return std::min(n.cpus, partition.max_cpus_per_node.value_or(99));
    };
    const auto mem = [&](const Node& n) {
      return std::min(n.mem, partition.max_mem_per_node.value_or(gibibytes(99)));
    };
    bool has_gpus = false;
    std::vector<Node> fitting;
    for (const Node& node : cluster.nodes) {
      if (std::count(node.partitions.begin(), node.partitions.end(), position) == 0) continue;
      has_gpus = has_gpus || !node.gpus.empty();
      if (node.up && request.cpus <= cpus(node) && request.mem <= mem(node) &&
          request.gpus <= gpus(node).count && need.gpu_mem <= gpu_mem(node) &&
          (request.constraint.empty() || !node.features.empty())) {
        fitting.push_back(node);
      }
    }
    for (const Node& node : fitting) {
      const auto with_it = std::count_if(fitting.begin(), fitting.end(), [&](const Node& other) {
        return size(other) <= size(node) && (!need.gpu_mem || gpus(other).type == gpus(node).type);
      });
      const std::tuple rank(size(node), has_gpus && request.gpus == 0, max_time, !partition.is_default);
      if (with_it < *request.nodes || (best && rank >= best_rank)) continue;
      best = Offer{partition.name, gpus(node).type, cpus(node), mem(node)};
      best_rank = rank;
    }
  }
  return best;
}

}  // namespace

TEST_CASE("the best offer is that of an exhaustive search, whatever the limit") {
  int satisfied = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    Dice dice{std::mt19937(seed)};
    const Cluster cluster = random_cluster(dice);
    const Need need = random_need(dice);
    const Market market(cluster, {}, gpu_memory());
    const auto expected = exhaustive_best(cluster, need);
    const auto all = market.offers(need, 1000);
    REQUIRE(all.empty() == !expected);
    CHECK(market.why_nothing_fits(need).empty() == expected.has_value());
    if (!expected) continue;
    ++satisfied;
    CHECK(Offer{all[0].partition, all[0].gpu_type, all[0].cpus, all[0].mem} == *expected);
    const auto few = market.offers(need, 1 + seed % 3);
    CHECK(std::equal(few.begin(), few.end(), all.begin()));
  }
  CHECK(satisfied > 200);
}
