#include "cache_lookups.hpp"

#include <utility>

namespace stint::controller {

using protocol::CacheOutcome;
using Mode = protocol::CacheSpec::Mode;

void CacheLookups::note_return(const std::string& task, CacheOutcome outcome) {
  if (outcome == CacheOutcome::none) return;
  Returns& returns = returns_[task];
  returns.last = outcome;
  returns.times_busy += outcome == CacheOutcome::busy ? 1 : 0;
}

void CacheLookups::note_ready(graph::TaskIndex task, bool has_failed) {
  const workflow::Step& step = graph_.workflow().steps[graph_.step(task)];
  if (!step.cache || step.local || options_.venue == Venue::machine) return;
  due_.erase(task);
  const auto returns = returns_.find(graph_.id(task));
  const CacheOutcome last = returns == returns_.end()
                                ? CacheOutcome::none
                                : std::exchange(returns->second.last, CacheOutcome::none);
  // It may be the lookup that failed, as where a login node kills what runs long.
  if (last != CacheOutcome::missed && !has_failed && graph_.may_be_in_cache(task)) due_.insert(task);
}

Sized CacheLookups::size_of_lookup(graph::TaskIndex task) const {
  return {.task = task,
          .uses = {{{LimitId::Kind::machine_cpus}, 1}},
          .route = route_to_machine(options_),
          .sizing = "it is looked for in the cache, beside the controller\n"};
}

void CacheLookups::direct(graph::TaskIndex task, const Route& route, protocol::CacheSpec& spec) {
  // Each time costs a wait in the queue, and this host may not see the store or the key as the nodes do.
  constexpr int most_times_busy = 3;
  if (due_.erase(task) > 0) {
    spec.mode = Mode::look;
  } else if (spec.mode != Mode::renew && route.kind != Route::Kind::machine) {
    const auto returns = returns_.find(graph_.id(task));
    const bool is_tired = returns != returns_.end() && returns->second.times_busy >= most_times_busy;
    spec.mode = is_tired ? Mode::go_ahead : Mode::give_way;
  }
}

}  // namespace stint::controller
