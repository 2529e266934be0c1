#pragma once

#include <optional>
#include <string>

#include "log.hpp"
#include "signals.hpp"
#include "stint/protocol/job_files.hpp"
#include "stint/protocol/outbox.hpp"

namespace stint::job {

/// A job's work under one claim. Whenever the job waits, it waits here, so that the log flows,
/// reports go out, the heart beats and a revocation is seen.
class Shift {
 public:
  Shift(const protocol::Layout& layout, protocol::JobKey key, const protocol::Assignment& assignment,
        Signals& signals, std::string job_id);

  protocol::JobKey key() const { return key_; }
  const protocol::JobSettings& settings() const { return settings_; }
  const std::string& job_id() const { return job_id_; }
  bool under_slurm() const { return !job_id_.empty(); }
  Instant began() const { return began_; }
  Signals& signals() { return signals_; }
  Log& log() { return log_; }

  /// Returns early on a signal, on output, and when a child ends.
  void wait(Duration longest);
  /// For long work in the job itself. It costs nothing unless a moment has passed.
  void keep_up();
  void look_for_revocation();
  /// Stops the work as a signal would.
  void give_up(std::string why) { gave_up_ = std::move(why); }
  bool must_stop() const { return signals_.stop() != 0 || !gave_up_.empty(); }
  std::string why_stopped() const;

  /// The controller hears of it only if the member lasts.
  void report(const protocol::Started& started);
  /// It goes out with the next letter.
  void report(const protocol::Message& ended);
  /// Sends what is left. If the disk is full, it tries for as long as the work would take to do again, and
  /// then throws SystemError.
  void send_last_letter();

 private:
  void do_chores();

  protocol::JobKey key_;
  protocol::JobSettings settings_;
  std::string job_id_;
  Signals& signals_;
  protocol::JobFiles files_;
  protocol::Outbox outbox_;
  Log log_;
  std::string gave_up_;

  Instant began_ = steady_now();
  Instant last_letter_ = began_;
  Instant last_beat_ = began_;
  Instant last_look_ = began_;
  Instant last_kept_up_ = began_;
  std::optional<protocol::Started> unannounced_;
  Instant member_began_;
};

/// A member that ends sooner is not announced, and in a pack is not worth a sync of its own.
inline constexpr Duration quick_member{0.5};

}  // namespace stint::job
