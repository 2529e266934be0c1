// Times offers on a cluster of 11,000 nodes that are all in 1, and then in 10, partitions.

#include "stint/sizing/offers.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <limits>

namespace {

using namespace stint;

Cluster make_cluster(std::uint32_t partitions) {
  Cluster cluster;
  std::vector<std::uint32_t> all;
  for (std::uint32_t i = 0; i < partitions; ++i) {
    cluster.partitions.push_back({.name = fmt::format("p{}", i), .max_time = std::chrono::hours(4 << i)});
    all.push_back(i);
  }
  for (int i = 0; i < 11'000; ++i) {
    Node node{.name = fmt::format("n{}", i),
              .cpus = 16 << (i % 4),
              .mem = Mebibytes((32'000 << (i % 5)) - i % 7),
              .features = {fmt::format("rack{}", i / 100)},
              .partitions = all,
              .up = i % 53 != 0};
    if (i % 11 == 0) node.gpus = {{i % 2 == 0 ? "a100" : "v100", 4}};
    cluster.nodes.push_back(std::move(node));
  }
  return cluster;
}

template <typename Work>
double least_seconds(Work work) {
  double least = std::numeric_limits<double>::max();
  for (int round = 0; round < 30; ++round) {
    const auto start = std::chrono::steady_clock::now();
    work();
    least = std::min(least, Duration(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

}  // namespace

int main() {
  const sizing::Need need{{.mem = Mebibytes(40 * 1024), .time = std::chrono::hours(2), .cpus = 8}};
  for (const std::uint32_t partitions : {1U, 10U}) {
    const Cluster cluster = make_cluster(partitions);
    const sizing::Market market(cluster, {}, {});
    std::size_t found = 0;
    const double whole =
        least_seconds([&] { found = sizing::Market(cluster, {}, {}).offers(need, 5).size(); });
    const double again = least_seconds([&] { market.offers(need, 5); });
    fmt::print(
        "{:2} partitions: {} offers in {:.2f} ms from the nodes, and {:.1f} us for each later request\n",
        partitions, found, whole * 1e3, again * 1e6);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("peak memory: {:.1f} MiB\n", static_cast<double>(usage.ru_maxrss) / 1024);
}
