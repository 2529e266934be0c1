#include "job_arrays.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

using graph::StepIndex;
using std::chrono::minutes;

constexpr Duration wait_for_room{5};
constexpr Duration wait_for_company{1};
// How far ahead tasks are sized: enough to fill an array, and little enough to do again.
constexpr std::size_t lookahead = 2'000;
constexpr std::size_t most_in_submission = 20'000;
/// Each costs the controller about a kilobyte, and a limit on jobs does not bound the tasks in packs.
constexpr std::size_t most_packed_attempts = 100'000;
/// Probes that keep failing, or that take very long, must not hold up the rest for good.
constexpr std::size_t most_probes = 16;
constexpr Duration longest_probing{3600};

}  // namespace

std::optional<std::size_t> JobArrays::probes_allowed(StepIndex step, Instant now) {
  const Pacing& pacing = pacing_[step];
  const Evidence& evidence = parts_.sizer.evidence(step);
  // With no controller to feed its workers, `pack = "auto"` has to know how long a task takes.
  const bool needs_times =
      parts_.step(step).pack == workflow::Step::automatic_pack && !evidence.typical_time();
  if ((!evidence.wants_probes() && !needs_times) || pacing.probes_sent >= most_probes) return std::nullopt;
  if (now - pacing.probing_since.value_or(now) > longest_probing) return std::nullopt;
  const std::size_t wanted = sizing::probes_wanted;
  const auto out = static_cast<std::size_t>(parts_.tracker.work().jobs_of(parts_.step(step).name));
  // With this few, waiting would cost more time than it saves in anything else.
  if (out + parts_.ready.size(step) <= wanted + wanted / 2) return std::nullopt;
  return out >= wanted || (out > 0 && pacing.probes_sent >= wanted) ? 0 : wanted - out;
}

bool JobArrays::submit_next(StepIndex step, Holdup& holdup, Instant now) {
  const workflow::Step& model = parts_.step(step);
  const auto needs_job = [](Groups::iterator group) { return group->first.route.needs_job(); };
  if (parts_.ready.sized(step) > 0 && std::ranges::none_of(parts_.ready.groups(step), needs_job))
    return false;
  for (const LimitId& limit : {jobs_limit, LimitId{LimitId::Kind::step, model.name}}) {
    if (parts_.budget.free(limit) > 0) continue;
    holdup.limit = limit;
    return false;
  }
  if (model.pack != 1 && parts_.tracker.work().attempt_count() >= most_packed_attempts) return false;
  const auto for_free_jobs =
      std::max<std::size_t>(64, 2 * static_cast<std::size_t>(parts_.budget.free(jobs_limit)));
  const bool is_first = pacing_[step].sent_at == Instant();
  if (!parts_.ports.scheduler.ready(now) ||
      !parts_.ready.size_ahead(step,
                               model.pack != 1 ? most_in_submission
                               : is_first      ? lookahead
                                               : std::min(lookahead, for_free_jobs),
                               now)) {
    holdup.is_brief = true;
    return false;
  }
  const bool has_only_jobs = std::ranges::all_of(parts_.ready.groups(step), needs_job);
  const auto probes = has_only_jobs ? probes_allowed(step, now) : std::nullopt;
  if (probes == 0U) return false;
  if (probes) parts_.ready.set_probes_aside(step, *probes);
  // A group that does not fit now lets the others by.
  return std::ranges::any_of(parts_.ready.groups(step), [&](Groups::iterator group) {
    return needs_job(group) && (!probes || group->first.is_probe) &&
           submit_group(step, group, probes, holdup, now);
  });
}

bool JobArrays::holds_back(StepIndex step, bool is_cramped, Instant now) {
  Pacing& pacing = pacing_[step];
  if (parts_.options.run_once || parts_.tracker.work().jobs_of(parts_.step(step).name) == 0) return false;
  if (!is_cramped &&
      (!parts_.ready.expects_more(step) || now - pacing.sent_at > wait_for_company || pacing.sent_at == now))
    return false;
  if (!pacing.held_since) pacing.held_since = now;
  return now - *pacing.held_since < (is_cramped ? wait_for_room : wait_for_company);
}

