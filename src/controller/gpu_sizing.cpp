#include "gpu_sizing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "stint/base/text.hpp"

namespace stint::controller {
namespace {

using Kind = FailureCause::Kind;

/// A device has up to a tenth less than its type is sold with, so a larger type has more than this.
Mebibytes more_than(Mebibytes device) { return Mebibytes(device.count() + device.count() / 10); }

}  // namespace

GpuSizing::GpuSizing(const workflow::Step& step, const workflow::Resources& ask, Evidence& evidence,
                     std::span<const Attempt> past)
    : step_(step), past_(past), least_type_(ask.gpu_mem) {
  if (ask.request.gpus == 0) return;
  share_.is_shared = ask.request.gpus == 1 && (step.share_gpu || ask.gpu_fraction > 0);
  share_.fraction = ask.gpu_fraction;
  const auto request = ask.gpu_mem || !share_.is_shared ? ask.gpu_mem : evidence.learn_gpu_memory();
  const Evidence::Question& question = evidence.question(sizing::Resource::gpu_memory);
  is_learned_ = question.was_asked;
  if (request)
    share_.mem =
        is_learned_ ? sizing::expected_use(question.estimate, *request) : ExpectedUse::exactly(*request);
  Hasher kind;
  kind.add(step.name);
  for (const double feature : question.features) kind.add(std::bit_cast<std::uint64_t>(feature));
  share_.kind =
      kind.add(static_cast<std::uint64_t>(is_learned_ || !ask.gpu_mem ? 0 : ask.gpu_mem->count())).digest();
}

Growth GpuSizing::settle(std::optional<Mebibytes> largest) {
  // A margin must not push a learned request past what exists.
  if (least_type_ && is_learned_) least_type_ = std::min(least_type_, largest);
  // Without sizes for the types, the worker goes by those that it measures.
  if (share_.is_shared && !largest) least_type_.reset();
  Growth growth;
  make_room(growth);
  outgrow_devices(largest, growth);
  return growth;
}

void GpuSizing::make_room(Growth& growth) {
  const auto last = std::find_if(past_.rbegin(), past_.rend(), [](const Attempt& attempt) {
    return attempt.cause_kind == Kind::gpu_crowded && attempt.sharing.gpu;
  });
  if (last == past_.rend() || !share_.is_shared) return;
  const GpuShare& had = *last->sharing.gpu;
  const Mebibytes size = last->gpu_size();
  const Mebibytes held = std::max(
      {had.mem.request, Mebibytes::at_least(had.mem.request == Mebibytes() ? had.fraction * size.bytes() : 0),
       last->measurement.gpu.value_or(GpuUse()).peak.value_or(Mebibytes())});
  const Mebibytes doubled = std::max(share_.mem.request, Mebibytes(2 * held.count()));
  // Twice may not be enough, and each try costs its neighbours too.
  const bool has_failed_twice = std::ranges::count(past_, Kind::gpu_crowded, &Attempt::cause_kind) > 1;
  if (has_failed_twice || held == Mebibytes() || doubled >= size) {
    share_.is_shared = false;
    growth.explanation += "it gets a whole GPU, since it lacked memory on one that it shared\n";
    return;
  }
  share_.mem = ExpectedUse::exactly(doubled);
  growth.explanation +=
      fmt::format("gpu_mem grew to {}M, since it lacked memory on a GPU that it shared\n", doubled.count());
}

void GpuSizing::outgrow_devices(std::optional<Mebibytes> largest, Growth& growth) {
  Mebibytes too_small;
  int dead_ends = 0;
  for (const Attempt& attempt : past_) {
    if (attempt.cause_kind != Kind::gpu_too_small) continue;
    share_.is_shared = false;
    too_small = std::max(too_small, attempt.gpu_size());
    dead_ends += attempt.gpu_size() == Mebibytes() || largest < more_than(attempt.gpu_size()) ? 1 : 0;
  }
  if (too_small > Mebibytes() && largest) {
    least_type_ = std::max(least_type_, std::min(largest, std::optional(more_than(too_small))));
    if (dead_ends == 0)
      growth.explanation += fmt::format("a GPU of {} was too small\n", format_size(too_small.bytes()));
  }
  // With `retries`, the script may take a smaller batch in its next attempt.
  if (dead_ends <= step_.retries || past_.back().cause_kind != Kind::gpu_too_small) return;
  growth.dead_end =
      fmt::format("it ran out of GPU memory with {} to itself, and stint knows of no larger one",
                  too_small > Mebibytes() ? "a GPU of " + format_size(too_small.bytes()) : "a GPU");
}

Mebibytes memory_of_type(const workflow::Settings& settings, std::string_view gpu_type) {
  for (const auto& [type, memory] : settings.gpu_memory) {
    if (to_lower(type) == to_lower(gpu_type)) return memory;
  }
  return {};
}

}  // namespace stint::controller
