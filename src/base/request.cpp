#include "stint/base/request.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "stint/base/text.hpp"

namespace stint {

bool has_own_layout(const Request& request) {
  return std::ranges::any_of(layout_fields, [&](const auto& field) {
    return field.member == &Request::nodes ? request.node_count() != 1 : (request.*field.member).has_value();
  });
}

std::string describe(const Request& request) {
  std::vector<std::string> parts;
  if (request.mem) parts.push_back(format_size(request.mem->bytes()));
  if (request.cpus) parts.push_back(count_of(static_cast<std::size_t>(*request.cpus), "CPU"));
  if (request.gpus > 0) {
    parts.push_back(count_of(static_cast<std::size_t>(request.gpus),
                             request.gpu_type.empty() ? "GPU" : request.gpu_type + " GPU"));
  }
  if (!request.gres.empty()) parts.push_back(fmt::format("gres {}", printable(request.gres)));
  if (request.nodes) parts.push_back(count_of(static_cast<std::size_t>(*request.nodes), "node"));
  if (request.time) parts.push_back(format_duration(*request.time));
  if (!request.partition.empty()) parts.push_back(fmt::format("partition {}", printable(request.partition)));
  for (const std::string& other : request.other_partitions) parts.back() += " or " + printable(other);
  return join(parts, ", ");
}

}  // namespace stint
