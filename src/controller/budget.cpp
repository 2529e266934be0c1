#include "budget.hpp"

#include <algorithm>

namespace stint::controller {

std::optional<std::int64_t> Budget::limit(std::string_view name) const {
  const auto found = limits_.find(name);
  return found == limits_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> Budget::exceeded() const {
  std::vector<std::string> names;
  for (const auto& [name, amount] : limits_) {
    if (tracker_.usage(name) > amount) names.push_back(name);
  }
  return names;
}

Budget::Room Budget::room_for(const Demand& demand, const Demand& released) const {
  Room room;
  for (const auto& [name, amount] : demand) {
    const auto most = limit(name);
    if (!most || name == "jobs") continue;
    const std::int64_t held =
        tracker_.usage(name) - (workflow::is_built_in_limit(name) ? amount_in(released, name) : 0);
    room.free = std::min(room.free, std::max<std::int64_t>(0, *most - held) / amount);
    room.full = std::min(room.full, *most / amount);
  }
  return room;
}

std::string Budget::why_never(const Demand& demand) const {
  for (const auto& [name, amount] : demand) {
    const auto most = limit(name);
    const auto configured = configured_.find(name);
    if (configured != configured_.end() && amount > std::max(*most, configured->second))
      return graph::describe_excess(name, amount, *most);
  }
  return {};
}

std::int64_t Budget::job_window() const {
  return std::min({tolerated_jobs_, job_cap_, limit("jobs").value_or(unlimited)});
}

void Budget::note_refusal(std::int64_t jobs, Instant now) {
  tolerated_jobs_ = std::max<std::int64_t>(1, std::min(jobs, job_window()) / 2);
  refused_at_ = now;
}

void Budget::note_acceptance(Instant now) {
  // The quota may have been full of other work, so feel the way back up.
  constexpr Duration calm{30};
  tolerated_jobs_ = std::min(
      unlimited, tolerated_jobs_ + (now - refused_at_ > calm ? tolerated_jobs_ : 1 + tolerated_jobs_ / 4));
}

}  // namespace stint::controller