bool JobArrays::submit_group(StepIndex step, Groups::iterator group, std::optional<std::size_t> probes,
                             Holdup& holdup, Instant now) {
  const workflow::Step& model = parts_.step(step);
  std::deque<Sized>& tasks = group->second;
  if (const std::string& verdict = parts_.failures.verdict(digest_of(model.name)); !verdict.empty()) {
    parts_.ready.fail(group, verdict);
    return true;
  }
  auto pack = static_cast<std::size_t>(model.pack);
  if (model.pack == workflow::Step::automatic_pack)
    pack = automatic_pack(parts_.sizer.evidence(step).typical_time().value_or(automatic_pack_time),
                          parts_.ready.size(step));
  if (probes || group->first.route.kind == Route::Kind::own_job) pack = 1;
  // So that a pack holds tasks of like size.
  const auto needs_more = [](const Sized& a, const Sized& b) { return a.request.mem > b.request.mem; };
  if (!std::ranges::is_sorted(tasks, needs_more)) std::ranges::stable_sort(tasks, needs_more);

  Demand demand = demand_of(tasks.front().request);
  demand.insert(demand.end(), group->first.uses.begin(), group->first.uses.end());
  const Budget::Room room = parts_.budget.room_for(demand);
  if (room.free == 0) {
    holdup.limit = room.obstacle;
    parts_.reservations.note_waiting(tasks.front().task, room.obstacle);
    return false;
  }
  // A throttle is fixed at submission, so an array takes only as many jobs as suits the slots that it gets.
  // Otherwise it could be left crawling through the whole step while the other slots stand idle.
  const auto wanted =
      static_cast<std::int64_t>(divide_up(std::min(tasks.size(), probes.value_or(tasks.size())), pack));
  const std::int64_t free_jobs = parts_.budget.free(jobs_limit);
  const std::int64_t window = parts_.budget.limit(jobs_limit);
  std::int64_t jobs =
      std::min({wanted, free_jobs, std::int64_t{parts_.ports.scheduler.largest_submission()}});
  const std::int64_t all_jobs = std::min(static_cast<std::int64_t>(divide_up(parts_.ready.size(step), pack)) +
                                             parts_.tracker.work().jobs_of(model.name),
                                         window);
  const double jobs_per_slot = std::max(1.0, static_cast<double>(all_jobs) / static_cast<double>(room.full));
  const std::int64_t fair_share =
      probes ? jobs : static_cast<std::int64_t>(round_up(static_cast<double>(wanted) / jobs_per_slot));
  const std::int64_t share = std::min({jobs, room.free, fair_share});
  jobs = std::min(jobs, static_cast<std::int64_t>(round_up(jobs_per_slot * static_cast<double>(share))));
  const bool is_cramped =
      2 * room.free < std::min(room.full, 2 * fair_share) || free_jobs < std::min(wanted, window / 10);
  if (holds_back(step, is_cramped, now)) {
    holdup.is_brief = true;
    return false;
  }

  Pacing& pacing = pacing_[step];
  if (probes) pacing.probes_sent += static_cast<std::size_t>(jobs);
  if (probes && !pacing.probing_since) pacing.probing_since = now;
  NewSubmission array = take_jobs(step, group, pack, static_cast<std::size_t>(jobs));
  if (array.tasks.empty()) return true;
  if (share < std::ssize(array.tasks)) array.submission.throttle = static_cast<int>(share);
  pacing.held_since.reset();
  pacing.sent_at = now;
  parts_.tracker.submissions().submit(std::move(array), now);
  return true;
}

NewSubmission JobArrays::take_jobs(StepIndex step, Groups::iterator group, std::size_t pack,
                                   std::size_t jobs) {
  constexpr int spare_factor = 4;
  const workflow::Step& model = parts_.step(step);
  const std::deque<Sized>& tasks = group->second;
  const Digest pool = group->first.route.pool;
  const auto longest_job = tasks.front().longest_job;
  const auto typical = parts_.sizer.evidence(step).typical_time();
  NewSubmission array{.origin = digest_of(model.name), .capacity = tasks.front().share()};
  Request request = tasks.front().request;
  // All jobs of an array ask for the same, so much smaller tasks wait for an array of their own.
  const auto is_alike = [&] {
    return !request.mem || 5 * tasks.front().request.mem->count() >= 4 * request.mem->count();
  };
  for (std::size_t taken = 0;
       !tasks.empty() && array.tasks.size() < jobs && taken < most_in_submission && is_alike();) {
    std::vector<Sized> members;
    for (Duration before{0}; !tasks.empty() && members.size() < pack; ++taken) {
      if (const auto own = tasks.front().request.time) {
        const minutes needed = *own + minutes_at_least(before);
        if (!members.empty() && needed > longest_job.value_or(needed)) break;
        request.time = std::max(*request.time, needed);
        // A learned time is mostly margin, and not every task of a pack will need its own.
        before += tasks.front().has_learned_time && typical
                      ? std::min<Duration>(*own, spare_factor * *typical)
                      : *own;
      }
      members.push_back(parts_.ready.take(group));
    }
    std::vector<NewAttempt> born;
    for (Sized& sized : members) {
      if (auto attempt = parts_.ready.prepare(std::move(sized), request.mem, members.size() > 1))
        born.push_back(std::move(*attempt));
    }
    for (NewAttempt& attempt : born) attempt.spec.is_brief = born.size() > 1;
    if (!born.empty()) array.tasks.push_back(std::move(born));
  }
  if (pool != 0 && request.time && !array.tasks.empty() && array.tasks.front().size() == 1) {
    const minutes ample = spare_factor * *request.time;
    request.time = std::max(*request.time, std::min(ample, longest_job.value_or(ample)));
  }
  const workflow::Workflow& workflow = parts_.graph.workflow();
  array.settings = {workflow.folder, workflow.settings.file_wait, request.time,
                    pool != 0 ? short_idle : Duration(0)};
  array.submission.step = model.name;
  array.submission.warn_before_timeout = model.resume > 0;
  array.submission.pool = pool;
  array.submission.demand = demand_of(request);
  array.submission.request = std::move(request);
  return array;
}

}  // namespace stint::controller
