#include "canceller.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "job_rows.hpp"
#include "ranges.hpp"
#include "replies.hpp"
#include "stint/base/text.hpp"

namespace stint::slurm {
namespace {

constexpr std::size_t targets_per_call = 200;
constexpr std::size_t ranges_per_target = 50;
/// After this many failed calls in a row, what is left of an order is given up.
constexpr int most_failed_calls = 5;
/// How long to wait for a poll that would show the ids of jobs known only by their token.
constexpr Duration search_timeout{60};

std::vector<std::string> targets_of(const protocol::Cancellation& job) {
  if (job.elements.empty()) return {job.job_id};
  std::vector<int> elements = job.elements;
  std::sort(elements.begin(), elements.end());
  const auto ranges = element_ranges(elements);
  std::vector<std::string> targets;
  for (auto first = ranges.begin(); first != ranges.end();) {
    const auto last = first + std::min<std::ptrdiff_t>(ranges_per_target, ranges.end() - first);
    targets.push_back(fmt::format("{}_[{}]", job.job_id, join({first, last}, ",")));
    first = last;
  }
  return targets;
}

}  // namespace

void Canceller::add(Order& order, const protocol::Cancellation& job) {
  for (std::string& target : targets_of(job)) {
    const auto has_room = [&](const Batch& batch) {
      return !batch.by_name && batch.cluster == job.cluster && batch.targets.size() < targets_per_call;
    };
    const auto batch = std::find_if(order.batches.rbegin(), order.batches.rend(), has_room);
    (batch == order.batches.rend() ? order.batches.emplace_back(Batch{job.cluster}) : *batch)
        .targets.push_back(std::move(target));
  }
}

void Canceller::cancel(std::vector<protocol::Cancellation> jobs) {
  Order& order = orders_.emplace_back(Order{.placed_at = context_.now()});
  for (protocol::Cancellation& job : jobs) {
    if (lone_.contains(job.token)) job.elements.clear();
    order.is_users_wish |= job.is_users_wish;
    if (!job.job_id.empty()) {
      add(order, job);
    } else if (!job.step.empty() && job.elements.empty()) {
      order.batches.push_back(
          {job.cluster, {job_name(job.step, job.token, context_.options().layout.name())}, true});
    } else {
      order.unidentified.push_back(std::move(job));
    }
  }
}

bool Canceller::is_searching(const std::string& cluster) const {
  for (const Order& order : orders_) {
    for (const protocol::Cancellation& job : order.unidentified) {
      if (job.cluster == cluster) return true;
    }
  }
  return false;
}

void Canceller::search(const protocol::QueueView& view) {
  for (Order& order : orders_) {
    std::erase_if(order.unidentified, [&](protocol::Cancellation job) {
      if (job.cluster != view.cluster) return false;
      std::set<std::string> ids;
      for (const protocol::JobStatus& seen : view.jobs) {
        if (seen.job.token == job.token && seen.phase != protocol::JobStatus::Phase::ended)
          ids.insert(seen.job_id);
      }
      for (const std::string& id : ids) {
        job.job_id = id;
        add(order, job);
      }
      return !ids.empty() || view.not_before >= order.placed_at;
    });
  }
}

void Canceller::advance() {
  if (const auto result = context_.finish(call_)) finish_call(*result);
  const auto is_urgent = [](const Order& order) { return order.is_users_wish && !order.batches.empty(); };
  if (call_ && std::any_of(orders_.begin(), orders_.end(), is_urgent)) context_.exempt(*call_);
  for (auto order = orders_.begin(); order != orders_.end();) {
    if (context_.now() >= order->placed_at + search_timeout) give_up_search(*order);
    if (!call_ && !order->batches.empty() && context_.now() >= order->paused_until) start_call(*order);
    if (order->batches.empty() && order->unidentified.empty() && order_ != &*order) {
      protocol::Cancelled& answer = order->answer;
      if (!answer.left.empty())
        answer.words = fmt::format("scancel failed ({}), so these jobs may still be in the queue: {}",
                                   printable(answer.words), join(answer.left, " "));
      context_.emit(std::move(answer));
      order = orders_.erase(order);
    } else {
      ++order;
    }
  }
}

void Canceller::start_call(Order& order) {
  order_ = &order;
  batch_ = std::move(order.batches.front());
  order.batches.pop_front();
  std::vector<std::string> argv = {"scancel"};
  if (!batch_.cluster.empty()) argv.push_back("--clusters=" + batch_.cluster);
  if (batch_.by_name) {
    argv.insert(argv.end(), {fmt::format("--user={}", ::getuid()), "--name=" + batch_.targets.front()});
  } else {
    argv.insert(argv.end(), batch_.targets.begin(), batch_.targets.end());
  }
  call_ = context_.start(argv, order.is_users_wish ? Context::Priority::exempt : Context::Priority::work);
}

void Canceller::finish_call(const CommandResult& result) {
  Order& order = *std::exchange(order_, nullptr);
  const auto failure = scancel_failure(result);
  order.failures = failure ? order.failures + 1 : 0;
  if (!failure) return;
  // Under Slurm's rate limit each id takes a while, and the same call would only be killed again.
  if (was_killed(result) && batch_.targets.size() > 1) {
    const auto middle = batch_.targets.begin() + std::ssize(batch_.targets) / 2;
    order.batches.push_back({batch_.cluster, {middle, batch_.targets.end()}});
    batch_.targets.erase(middle, batch_.targets.end());
  }
  // To the back, so that one job that cannot be cancelled does not hold up the other batches.
  order.batches.push_back(std::move(batch_));
  if (order.failures < most_failed_calls) {
    order.paused_until = context_.now() + context_.backoff(order.failures) / 2;
    return;
  }
  for (const Batch& batch : std::exchange(order.batches, {})) {
    order.answer.left.insert(order.answer.left.end(), batch.targets.begin(), batch.targets.end());
  }
  order.answer.words = *failure;
}

void Canceller::give_up_search(Order& order) {
  for (const protocol::Cancellation& job : std::exchange(order.unidentified, {})) {
    order.answer.left.push_back("stint:*:" + job.token.text());
    order.answer.words = fmt::format("no poll showed their ids within {}", format_duration(search_timeout));
  }
}

}  // namespace stint::slurm
