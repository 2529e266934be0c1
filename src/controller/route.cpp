#include "route.hpp"

#include <algorithm>
#include <cmath>

namespace stint::controller {
namespace {

/// A digest of all that tasks must have in common to share an allocation.
Digest pool_of(Digest environment, Request request) {
  Hasher hasher;
  hasher.add(environment);
  if (request.mem) request.mem = Mebibytes();
  if (request.time) request.time = std::chrono::minutes(0);
  request.cpus.reset();
  request.gpus = 0;
  for (const std::string& text :
       {describe(request), request.gpu_type, request.gres, request.account, request.qos, request.constraint})
    hasher.add(text);
  for (const std::string& argument : request.sbatch_args) hasher.add(argument);
  for (const auto count : {request.nodes, request.ntasks, request.ntasks_per_node})
    hasher.add(static_cast<std::uint64_t>(count.value_or(0)));
  return hasher.digest();
}

}  // namespace

Route route_of(const workflow::Step& step, const Request& request, bool was_killed,
               std::optional<std::chrono::minutes> longest_job, const Options& options) {
  if (step.local || options.venue == Venue::machine)
    return {Route::Kind::machine, Hasher().add(options.environment).add(options.host).digest()};
  // The warning before a time limit goes by the job's limit, so a task that checkpoints needs its own.
  if (was_killed || step.resume > 0 || (step.pack == 1 && !step.reuse)) return {};
  // No worker that has been running has time for a task that takes all that a job may.
  if (request.time && longest_job && request.time >= longest_job) return {};
  const bool is_automatic = step.pack == workflow::Step::automatic_pack && !options.run_once;
  return {is_automatic ? Route::Kind::automatic_pack : Route::Kind::shared_job,
          is_automatic || step.reuse ? pool_of(options.environment, request) : 0};
}

bool is_fair_use(const protocol::Resources& share, const protocol::Resources& capacity) {
  return share.fits_in(capacity) && capacity.fits_in(share.plus(share));
}

std::size_t automatic_pack(Duration typical, std::size_t tasks) {
  constexpr Duration shortest_worth_a_job{5};
  constexpr double largest_pack = 2000;
  const Duration each = std::max(typical, Duration(0.001));
  // With little work in all, jobs of minutes would leave it waiting in line on a node or two.
  const double spread =
      std::max(std::ceil(static_cast<double>(tasks) / fewest_automatic_packs), shortest_worth_a_job / each);
  return static_cast<std::size_t>(
      std::clamp(std::min(automatic_pack_time / each, spread), 1.0, largest_pack));
}

}  // namespace stint::controller
