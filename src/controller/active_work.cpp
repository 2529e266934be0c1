#include "active_work.hpp"

#include <cassert>
#include <stdexcept>

namespace stint::controller {
namespace {

/// A throttle does not keep jobs out of the queue, and `jobs` counts those too.
int at_once(const Submission& submission, const LimitId& limit) {
  return limit.kind == LimitId::Kind::jobs ? 0 : submission.throttle;
}

template <class Map>
typename Map::mapped_type value_in(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? typename Map::mapped_type() : found->second;
}

void require(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error("the controller's books are wrong about " + what);
}

}  // namespace

std::int64_t Load::add(std::int64_t change, std::int64_t amount, int at_once) {
  const std::int64_t before = held(at_once);
  sum += change;
  largest = sum == 0 ? 0 : std::max(largest, amount);
  return held(at_once) - before;
}

LiveAttempt* Allocation::find(int member) {
  const auto found = attempts_.find(member);
  return found == attempts_.end() ? nullptr : &found->second;
}

std::vector<int> Allocation::members() const {
  std::vector<int> all;
  for (const auto& entry : attempts_) all.push_back(entry.first);
  return all;
}

protocol::JobKey Allocation::job() const {
  return {worker.key.token, submission.jobs > 1 ? worker.key.element : 0};
}

std::optional<std::vector<int>> Allocation::find_room(const protocol::Resources& share,
                                                      const Sharing& sharing, bool may_take_idle_gpu) const {
  if (is_crowded) return std::nullopt;
  if (!submission.is_parallel) return attempts_.empty() ? std::optional(std::vector<int>()) : std::nullopt;
  return occupancy_.find_room({worker.capacity, worker.gpus, may_take_idle_gpu}, share, sharing);
}

int Allocation::slots() const { return submission.is_parallel ? std::max(1, worker.capacity.cpus) : 1; }

std::vector<Allocation*> LiveSubmission::allocations() {
  std::vector<Allocation*> open;
  for (auto& entry : allocations_) {
    if (!entry.second.is<Allocation::Closed>()) open.push_back(&entry.second);
  }
  return open;
}

void ActiveWork::charge(Allocation& allocation, const Demand& demand, int sign) {
  LiveSubmission& submission = allocation.submission;
  for (const auto& [limit, amount] : demand) {
    Load& load = allocation.loads_[limit];
    const std::int64_t change = load.add(sign * amount, amount, allocation.slots());
    usage_[limit] +=
        submission.loads_[limit].add(change, load.held(allocation.slots()), at_once(submission, limit));
  }
}

void ActiveWork::occupy(Allocation& allocation, const LiveAttempt& attempt, int sign) {
  sizing::Occupancy& occupancy = allocation.occupancy_;
  const int before = occupancy.shared_gpus();
  allocation.assigned_ = allocation.assigned_.plus(attempt.share, sign);
  sign > 0 ? occupancy.add(attempt.share, attempt.attempt.sharing)
           : occupancy.remove(attempt.share, attempt.attempt.sharing);
  // On this machine attempts hold the run's limits, and those that share a GPU hold it together.
  if (occupancy.shared_gpus() != before && allocation.submission.venue == Venue::machine)
    charge(allocation, {{{LimitId::Kind::gpus}, 1}}, sign);
}

std::int64_t ActiveWork::usage_with(const Allocation& allocation, const LimitId& limit,
                                    std::int64_t amount) const {
  Load load = value_in(allocation.loads_, limit);
  const std::int64_t change = load.add(amount, amount, allocation.slots());
  return usage(limit) +
         value_in(allocation.submission.loads_, limit)
             .add(change, load.held(allocation.slots()), at_once(allocation.submission, limit));
}

std::int64_t ActiveWork::usage(const LimitId& limit) const { return value_in(usage_, limit); }
std::int64_t ActiveWork::jobs_of(const std::string& step) const { return value_in(jobs_by_step_, step); }
bool ActiveWork::holds(const LiveSubmission& submission, const LimitId& limit) {
  return value_in(submission.loads_, limit).sum > 0;
}

LiveSubmission& ActiveWork::add(Submission submission) {
  const protocol::Token token = submission.token;
  return submissions_.try_emplace(token, std::move(submission)).first->second;
}

Allocation& ActiveWork::add(LiveSubmission& submission, Worker worker) {
  const protocol::JobKey key = worker.key;
  const auto [entry, is_new] =
      submission.allocations_.try_emplace(key.element, submission, std::move(worker));
  if (!is_new) return entry->second;
  if (submission.pool != 0) workers_[key] = &entry->second;
  charge(entry->second, submission.demand, +1);
  ++submission.open_count_;
  ++jobs_by_step_[submission.step];
  ++revision_;
  return entry->second;
}

LiveAttempt& ActiveWork::add(Allocation& allocation, LiveAttempt attempt) {
  assert(!allocation.is<Allocation::Closed>() && allocation.find(attempt.attempt.member) == nullptr);
  charge(allocation, attempt.attempt.demand, +1);
  occupy(allocation, attempt, +1);
  ++attempt_count_;
  const int member = attempt.attempt.member;
  return allocation.attempts_[member] = std::move(attempt);
}

LiveAttempt ActiveWork::remove(Allocation& allocation, int member) {
  LiveAttempt attempt = std::move(allocation.attempts_.extract(member).mapped());
  charge(allocation, attempt.attempt.demand, -1);
  occupy(allocation, attempt, -1);
  allocation.is_crowded &= !allocation.attempts_.empty() && attempt.is_withdrawn && !attempt.running_since;
  --attempt_count_;
  if (allocation.attempts_.empty() && allocation.submission.pool == 0)
    set_state(allocation, Allocation::Closed());
  return attempt;
}

void ActiveWork::set_state(Allocation& allocation, Allocation::State state) {
  if (allocation.is<Allocation::Closed>()) return;
  const protocol::JobKey key = allocation.worker.key;
  allocation.state_ = std::move(state);
  exited_.erase(key);
  if (allocation.is<ExitEvidence>()) exited_.insert(key);
  if (!allocation.is<Allocation::Closed>()) return;
  assert(allocation.attempts_.empty());
  charge(allocation, allocation.submission.demand, -1);
  workers_.erase(key);
  closed_.push_back(key);
  --allocation.submission.open_count_;
  --jobs_by_step_[allocation.submission.step];
  ++revision_;
}

std::vector<Worker> ActiveWork::take_closed() {
  std::vector<Worker> workers;
  for (const protocol::JobKey key : std::exchange(closed_, {}))
    workers.push_back(
        std::move(submissions_.at(key.token).allocations_.extract(key.element).mapped().worker));
  return workers;
}

Allocation* ActiveWork::find(protocol::JobKey key) {
  const auto submission = submissions_.find(key.token);
  if (submission == submissions_.end()) return nullptr;
  const auto found = submission->second.allocations_.find(key.element);
  const bool is_open =
      found != submission->second.allocations_.end() && !found->second.is<Allocation::Closed>();
  return is_open ? &found->second : nullptr;
}

std::vector<Allocation*> ActiveWork::workers(Digest pool) const {
  std::vector<Allocation*> found;
  for (const auto& entry : workers_) {
    if (pool == 0 || entry.second->submission.pool == pool) found.push_back(entry.second);
  }
  return found;
}

std::vector<Allocation*> ActiveWork::exited() {
  std::vector<Allocation*> found;
  for (const protocol::JobKey key : exited_) found.push_back(find(key));
  return found;
}

void ActiveWork::check_invariants() const {
  LimitAmounts unexplained = usage_;
  std::set<std::string_view> tasks;
  for (const auto& [token, submission] : submissions_) {
    LimitAmounts held;
    std::size_t open = 0;
    for (const auto& [element, allocation] : submission.allocations_) {
      const bool is_open = !allocation.is<Allocation::Closed>();
      open += is_open ? 1 : 0;
      require(workers_.contains({token, element}) == (is_open && submission.pool != 0), "a pool");
      require(exited_.contains({token, element}) == allocation.is<ExitEvidence>(), "an exit");
      require(submission.pool != 0 || is_open != allocation.attempts_.empty(), "an empty job");
      LimitAmounts sums;
      if (is_open) sums.insert(submission.demand.begin(), submission.demand.end());
      if (submission.venue == Venue::machine)
        sums[{LimitId::Kind::gpus}] += allocation.occupancy_.shared_gpus();
      for (const auto& [member, live] : allocation.attempts_) {
        require(tasks.insert(live.attempt.task).second && !live.attempt.outcome, live.attempt.task);
        for (const auto& [limit, amount] : live.attempt.demand) sums[limit] += amount;
      }
      for (const auto& [limit, load] : allocation.loads_) {
        require(load.sum == sums[limit], limit.words());
        held[limit] += load.held(allocation.slots());
      }
    }
    require(open == submission.open_count_, "open allocations");
    for (const auto& [limit, load] : submission.loads_) {
      require(load.sum == held[limit], limit.words());
      unexplained[limit] -= load.held(at_once(submission, limit));
    }
  }
  require(tasks.size() == attempt_count_, "the number of attempts");
  for (const auto& [limit, amount] : unexplained) require(amount == 0, limit.words());
}

}  // namespace stint::controller
