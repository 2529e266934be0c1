#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "stint/base/units.hpp"

namespace stint::cache {

struct TrimRules {
  std::optional<Duration> older_than;  ///< Since an entry was last made or restored.
  std::optional<std::int64_t> keep;    ///< Bytes. Those used longest ago go first.
};

struct Trimmed {
  struct Amount {
    std::size_t entries = 0;
    std::int64_t bytes = 0;
  };

  Amount removed;
  Amount left;
  std::size_t refused = 0;  ///< Entries that were to go, and are another user's or hold other files.
};

/// Also removes what jobs that died have left. It is safe while others use the store. Throws SystemError.
Trimmed trim(const std::string& store, const TrimRules& rules, double now);

}  // namespace stint::cache
