#pragma once

#include <unordered_map>

#include "active_work.hpp"
#include "events.hpp"

namespace stint::controller {

/// Saves the outcomes and measurements of attempts, and takes ended ones out of the active work.
class AttemptRecorder {
 public:
  AttemptRecorder(const Ports& ports, std::string folder, ActiveWork& work, Events& events)
      : ports_(ports), folder_(std::move(folder)), work_(work), events_(events) {}

  void started(LiveAttempt& live, const protocol::Started& report);
  /// Saves what the report says, short of an outcome.
  void interrupted(LiveAttempt& live, const protocol::Ended& report);
  /// For attempts that may have run and sent no report. What is at their paths counts as theirs only for
  /// those that were `watched` to their end, so that nobody has had time to put anything else there.
  void went_silent(Allocation& allocation, const std::set<int>& members, const std::set<int>& watched);
  /// `report` is null if the worker made none.
  void conclude(Allocation& allocation, int member, const Verdict& verdict,
                const protocol::Ended* report = nullptr);
  void give_back(Allocation& allocation, int member);
  /// For an attempt that looked in the cache, and left it at that.
  void give_back(Allocation& allocation, const protocol::Ended& report);
  /// Concludes all of its attempts, or with no verdict gives them back, and closes it.
  void close(Allocation& allocation, const std::optional<Verdict>& verdict = std::nullopt);

  /// The attempt of this report, if it was concluded without one and its task has ended no other since.
  std::optional<Attempt> take_written_off(const protocol::Ended& report);
  void succeeded_late(Attempt attempt, const protocol::Ended& report);

 private:
  void take_in(Attempt& attempt, const protocol::Ended& report);
  void save(LiveAttempt live, const Verdict& verdict, const protocol::Ended* report);
  /// A `cache` task that gave the same bytes keeps its version, so that its users stay done.
  void cut_off(const std::string& task, const protocol::Ended& report, graph::Completion& completion);
  void observe(const Attempt& attempt);

  const Ports& ports_;
  std::string folder_;
  ActiveWork& work_;
  Events& events_;
  std::set<std::string> steps_with_cache_notes_;
  std::unordered_map<std::string, Attempt> written_off_;  ///< By task.
  bool has_told_of_gpu_trouble_ = false;
};

}  // namespace stint::controller
