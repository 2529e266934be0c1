#include "budget.hpp"

#include <algorithm>

namespace stint::controller {

Demand demand_of(const Request& request) {
  Demand demand{{jobs_limit, 1}};
  for (const auto& [name, amount] : graph::usage_of(request, {})) {
    if (amount > 0) demand.emplace_back(LimitId::named(name), amount);
  }
  return demand;
}

std::int64_t Budget::limit(const LimitId& id) const {
  const auto found = limits_.find(id);
  const std::int64_t most = found == limits_.end() ? no_limit : found->second;
  return id == jobs_limit ? std::min({tolerated_jobs_, job_cap_, most}) : most;
}

Budget::Room Budget::room_for(const Demand& demand) const {
  Room room;
  for (const auto& [id, amount] : demand) {
    if (id == jobs_limit) continue;
    const std::int64_t left = reserved_.contains(id) ? 0 : std::max<std::int64_t>(0, free(id));
    if (left < amount && !room.obstacle) room.obstacle = id;
    room.free = std::min(room.free, left / amount);
    room.full = std::min(room.full, limit(id) / amount);
  }
  return room;
}

std::optional<LimitId> Budget::obstacle(const Allocation& allocation, const Demand& demand) const {
  for (const auto& [id, amount] : demand) {
    if (reserved_.contains(id) || work_.usage_with(allocation, id, amount) > limit(id)) return id;
  }
  return std::nullopt;
}

std::string Budget::why_never(const Demand& demand) const {
  for (const auto& [id, amount] : demand) {
    const auto configured = configured_.find(id);
    if (configured != configured_.end() && amount > std::max(limits_.at(id), configured->second))
      return graph::describe_excess(id.words(), amount, limits_.at(id));
  }
  return {};
}

void Budget::note_refusal(std::int64_t jobs, Instant now) {
  tolerated_jobs_ = std::max<std::int64_t>(1, std::min(jobs, limit(jobs_limit)) / 2);
  refused_at_ = now;
}

void Budget::note_acceptance(Instant now) {
  // The quota may have been full of other work, so feel the way back up.
  constexpr Duration calm{30};
  tolerated_jobs_ = std::min(
      unlimited, tolerated_jobs_ + (now - refused_at_ > calm ? tolerated_jobs_ : 1 + tolerated_jobs_ / 4));
}

}  // namespace stint::controller
