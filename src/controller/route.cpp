#include "route.hpp"

#include <algorithm>
#include <cctype>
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
  request.other_partitions.clear();
  hasher.add(describe(request));
  for (const workflow::ChoiceKey& key : workflow::choice_keys()) hasher.add(request.*key.field);
  for (const std::string& argument : request.sbatch_args) hasher.add(argument);
  for (const auto& field : layout_fields)
    hasher.add(static_cast<std::uint64_t>((request.*field.member).value_or(0)));
  return hasher.digest();
}

}  // namespace

bool starts_steps(const workflow::Step& step) {
  const auto is_in_word = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
  };
  for (const std::string& text : step.run->literals) {
    for (const std::string_view launcher : {"srun", "mpirun", "mpiexec"}) {
      for (std::size_t at = text.find(launcher); at != std::string::npos; at = text.find(launcher, at + 1)) {
        if ((at == 0 || !is_in_word(text[at - 1])) && !is_in_word(text[at + launcher.size()])) return true;
      }
    }
  }
  return false;
}

bool may_use_worker(const workflow::Step& step, const Request& request) {
  // The warning before a time limit goes by the job's limit, so a task that checkpoints needs its own.
  return step.resume == 0 && !has_own_layout(request) && request.gres.empty() &&
         request.sbatch_args.empty() && !starts_steps(step);
}

Route route_to_machine(const Options& options) {
  return {Route::Kind::machine, Hasher().add(options.environment).add(options.host).digest()};
}

Route route_of(const workflow::Step& step, const Request& request, const Circumstances& circumstances,
               const Options& options) {
  const auto& longest_job = circumstances.longest_job;
  if (step.local || options.venue == Venue::machine) return route_to_machine(options);
  if (!step.workers.empty() && !circumstances.shuns_workers && !options.run_once &&
      may_use_worker(step, request)) {
    Request place = request;
    place.mem.reset();
    place.time.reset();
    const bool is_gpu_pool = request.gpus > 0 && step.workers == workflow::WorkerTable::automatic;
    return {
        Route::Kind::workers,
        pool_of(Hasher().add(options.environment).add(step.workers).add(std::uint64_t{is_gpu_pool}).digest(),
                place)};
  }
  if (circumstances.lacked_memory || circumstances.lacked_time || step.resume > 0 ||
      (step.pack == 1 && !step.reuse))
    return {};
  // No worker that has been running has time for a task that takes all that a job may.
  if (request.time && longest_job && request.time >= longest_job) return {};
  const bool is_automatic = step.pack == workflow::Step::automatic_pack && !options.run_once;
  return {is_automatic ? Route::Kind::automatic_pack : Route::Kind::shared_job,
          is_automatic || step.reuse ? pool_of(options.environment, request) : 0};
}

std::size_t lookahead_for_workers(const workflow::Step& step, const Options& options) {
  if (step.local || options.venue == Venue::machine || (!step.workers.empty() && !options.run_once))
    return 64;
  // Tasks of all sizes must be in sight, or workers of one size would come and go.
  if (step.pack == workflow::Step::automatic_pack) return 20'000;
  return (step.reuse && step.pack == 1) || step.cache ? 8 : 0;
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
