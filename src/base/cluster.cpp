#include "stint/base/cluster.hpp"

#include <algorithm>

#include "stint/base/text.hpp"

namespace stint {

Gres Gres::parse(std::string_view text) {
  text = trim(text);
  if (text.starts_with("gres/") || text.starts_with("gres:")) text.remove_prefix(5);
  std::vector<std::string_view> parts = split(text, ':');
  parts.erase(std::remove(parts.begin() + 1, parts.end(), "no_consume"), parts.end());
  std::optional<double> count;
  if (parts.size() > 1) count = parse_number(parts.back());
  if (parts.size() > 1 && !count) count = parse_size(parts.back());
  if (count) parts.pop_back();
  return {to_lower(parts[0]), parts.size() > 1 ? to_lower(parts[1]) : "",
          static_cast<std::int64_t>(std::clamp(count.value_or(1), 0.0, 1e16))};
}

}  // namespace stint
