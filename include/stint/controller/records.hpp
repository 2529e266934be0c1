#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stint/base/outcome.hpp"
#include "stint/base/request.hpp"
#include "stint/graph/as_run.hpp"
#include "stint/graph/ports.hpp"
#include "stint/protocol/executor.hpp"
#include "stint/protocol/layout.hpp"

// What the controller must not forget.
namespace stint::controller {

/// What an allocation or an attempt takes of each limit.
using Demand = std::vector<std::pair<LimitId, std::int64_t>>;

/// Why an attempt did not succeed.
struct FailureCause {
  enum class Kind : std::uint8_t {
    quoted,  ///< In the words of its worker or its executor.
    stopped_on_notice,
    cancelled,
    job_cancelled,
    out_of_memory,
    timeout,
    node_failure,
    preempted,
    no_report,
    no_start,
    can_never_start,
    gpu_too_small,
    gpu_crowded,
  };

  Kind kind = Kind::quoted;
  std::string detail;
};
std::string describe(const FailureCause& cause);

/// One try at one task. It runs at most once.
struct Attempt {
  std::int64_t id = 0;  ///< Given by the journal.
  std::string task;
  protocol::JobKey job;
  int member = 0;  ///< Its number among the attempts of that allocation.
  double sent_at = 0;
  Demand demand;        ///< Until it has ended.
  Digest evidence = 0;  ///< Tells its step's measurements from those of the step's earlier versions.

  /// Only the amounts, `gres`, the GPU type and the partition are kept. `mem` is the job's, and `time` the
  /// task's own.
  Request request;
  graph::Fingerprint fingerprint;
  bool is_remake = false;
  bool is_resumed = false;
  bool shares_job = false;
  std::string why;     ///< Why the task had to run.
  std::string sizing;  ///< How the request came about, a line for each step of it.
  std::vector<double> mem_features;
  std::vector<double> time_features;
  std::vector<double> gpu_features;
  Sharing sharing;
  std::vector<std::string> outputs;            ///< Their keys, until it has ended.
  std::vector<std::string> visited_folders;    ///< As in graph::Work. They are not read back.
  std::shared_ptr<const graph::AsRun> as_run;  ///< Until the journal has it.

  /// Whether it bears on the task's next attempt. Those of earlier runs do not.
  bool counts = true;
  bool cancel_requested = false;
  std::optional<Outcome> outcome;
  std::optional<int> exit_status;
  FailureCause::Kind cause_kind{};
  std::string cause;  ///< In words.
  std::string job_id;
  std::string host;
  protocol::Measurement measurement;  ///< `started_at` is 0 until it is known to have started.
  int log = 0;                        ///< See Layout::log.
  std::int64_t log_begin = 0;
  bool is_restored = false;        ///< From the cache, so that no script ran.
  std::int64_t log_end = -1;       ///< Negative for the end of the log.
  std::vector<std::string> moved;  ///< A sentence for each file that it left aside.

  std::string log_path(const protocol::Layout& layout) const { return layout.log(job, log); }
  bool has_reported() const { return log_end >= 0; }
  /// The outcome `out_of_memory` stands for both of these.
  bool lacked_gpu_memory() const {
    return cause_kind == FailureCause::Kind::gpu_too_small || cause_kind == FailureCause::Kind::gpu_crowded;
  }
  bool lacked_memory() const { return outcome == Outcome::out_of_memory && !lacked_gpu_memory(); }
  /// Its request, or in a pool as much more as it took. Zero if it asked for none.
  Mebibytes memory_held() const;
  /// The memory of each of its GPUs, as measured or as the settings say. Zero if unknown.
  Mebibytes gpu_size() const;
};

/// Which executor runs something.
enum class Venue : std::uint8_t { scheduler, machine };

/// One call to an executor, for some equal allocations.
struct Submission : protocol::Submission {
  Venue venue = Venue::scheduler;
  /// Its workers take any task that has the same pool. With 0, they run only those that they are born with.
  Digest pool = 0;
  bool is_parallel = false;  ///< They run as many tasks at once as fit.
  Demand demand;             ///< Of each allocation.
  std::string job_id;        ///< Of the whole submission. Empty until it is known.
  std::string cluster;
  double submitted_at = 0;
  std::string pending_reason;
};

/// Submission::step starts with this for workers that users can see, and ends in their name.
inline constexpr std::string_view workers_prefix = "workers.";

/// What is known of the worker in one allocation. It is saved only for those in a pool.
struct Worker {
  protocol::JobKey key;
  protocol::Resources capacity;
  int tasks_given = 0;
  std::string job_id;
  std::string host;
  // By the wall clock, or zero.
  double started_at = 0;
  double deadline = 0;
  double ended_at = 0;
  std::vector<Gpu> gpus;  ///< As it has measured them.
};

/// A submission that an earlier controller left.
struct OpenSubmission {
  Submission submission;
  std::vector<Worker> workers;    ///< Those that have not ended.
  std::vector<Attempt> attempts;  ///< Those with no outcome.
};

}  // namespace stint::controller
