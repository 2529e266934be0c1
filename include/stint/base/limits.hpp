#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace stint {

/// Names a cap on what is in flight.
struct LimitId {
  enum class Kind : std::uint8_t {
    jobs,
    cpus,
    mem,
    gpus,
    pool,
    step,
    machine_cpus,
    machine_mem,
    machine_gpus
  };

  Kind kind = Kind::jobs;
  std::string name;  ///< Of the pool, or of the step whose `max_parallel` this is.

  /// From a key of [limits].
  static LimitId named(std::string_view name);
  /// Its form in the database and in messages.
  std::string key() const;
  static LimitId from_key(std::string_view key);
  /// For people: `cpus`, `licences`, `max_parallel of align`.
  std::string words() const;
  auto operator<=>(const LimitId&) const = default;
};

/// An amount for each limit. Memory is in MiB.
using LimitAmounts = std::map<LimitId, std::int64_t>;

}  // namespace stint
