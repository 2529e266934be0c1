#include "stint/runner/loop.hpp"

#include <algorithm>
#include <utility>

namespace stint::runner {

void loop(controller::Activity& activity, Environment& environment, const AfterTurn& after_turn) {
  const controller::Ports& ports = environment.ports();
  Instant last_event = environment.now();
  Instant last_turn = last_event;
  Instant last_listing;
  Instant next_listing;
  Duration listing_cost{0};
  for (bool has_message = true;;) {
    const Instant began = environment.now();
    // After a suspension, another controller may have taken over, and executors go on with what they began.
    if (began - std::exchange(last_turn, began) > Duration(3)) ports.verify_lock();
    // Jobs on this host wake it with each report.
    if (has_message)
      next_listing =
          std::min(next_listing, last_listing + Duration(activity.takes_reports_in_bulk() ? 0.2 : 0));
    const bool reads_inbox = began >= next_listing;
    const bool was_eventful = activity.turn(began, reads_inbox);
    const Instant now = environment.now();
    if (was_eventful) last_event = now;
    const Duration quiet = now - last_event;
    if (reads_inbox) {
      // The inbox is listed a few times a second, and less when all is quiet or listing is slow.
      const Duration pause = activity.feeds_workers() ? std::clamp(quiet / 20, Duration(0.02), Duration(0.5))
                                                      : std::clamp(quiet / 10, Duration(0.2), Duration(2));
      last_listing = began;
      if (!was_eventful) listing_cost = now - began;
      next_listing = now + std::max(pause, std::min(10 * listing_cost, Duration(10)));
    }
    if (activity.is_finished()) return;
    environment.publish(false);
    const std::optional<Duration> allowed = after_turn(was_eventful, quiet);
    if (!allowed) return;

    Duration longest = std::min(*allowed, next_listing - environment.now());
    if (activity.has_work_in_hand() || ports.journal.has_changes() || !environment.is_published())
      longest = std::min(longest, Duration(0.1));
    if (ports.scheduler.busy() || ports.machine.busy())
      longest = std::min(longest, std::clamp(quiet / 4, Duration(0.005), Duration(0.05)));
    has_message = environment.sleep(longest);
  }
}

}  // namespace stint::runner
