#include "stint/base/limits.hpp"

#include <algorithm>
#include <array>

namespace stint {
namespace {

// Both are in the order of LimitId::Kind.
constexpr std::array<std::string_view, 9> keys{
    "jobs", "cpus", "mem", "gpus", "pool:", "step:", "machine:cpus", "machine:mem", "machine:gpus"};
constexpr std::array<std::string_view, 9> wordings{"jobs",
                                                   "cpus",
                                                   "mem",
                                                   "gpus",
                                                   "",
                                                   "max_parallel of ",
                                                   "CPUs of this machine",
                                                   "memory of this machine",
                                                   "GPUs of this machine"};

}  // namespace

LimitId LimitId::named(std::string_view name) {
  const auto position = std::ranges::find(keys, name) - keys.begin();
  if (position < static_cast<int>(Kind::pool)) return {static_cast<Kind>(position)};
  return {Kind::pool, std::string(name)};
}

LimitId LimitId::from_key(std::string_view key) {
  const auto* found =
      std::ranges::find_if(keys, [&](std::string_view start) { return key.starts_with(start); });
  if (found == keys.end()) return named(key);
  return {static_cast<Kind>(found - keys.begin()), std::string(key.substr(found->size()))};
}

std::string LimitId::key() const { return std::string(keys.at(static_cast<std::size_t>(kind))) + name; }
std::string LimitId::words() const { return std::string(wordings.at(static_cast<std::size_t>(kind))) + name; }

}  // namespace stint
