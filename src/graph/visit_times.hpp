#pragma once

#include <algorithm>
#include <limits>
#include <span>

#include "stint/graph/history.hpp"

namespace stint::graph {

/// Seconds by which the clocks of a node and of the file server may differ.
inline constexpr double clock_slack = 2;

inline bool covers(const Visit& visit, double time) {
  return time >= visit.begin - clock_slack &&
         (visit.state != Visit::State::ended || time <= visit.end + clock_slack);
}

/// The times at which some attempt in a given state was using a folder.
class VisitTimes {
 public:
  VisitTimes(std::span<const Visit> visits, Visit::State state) {
    for (const Visit& visit : visits) {
      if (visit.state == state) visits_.push_back(visit);
    }
    std::sort(visits_.begin(), visits_.end(),
              [](const Visit& a, const Visit& b) { return a.begin < b.begin; });
    // Each end becomes the latest end so far, so `has` need only check the last visit that began in time.
    for (std::size_t i = 1; i < visits_.size(); ++i)
      visits_[i].end = std::max(visits_[i].end, visits_[i - 1].end);
  }

  bool has(double time) const {
    const auto later = std::partition_point(visits_.begin(), visits_.end(), [&](const Visit& visit) {
      return visit.begin - clock_slack <= time;
    });
    return later != visits_.begin() && covers(*std::prev(later), time);
  }

 private:
  std::vector<Visit> visits_;
};

}  // namespace stint::graph
