#include "stint/graph/history.hpp"

#include <algorithm>
#include <iterator>

namespace stint::graph {

std::optional<Completion> History::completion(std::string_view task) {
  auto found = packed_completion(task);
  if (found) unpack(found->fingerprint.used);
  return found;
}

void History::unpack(std::optional<std::vector<Input>>& inputs) {
  if (!inputs || inputs->empty() || inputs->front().kind != Input::Kind::list) return;
  std::vector<Input> all = inputs_in(inputs->front());
  std::move(inputs->begin() + 1, inputs->end(), std::back_inserter(all));
  inputs = std::move(all);
}

}  // namespace stint::graph
