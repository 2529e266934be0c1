// Taking jobs back. The claim comes first, so a job that scancel misses still runs nothing.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "stint/base/text.hpp"
#include "stint/controller/tracker.hpp"
#include "stint/graph/ids.hpp"

namespace stint::controller {

std::string describe_uncancelled(const protocol::Cancelled& answer) {
  return fmt::format("scancel failed ({}), so these jobs may still be in the queue: {}",
                     printable(answer.words), join(answer.left, " "));
}

std::vector<int> Tracker::void_jobs(Flight& flight, const std::vector<int>& elements,
                                    const std::function<void(int)>& take) {
  std::vector<int> voided;
  // From the last, since the scheduler starts them from the first.
  for (auto element = elements.rbegin(); element != elements.rend(); ++element) {
    if (const auto claim = ports_.spool.try_void({flight.batch.token, *element})) {
      learn_job_id(flight, claim->job_id);
    } else {
      voided.push_back(*element);
    }
  }
  std::reverse(voided.begin(), voided.end());
  for (const int element : voided) take(element);
  return voided;
}

void Tracker::recall(Flight& flight, const std::vector<int>& elements, bool exists) {
  std::vector<int> voided = void_jobs(flight, elements, [&](int element) {
    while (flight.jobs.contains(element)) give_back(remove_first(flight, element));
  });
  if (exists && !flight.batch.host) send_cancellation(flight, std::move(voided));
}

void Tracker::recall(const std::function<bool(const Batch&, int)>& applies) {
  for (auto& entry : flights_) {
    Flight& flight = entry.second;
    if (applies(flight.batch, static_cast<int>(flight.jobs.size())))
      recall(flight, elements_of(flight), true);
  }
}

void Tracker::stop(const std::function<bool(const Flight&, const Member&)>& is_meant, bool counts,
                   Instant now) {
  for (auto& entry : flights_) {
    Flight& flight = entry.second;
    std::vector<int> elements;
    for (auto& [element, job] : flight.jobs) {
      const auto meant = [&](const Member& member) { return is_meant(flight, member); };
      if (std::none_of(job.members.begin(), job.members.end(), meant)) continue;
      elements.push_back(element);
      // The others in its job go down with it, and go out again at no cost.
      for (Member& member : job.members) {
        member.attempt.counts = member.attempt.counts && counts && meant(member);
        member.attempt.cancel_requested = true;
        ports_.journal.update_attempt(member.attempt);
      }
    }
    void_jobs(flight, elements,
              [&](int element) { end_all(flight, element, Outcome::cancelled, "it was cancelled"); });
    for (const int element : elements) {
      if (flight.jobs.contains(element)) ports_.spool.revoke({flight.batch.token, element});
    }
    send_cancellation(flight, std::move(elements));
  }
  for (protocol::Cancellation& cancellation : unsent_cancellations_[0]) cancellation.is_users_wish = true;
  flush_cancellations(now);
}

void Tracker::cancel(const std::vector<std::string>& selectors, Instant now) {
  ports_.journal.put_cancellation({selectors});
  stop(
      [&](const Flight&, const Member& member) {
        return selectors.empty() || graph::selects_any(selectors, member.attempt.task);
      },
      true, now);
}

bool Tracker::is_cancelling() const {
  for (const auto& entry : flights_) {
    for (const auto& job : entry.second.jobs) {
      if (job.second.members.front().attempt.cancel_requested) return true;
    }
  }
  return false;
}

void Tracker::stop_local_jobs(Instant now) {
  stop([](const Flight& flight, const Member&) { return flight.batch.is_local; }, false, now);
}

void Tracker::send_cancellation(Flight& flight, std::vector<int> elements) {
  if (elements.empty()) return;
  const Batch& batch = flight.batch;
  if (!flight.answered_at) {
    flight.cancel_once_answered.insert(flight.cancel_once_answered.end(), elements.begin(), elements.end());
    return;
  }
  std::sort(elements.begin(), elements.end());
  protocol::Cancellation cancellation{batch.token, batch.job_id, batch.cluster, std::move(elements),
                                      batch.step};
  if (batch.host) {
    cancellation.token = batch.host->token;
    cancellation.elements = batch.host_jobs > 1 ? std::vector{batch.host->element} : std::vector<int>();
  } else {
    // Cancelling a whole array is one call to slurmctld, where naming its elements is one for each.
    // But it would also hit an element that has been handed other work, or is about to be.
    const auto hosts = [&](const Batch& other) { return other.host && other.host->token == batch.token; };
    const bool is_host = std::any_of(flights_.begin(), flights_.end(),
                                     [&](const auto& other) { return hosts(other.second.batch); }) ||
                         std::any_of(lingerers_.begin(), lingerers_.end(),
                                     [&](const Lingerer& other) { return hosts(other.batch); });
    const bool is_all = std::all_of(flight.jobs.begin(), flight.jobs.end(), [&](const auto& job) {
      return std::binary_search(cancellation.elements.begin(), cancellation.elements.end(), job.first);
    });
    if (is_all && !is_host) cancellation.elements.clear();
    if (!is_all && batch.job_id.empty()) return;  // By name it would hit them all. Voided, they run nothing.
  }
  unsent_cancellations_.at(batch.is_local ? 1 : 0).push_back(std::move(cancellation));
}

bool Tracker::has_unsent_cancellations() const {
  return !unsent_cancellations_[0].empty() || !unsent_cancellations_[1].empty();
}

void Tracker::flush_cancellations(Instant now) {
  for (const bool is_local : {false, true}) {
    auto& unsent = unsent_cancellations_.at(is_local ? 1 : 0);
    if (unsent.empty()) continue;
    ++cancellations_awaited_;
    ports_.executor(is_local).cancel(std::exchange(unsent, {}), now);
  }
}

}  // namespace stint::controller
