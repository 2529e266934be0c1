#include "shift.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "stint/base/error.hpp"
#include "stint/protocol/shared_files.hpp"
#include "stint/protocol/spool.hpp"

namespace stint::job {
namespace {

constexpr Duration chore_interval{0.25};
constexpr Duration letter_interval{1};
constexpr std::size_t largest_batch = std::size_t{4} << 20U;
constexpr Duration least_patience{5};

}  // namespace

Shift::Shift(const protocol::Layout& layout, protocol::JobKey key, const protocol::Assignment& assignment,
             Signals& signals, std::string job_id)
    : key_(key),
      settings_(assignment.settings),
      job_id_(std::move(job_id)),
      signals_(signals),
      files_(layout, key),
      outbox_(layout, key, assignment.members.size() > 1),
      log_(layout.log(key)) {}

void Shift::wait(Duration longest) {
  signals_.wait(std::min(longest, chore_interval), log_.our_end());
  log_.relay();
  do_chores();
}

void Shift::do_chores() {
  const Instant now = steady_now();
  const bool announce = unannounced_ && now - member_began_ >= quick_member;
  if (announce) outbox_.add_noted(*std::exchange(unannounced_, std::nullopt));
  if (announce || now - last_letter_ >= letter_interval || outbox_.unsent_bytes() > largest_batch) {
    last_letter_ = now;
    try {
      outbox_.send();
    } catch (const SystemError&) {
      // The reports stay for the next letter.
    }
  }
  if (now - last_look_ >= protocol::revocation_interval(now - began_)) {
    last_look_ = now;
    files_.revalidate();
    look_for_revocation();
  }
  if (!under_slurm() && now - last_beat_ >= std::min(settings_.file_wait / 4, Duration(5))) {
    last_beat_ = now;
    protocol::beat(files_.heartbeat_path());
  }
}

void Shift::keep_up() {
  constexpr Duration interval{0.25};
  if (steady_now() - last_kept_up_ < interval) return;
  wait(Duration(0));
  last_kept_up_ = steady_now();
}

void Shift::look_for_revocation() {
  if (gave_up_.empty() && files_.is_revoked()) give_up("was revoked by the controller");
}

std::string Shift::why_stopped() const {
  if (signals_.stop() == 0) return gave_up_;
  return fmt::format("was stopped by {}", signals_.stop() == SIGTERM  ? "SIGTERM"
                                          : signals_.stop() == SIGINT ? "SIGINT"
                                                                      : "SIGHUP");
}

void Shift::report(const protocol::Started& started) {
  outbox_.note(started);
  unannounced_ = started;
  member_began_ = steady_now();
}

void Shift::report(const protocol::Message& ended) {
  unannounced_.reset();
  outbox_.add(ended);
}

void Shift::send_last_letter() {
  const Instant now = steady_now();
  const Duration worked = must_stop() ? Duration(0) : now - began_;
  const Instant deadline = now + std::max({settings_.file_wait, least_patience, worked});
  while (true) {
    try {
      return outbox_.send();
    } catch (const SystemError& error) {
      // Without an inbox, nobody is listening.
      if (error.code() == ENOENT || steady_now() >= deadline) throw;
    }
    wait(chore_interval);
  }
}

}  // namespace stint::job
