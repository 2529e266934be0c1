#pragma once

#include <functional>
#include <optional>
#include <string>

#include "descendants.hpp"
#include "log.hpp"
#include "signals.hpp"
#include "stint/protocol/layout.hpp"

namespace stint::job {

/// What a worker's slots know of it.
struct WorkerFacts {
  protocol::Layout layout;
  protocol::JobKey key;
  protocol::WorkerSettings settings;
  std::string job_id;  ///< Empty on the controller's machine.
  ScriptGroups scripts;
};

/// A child of the worker that runs one attempt at a time, so that all of its own children are that attempt's.
/// Whenever it waits, it waits here, so that the log flows and signals are seen.
class Slot {
 public:
  Slot(const WorkerFacts& worker, Descriptor socket)
      : worker_(worker), socket_(std::move(socket)), signals_(under_slurm()) {}

  const WorkerFacts& worker() const { return worker_; }
  const protocol::WorkerSettings& settings() const { return worker_.settings; }
  bool under_slurm() const { return !worker_.job_id.empty(); }
  bool shares_node() const { return settings().capacity.has_value(); }
  Instant began() const { return began_; }
  Signals& signals() { return signals_; }
  Descendants& descendants() { return descendants_; }
  Log& log() { return log_; }
  int log_number() const { return log_number_; }

  /// Waits for the worker to send one. Nothing once the worker is through with this slot.
  std::optional<protocol::TaskSpec> next_task();
  /// The worker hears of it only if the script lasts.
  void report(protocol::Started started) { unreported_ = {std::move(started), steady_now() + quick_task}; }
  void report(const protocol::Ended& ended);

  /// Returns early on a signal, on output, and when a child ends.
  void wait(Duration longest);
  /// Waits for something that only looking can tell. Returns whether it came true before the deadline.
  bool await(Instant deadline, const std::function<bool()>& holds);
  /// For long work in the slot itself. It costs nothing unless a moment has passed.
  void keep_up();
  /// Stops the work as a signal would.
  void give_up(std::string why) { gave_up_ = std::move(why); }
  bool must_stop() const { return signals_.stop() != 0 || !gave_up_.empty(); }
  std::string why_stopped() const;

  /// If set, it is called at each wait.
  std::function<void()> on_wait;
  /// When the folder of result files was last seen, unless a script has run since.
  std::optional<Instant> saw_results_at;

  /// A script that ends sooner is not reported as started, and among many is not worth a sync of its own.
  static constexpr Duration quick_task{0.5};

 private:
  const WorkerFacts& worker_;
  Descriptor socket_;
  Signals signals_;
  Descendants descendants_{worker_.scripts};
  Log log_;
  int log_number_ = 0;
  bool may_share_log_ = false;
  std::string gave_up_;
  Instant began_;
  Instant kept_up_at_;
  std::optional<std::pair<protocol::Started, Instant>> unreported_;
};

/// Each line from a slot starts with one of these, and an exit status. The encoded message follows.
enum class SlotReport : char { started = 's', ended = 'e', interrupted = 'i' };

}  // namespace stint::job
