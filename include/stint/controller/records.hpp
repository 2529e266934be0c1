#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stint/base/outcome.hpp"
#include "stint/base/request.hpp"
#include "stint/graph/ports.hpp"
#include "stint/protocol/job.hpp"

// What the controller must not forget.
namespace stint::controller {

/// What one running job draws from each limit, by the limit's name.
using Demand = std::vector<std::pair<std::string, std::int64_t>>;

inline std::int64_t amount_in(const Demand& demand, std::string_view limit) {
  for (const auto& [name, amount] : demand) {
    if (name == limit) return amount;
  }
  return 0;
}

/// The limit that a step's `max_parallel` sets.
inline std::string limit_of_step(std::string_view step) { return "max_parallel of " + std::string(step); }

/// One try at one task. It runs at most once.
struct Attempt {
  std::int64_t id = 0;  ///< Given by the journal.
  std::string task;
  protocol::JobKey job;
  int member = 0;

  /// Only the amounts and the partition are kept. `mem` is the job's, and `time` the task's own.
  Request request;
  graph::Fingerprint fingerprint;
  bool is_remake = false;
  bool is_resumed = false;
  bool shares_job = false;
  std::string why;     ///< Why the task had to run.
  std::string sizing;  ///< How the request came about, a line for each step of it.
  std::vector<double> mem_features;
  std::vector<double> time_features;
  std::vector<std::string> outputs;          ///< Their keys, until it has ended.
  std::vector<std::string> visited_folders;  ///< As in graph::Work. They are not read back.

  /// Whether it bears on the task's next attempt. Those of earlier runs do not.
  bool counts = true;
  bool cancel_requested = false;
  std::optional<Outcome> outcome;
  std::optional<int> exit_status;
  std::string cause;
  std::string job_id;
  std::string host;
  protocol::Measurement measurement;  ///< `started_at` is 0 until it is known to have started.
  std::int64_t log_begin = 0;
  std::int64_t log_end = -1;       ///< Negative for the end of the log.
  std::vector<std::string> moved;  ///< A sentence for each file that it left aside.

  bool has_reported() const { return log_end >= 0; }
};

/// One sbatch call, one start of local jobs, or one hand-over to a job that lingers.
struct Batch {
  protocol::Token token;
  std::string step;
  Digest script = 0;  ///< Tells the step's evidence from that of its earlier versions.
  bool is_local = false;
  int jobs = 1;
  int throttle = 0;  ///< 0 for none.
  Demand demand;
  std::string job_id;  ///< Of the whole submission. Empty until it is known.
  std::string cluster;
  double submitted_at = 0;
  std::string pending_reason;
  /// For a hand-over: the scheduler's job in which it runs, and how many were submitted with that.
  std::optional<protocol::JobKey> host;
  int host_jobs = 0;
};

}  // namespace stint::controller
