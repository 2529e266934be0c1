#include "packing.hpp"

#include <algorithm>
#include <cmath>

namespace stint::controller {
namespace {

constexpr std::size_t most_tasks_in_submission = 20'000;

std::vector<Sized> take_one_pack(std::deque<Sized>& tasks, std::size_t pack, Request& request) {
  std::vector<Sized> members;
  std::optional<std::chrono::minutes> total;
  for (; !tasks.empty() && members.size() < pack; tasks.pop_front()) {
    const Sized& next = tasks.front();
    if (next.request.time) {
      const std::chrono::minutes longer = total.value_or(std::chrono::minutes(0)) + *next.request.time;
      if (total && next.longest_job && longer > *next.longest_job) break;
      total = longer;
    }
    request.mem = std::max(request.mem, next.request.mem);
    members.push_back(std::move(tasks.front()));
  }
  request.time = std::max(request.time, total);
  return members;
}

}  // namespace

std::size_t automatic_pack(Duration typical, std::size_t tasks) {
  constexpr Duration aim{300};
  constexpr Duration shortest_worth_a_job{5};
  constexpr double fewest_jobs = 16;
  constexpr double largest_pack = 2000;
  const Duration each = std::max(typical, Duration(0.001));
  // With little work in all, jobs of minutes would leave it waiting in line on a node or two.
  const double spread =
      std::max(std::ceil(static_cast<double>(tasks) / fewest_jobs), shortest_worth_a_job / each);
  return static_cast<std::size_t>(std::clamp(std::min(aim / each, spread), 1.0, largest_pack));
}

void put_largest_first(std::deque<Sized>& tasks) {
  const auto needs_more = [](const Sized& a, const Sized& b) { return a.request.mem > b.request.mem; };
  if (!std::is_sorted(tasks.begin(), tasks.end(), needs_more))
    std::stable_sort(tasks.begin(), tasks.end(), needs_more);
}

Packs take_packs(std::deque<Sized>& tasks, std::size_t pack, std::size_t most_jobs) {
  Packs packs{.request = tasks.front().request};
  packs.request.time.reset();
  for (std::size_t taken = 0;
       !tasks.empty() && packs.jobs.size() < most_jobs && taken < most_tasks_in_submission;) {
    // All jobs of an array ask for the same, so much smaller ones wait for an array of their own.
    const std::optional<Mebibytes>& next = tasks.front().request.mem;
    if (next && 5 * next->count() < 4 * packs.request.mem->count()) break;
    taken += packs.jobs.emplace_back(take_one_pack(tasks, pack, packs.request)).size();
  }
  return packs;
}

bool fits_lingerer(const Request& task, const Request& job, std::optional<Duration> time_left) {
  const auto uses_fair_part = [](std::int64_t needed, std::int64_t held) {
    return needed <= held && 2 * needed >= held;
  };
  Request rest = task;
  rest.mem = job.mem;
  rest.time = job.time;
  rest.cpus = job.cpus;
  rest.gpus = job.gpus;
  return rest == job && task.mem.has_value() == job.mem.has_value() &&
         (!task.mem || uses_fair_part(task.mem->count(), job.mem->count())) &&
         uses_fair_part(task.cpus.value_or(1), job.cpus.value_or(1)) && uses_fair_part(task.gpus, job.gpus) &&
         task.time.has_value() == time_left.has_value() && (!task.time || *task.time <= *time_left);
}

}  // namespace stint::controller
