#include "retry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "stint/base/text.hpp"
#include "stint/sizing/pool.hpp"

namespace stint::controller {
namespace {

using std::chrono::minutes;

constexpr int checkpoint_status = 75;
constexpr Mebibytes assumed_default_mem{1024};

int count(std::span<const Attempt> past, Outcome outcome) {
  return static_cast<int>(std::count_if(past.begin(), past.end(),
                                        [&](const Attempt& attempt) { return attempt.outcome == outcome; }));
}

bool stopped_on_notice(const Attempt& attempt) {
  return attempt.cause_kind == FailureCause::Kind::stopped_on_notice;
}

bool asked_to_resume(const workflow::Step& step, const Attempt& attempt) {
  return step.resume > 0 && attempt.outcome == Outcome::error &&
         (attempt.exit_status == checkpoint_status || stopped_on_notice(attempt));
}

/// Exits with 75, and the time-outs before the last attempt that no growth followed.
int resumes_used(const workflow::Step& step, std::span<const Attempt> past) {
  int used = 0;
  for (std::size_t i = 0; i + 1 < past.size(); ++i) {
    const bool was_stuck =
        past[i].outcome == Outcome::timeout && past[i + 1].request.time <= past[i].request.time;
    used += was_stuck || asked_to_resume(step, past[i]) ? 1 : 0;
  }
  return used;
}

Mebibytes memory_held(const Attempt& attempt, std::optional<Mebibytes> default_mem) {
  if (attempt.request.mem) return attempt.memory_held();
  // A site's submit filter may give more than its configuration says.
  const Mebibytes peak(attempt.measurement.peak_bytes.value_or(0) >> 20U);
  return std::max(default_mem.value_or(assumed_default_mem), peak);
}

void grow_memory(Request& request, std::span<const Attempt> past, const Ceilings& ceilings,
                 std::optional<Mebibytes> default_mem, Growth& growth) {
  std::optional<Mebibytes> killed_at;
  for (const Attempt& attempt : past) {
    if (attempt.lacked_memory())
      killed_at = std::max(killed_at, std::optional(memory_held(attempt, default_mem)));
  }
  if (!killed_at) return;
  const Mebibytes doubled(2 * killed_at->count());
  request.mem =
      std::max(request.mem.value_or(Mebibytes()), std::min(doubled, ceilings.mem.value_or(doubled)));
  growth.explanation +=
      fmt::format("mem grew to {}M, since {}M was too little\n", request.mem->count(), killed_at->count());
  if (!past.back().lacked_memory() || request.mem > killed_at) return;
  growth.dead_end = fmt::format("it ran out of memory with {}, and cannot grow past {}",
                                format_size(killed_at->bytes()), ceilings.mem_source);
}

void reserve_after_eviction(Request& request, std::span<const Attempt> past, const Ceilings& ceilings,
                            Growth& growth) {
  Mebibytes reserved;
  for (const Attempt& attempt : past) {
    if (attempt.outcome != Outcome::evicted || !attempt.sharing.memory) continue;
    const Mebibytes peak(attempt.measurement.peak_bytes.value_or(0) >> 20U);
    reserved = std::max(reserved, sizing::reservation_after_eviction(*attempt.sharing.memory, peak));
  }
  if (reserved == Mebibytes()) return;
  request.mem =
      std::max(request.mem.value_or(Mebibytes()), std::min(reserved, ceilings.mem.value_or(reserved)));
  growth.explanation += fmt::format("{}M is reserved, since it was evicted\n", request.mem->count());
}

void grow_time(Request& request, const workflow::Step& step, std::span<const Attempt> past,
               const Ceilings& ceilings, Growth& growth) {
  std::optional<minutes> killed_at;
  for (const Attempt& attempt : past) {
    // A job that it shared may have run out of the site's default time through no fault of this task.
    if (attempt.outcome != Outcome::timeout || (attempt.shares_job && !attempt.request.time)) continue;
    killed_at = std::max(
        killed_at,
        std::optional(attempt.request.time.value_or(std::chrono::floor<minutes>(attempt.measurement.wall))));
  }
  if (!killed_at) return;
  const minutes doubled = 2 * *killed_at;
  const minutes grown =
      std::max(request.time.value_or(minutes(0)), std::min(doubled, ceilings.time.value_or(doubled)));
  if (grown > minutes(0)) request.time = grown;
  if (grown > *killed_at) {
    growth.explanation += fmt::format("time grew to {}, since {} was too little\n", format_duration(grown),
                                      format_duration(*killed_at));
  } else if (past.back().outcome == Outcome::timeout && resumes_used(step, past) >= step.resume) {
    growth.dead_end = grown == minutes(0)
                          ? "it ran out of the site's default time; set `time`"
                          : fmt::format("it ran out of time after {}, and cannot grow past {}",
                                        format_duration(*killed_at), ceilings.time_source);
  }
}

}  // namespace

std::string why_give_up(const workflow::Step& step, std::span<const Attempt> past) {
  if (past.empty()) return {};
  const Attempt& last = past.back();
  int so_far = count(past, *last.outcome);
  int allowed = 0;
  switch (*last.outcome) {
    case Outcome::ok:
    case Outcome::cancelled:
    case Outcome::rejected: break;
    case Outcome::error:
      if (asked_to_resume(step, last)) {
        // It may have been through, and one more attempt tells.
        return resumes_used(step, past) < step.resume + (stopped_on_notice(last) ? 1 : 0)
                   ? ""
                   : fmt::format("{}, and `resume` is used up", last.cause);
      }
      so_far -= static_cast<int>(std::count_if(
          past.begin(), past.end(), [&](const Attempt& attempt) { return asked_to_resume(step, attempt); }));
      allowed = step.retries;
      break;
    case Outcome::out_of_memory:
      allowed = most_growths + (last.lacked_gpu_memory() ? step.retries : 0);
      break;
    case Outcome::evicted: allowed = most_evictions; break;
    case Outcome::timeout: allowed = most_growths + step.resume; break;
    case Outcome::node_failure: allowed = most_node_failures; break;
    case Outcome::preempted: allowed = most_preemptions; break;
    case Outcome::lost: allowed = most_losses; break;
  }
  if (so_far <= allowed) return {};
  return past.size() == 1
             ? last.cause
             : fmt::format("{}, on the last of {}", last.cause, count_of(past.size(), "attempt"));
}

int attempt_number(std::span<const Attempt> past) {
  const auto crowded =
      static_cast<int>(std::ranges::count(past, FailureCause::Kind::gpu_crowded, &Attempt::cause_kind));
  return 1 + count(past, Outcome::error) + count(past, Outcome::out_of_memory) +
         count(past, Outcome::timeout) - crowded;
}

void Ceilings::lower_mem(std::optional<Mebibytes> most, std::string_view source) {
  if (!most || (mem && mem <= most)) return;
  mem = most;
  mem_source = fmt::format("{} ({})", source, format_size(most->bytes()));
}

void Ceilings::lower_time(std::optional<minutes> most, std::string_view source) {
  if (!most || (time && time <= most)) return;
  time = most;
  time_source = fmt::format("{} ({})", source, format_duration(*most));
}

Growth grow(Request& request, const workflow::Step& step, std::span<const Attempt> past,
            const Ceilings& ceilings, std::optional<Mebibytes> default_mem) {
  Growth growth;
  reserve_after_eviction(request, past, ceilings, growth);
  grow_memory(request, past, ceilings, default_mem, growth);
  grow_time(request, step, past, ceilings, growth);
  return growth;
}

}  // namespace stint::controller
