#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "call_budget.hpp"
#include "stint/slurm/executor.hpp"

namespace stint::slurm {

/// What the pieces of one executor share: the time, the commands under way, the poll folder and the events.
class Context {
 public:
  Context(Options options, Commands& commands, SharedPollFolder& poll_folder);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  const Options& options() const { return options_; }
  Instant now() const { return now_; }
  void set_time(Instant now) { now_ = now; }

  /// It never throws: when the shared poll folder fails, a private one takes its place.
  SharedPollFolder& poll_folder() { return *poll_folder_; }

  using Priority = CallBudget::Priority;
  CallBudget& budget() { return budget_; }
  /// Whether a command other than a poll would start at once.
  bool has_room();

  /// The command waits until the budget allows it, and its time-out runs from then.
  CommandId start(const std::vector<std::string>& argv, Priority priority = Priority::work);
  bool is_waiting(CommandId call) const { return calls_.contains(call) && !calls_.at(call).child; }
  /// Frees a waiting call from the budget. For one that holds up an exempt call.
  void exempt(CommandId call) {
    if (is_waiting(call)) calls_.at(call).priority = Priority::exempt;
  }
  /// Gathers the commands that have ended, kills those that have passed the time-out, and starts those that
  /// wait.
  void collect();
  /// If `call` has ended, clears it and gives its result.
  std::optional<CommandResult> finish(std::optional<CommandId>& call);
  bool busy() const { return !calls_.empty() || !results_.empty() || !events_.empty(); }

  void emit(protocol::ExecutorEvent event) { events_.push_back(std::move(event)); }
  void notice(std::string text) { emit(protocol::Notice{std::move(text)}); }
  std::vector<protocol::ExecutorEvent> take_events() { return std::exchange(events_, {}); }
  protocol::CallCounts take_call_counts() { return std::exchange(counts_, {}); }

  /// The pause after this many failures in a row. It doubles up to a ceiling, with jitter.
  Duration backoff(int failures);

 private:
  struct Call {
    std::vector<std::string> argv;
    Priority priority = Priority::work;
    Instant since;  ///< When it began to wait for a ticket, or to run once it has one.
    Instant next_try_at;
    std::optional<CommandId> child;
    std::string ticket;
  };

  void try_to_start(Call& call);

  Options options_;
  Commands& commands_;
  Instant now_;
  std::unique_ptr<SharedPollFolder> poll_folder_;
  CallBudget budget_;
  std::uint64_t calls_made_ = 0;
  std::map<CommandId, Call> calls_;
  std::map<CommandId, CommandResult> results_;
  std::vector<protocol::ExecutorEvent> events_;
  protocol::CallCounts counts_;
  std::uint64_t draws_ = 0;
};

}  // namespace stint::slurm
