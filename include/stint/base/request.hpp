#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/units.hpp"

namespace stint {

/// What one job asks the scheduler for. What is unset or empty is left to the site's default.
struct Request {
  std::optional<Mebibytes> mem;  ///< For each node.
  std::optional<std::chrono::minutes> time;
  std::optional<int> cpus;  ///< For each of `ntasks`.
  std::optional<int> nodes;
  std::optional<int> ntasks;
  std::optional<int> ntasks_per_node;
  int gpus = 0;  ///< For each node.
  std::string gpu_type;
  std::string gres;  ///< In addition to `gpus`.
  std::string partition;
  std::string account;
  std::string qos;
  std::string constraint;
  std::vector<std::string> sbatch_args;
  /// It may start in one of these instead, if that has room sooner.
  std::vector<std::string> other_partitions;

  auto operator<=>(const Request&) const = default;

  int node_count() const { return nodes.value_or(1); }
  int total_cpus() const {
    return cpus.value_or(1) * ntasks.value_or(ntasks_per_node.value_or(1) * node_count());
  }
  /// The CPUs needed on the fullest node, when the job is spread evenly.
  int cpus_per_node() const { return divide_up(total_cpus(), node_count()); }
};

/// A field that goes to the scheduler as it is, under the name of its key.
template <class Type>
struct RequestField {
  std::string_view name;
  Type Request::*member;
};

/// These lay a job out over nodes and CPUs.
inline constexpr auto layout_fields = std::to_array<RequestField<std::optional<int>>>({
    {"nodes", &Request::nodes},
    {"ntasks", &Request::ntasks},
    {"ntasks_per_node", &Request::ntasks_per_node},
});

/// These say where a job may run and who pays. A worker's job has the same ones as all of its tasks.
inline constexpr auto place_fields = std::to_array<RequestField<std::string>>({
    {"partition", &Request::partition},
    {"account", &Request::account},
    {"qos", &Request::qos},
    {"constraint", &Request::constraint},
});

/// Whether it sets any of the `layout_fields`, other than to ask for one node.
bool has_own_layout(const Request& request);

/// For people: `801M, 3 CPUs, 1 GPU, 2h00m, partition gpu`. Empty if nothing is set.
std::string describe(const Request& request);

}  // namespace stint
