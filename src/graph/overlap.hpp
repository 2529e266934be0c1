#pragma once

#include <cstddef>
#include <functional>

#include "stint/base/units.hpp"

namespace stint::graph {

/// Calls that take longer than this on average are waiting for a file server.
inline constexpr Duration slow_call{100e-6};

/// Calls `look` for each number below `count`. Once the calls prove slow, it makes several at a time, on
/// threads that end before it returns. If any throw, it throws what the one with the lowest number threw.
void overlap(std::size_t count, const std::function<void(std::size_t)>& look);

}  // namespace stint::graph
