#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "stint/base/aside.hpp"
#include "stint/base/files.hpp"
#include "stint/base/host.hpp"
#include "stint/base/limits.hpp"
#include "stint/base/sharing.hpp"
#include "stint/base/stamp.hpp"
#include "stint/base/units.hpp"

// What the controller and its workers say to each other, through files on a shared filesystem.
namespace stint::protocol {

/// Names one submission. It is random, and part of the Slurm job's name.
struct Token {
  std::uint64_t bits = 0;

  /// Sixteen hex digits.
  std::string text() const;
  static std::optional<Token> parse(std::string_view text);
  auto operator<=>(const Token&) const = default;
};

/// Names one allocation, and so its worker.
struct JobKey {
  Token token;
  int element = 0;  ///< The array index; 0 for a lone job.

  auto operator<=>(const JobKey&) const = default;
};

/// The scheduler's name for a job: `812`, or `812_3` in an array. It is empty on this machine.
struct JobId {
  std::string submission;
  std::optional<int> element;

  static JobId parse(std::string_view text);
  std::string text() const;
};

/// What a worker has, or one task's share of that.
struct Resources {
  int cpus = 0;
  Mebibytes mem;
  int gpus = 0;

  Resources plus(const Resources& other, int times = 1) const {
    return {cpus + times * other.cpus, Mebibytes(mem.count() + times * other.mem.count()),
            gpus + times * other.gpus};
  }
  bool fits_in(const Resources& other) const {
    return cpus <= other.cpus && mem <= other.mem && gpus <= other.gpus;
  }
};

/// Paths in this file are relative to Manifest::folder, or absolute.
struct OutputSpec {
  std::string path;
  /// What is there may be set aside. Otherwise it stops the task.
  bool replace = false;
  /// It is also deleted in the end if it has either of these, since stint then made it. 0 matches nothing.
  Digest marks = 0;
  Digest content = 0;
  bool is_unfinished = false;  ///< What is there is from an attempt that was killed.
  bool is_temp = false;
  /// The marks that earlier attempts left its `old` and `failed` forms with. 0 if they are not known.
  Digest old_marks = 0;
  Digest failed_marks = 0;
};

/// A path that the job looks at before and after the script.
struct WatchSpec {
  std::string path;
  Digest marks = 0;  ///< As the controller saw them. 0 if there was no such file.
  /// For a file that another task made: the task fails unless the file still has this content.
  Digest content = 0;
  bool wants_content = false;  ///< No job has read this version of it yet.
  bool is_folder = false;      ///< It is walked only with `wants_content`.
  bool is_made = false;        ///< By another task, which could make it again.
};

/// A file to wait for, up to `file_wait`, because it may reach this node late.
struct InputSpec {
  std::string path;
  /// If set, the file counts as there once it has this stamp or a later time.
  std::optional<FileStamp> stamp;
  /// A declared input: the task fails if it does not exist. Otherwise the script starts anyway.
  bool required = true;
};

/// Something whose content goes into a `cache` task's key.
struct CacheInput {
  enum class Kind {
    declared,  ///< A file or a folder.
    named,     ///< A word of the script, which may be no path at all.
    pattern,
  };

  std::string path;
  Kind kind = Kind::named;
  bool is_known = false;     ///< Its content says all, so it does not matter where it lies.
  bool wants_whole = false;  ///< It is sampled, and no job has reported the content of all of it.
  std::string alias;         ///< Its name in the key, if that is not its path.
};

struct CacheSpec {
  /// What to do where there is no entry, and above all while another attempt is making it.
  enum class Mode {
    wait,
    look,      ///< Wait, and give the task back unless it can be restored.
    give_way,  ///< Give it back if another is making the entry.
    go_ahead,
    renew,  ///< Run the script even if there is an entry, and replace that.
  };

  std::string store;  ///< Absolute. Empty if there is none.
  std::string recipe;
  std::vector<CacheInput> inputs;
  std::vector<std::string>
      hidden_paths;  ///< The absolute paths outside the project that the recipe leaves out.
  Mode mode = Mode::wait;
};

enum class CacheOutcome { none, missed, busy, restored };

/// One attempt of one task.
struct TaskSpec {
  std::string id;
  std::string script;
  std::vector<std::pair<std::string, std::string>> env;  ///< Added to the job's own; later ones win.
  std::vector<InputSpec> inputs;
  std::vector<OutputSpec> outputs;
  /// Becomes `$STINT_RESULT`, made absolute. Its bytes go into the record. Unless it is also one of
  /// `outputs`, it is stint's own file: optional, and removed before and after the script.
  std::string result_path;
  bool keep_outputs = false;           ///< A resumed attempt: outputs stay as they are.
  std::optional<Duration> time_limit;  ///< Enforced by the worker, where tasks share an allocation.
  std::vector<std::string> modules;
  std::string conda;
  std::string container;
  std::string image_address;  ///< From which the task pulls `container`, if that is not there.
  std::vector<WatchSpec> watched;
  bool can_resume = false;  ///< Its outputs and result stay in place after a failure.
  /// An output that the script names in a background command, and does not wait for.
  std::string background_output;
  int member = 0;  ///< Its number among the attempts of its worker.
  Resources share;
  /// It is one of many short tasks, which may share a log and are reported together.
  bool is_brief = false;
  bool starts_steps = false;        ///< It calls srun, which needs the job's own variables.
  bool ends_with_any_rank = false;  ///< If one rank of an srun step fails, the rest are killed.
  Sharing sharing;
  std::optional<CacheSpec> cache;
};

struct WorkerSettings {
  std::string folder;  ///< Where scripts run. Absolute.
  Duration file_wait{90};
  /// The allocation's. No task but the first that a worker is born with starts unless its own limit fits.
  std::optional<Duration> time_limit;
  /// How long a worker with no task waits for one. With zero, it runs only those that it is born with.
  Duration idle{0};
  /// With this, as many tasks run at once as fit in it. Without it, they run in turn.
  std::optional<Resources> capacity;
  std::vector<std::string> gpus;  ///< The devices that it hands out.
  /// It also takes any more CPUs that the scheduler has granted, and its GPUs. With a `capacity` of no
  /// memory, it takes all of that too.
  bool uses_grant = false;
  bool beats = false;  ///< No scheduler can vouch for it, so it keeps a heartbeat.
};

/// What the controller tells a worker after its birth.
struct Order {
  enum class Kind {
    run,
    withdraw,  ///< Give the task back, unless it has started.
    cancel,    ///< Give it back, or stop it.
    revoke,    ///< Stop every task, and exit.
    stay,      ///< Count the idle time from now.
  };

  Kind kind = Kind::run;
  TaskSpec task;  ///< All but `run` need only its `member`.
};

struct Manifest {
  Token token;
  WorkerSettings settings;
  std::vector<std::vector<TaskSpec>> jobs;  ///< The tasks that each element's worker is born with.
};

/// Who holds the right to run a job.
struct Claim {
  JobId job_id;
  ProcessIdentity process;
};

struct Measurement {
  double started_at = 0;  ///< By the node's wall clock.
  Duration wall{0};
  Duration cpu{0};
  /// Of the task's own processes. Nothing if it ran parts that the job cannot see, as with srun.
  std::optional<std::int64_t> peak_bytes;
  std::optional<GpuUse> gpu;
};

/// What a link in an output leads to, outside that output.
struct LinkTarget {
  std::string path;
  Digest marks = 0;  ///< 0 unless it is a regular file.
};

struct MadeFile {
  std::string path;
  FileStamp stamp;
  /// Nothing if the output has been set aside, or the job is of a release that took none.
  std::optional<Stamp> made;
  std::vector<LinkTarget> link_targets;
  bool is_doubtful = false;  ///< It may hold what stint could not make again.
};

/// A watched path that was not as the controller saw it, or changed while the script ran.
/// Marks of 0 mean that it was absent.
struct SeenFile {
  std::string path;
  Digest before = 0;
  Digest after = 0;
  std::int64_t size_after = 0;
  Digest start_after = 0;  ///< If it grew, the content of as many bytes as it had before.
};

struct MovedFile {
  std::string path;
  std::string new_path;
  Aside why = Aside::kept;
  Digest marks = 0;  ///< Under its new name.
};

/// A script is running. One that ends quickly sends none.
struct Started {
  JobKey job;
  int member = 0;
  std::string job_id;
  std::string host;
  double started_at = 0;
  std::int64_t log_begin = 0;
  std::vector<MovedFile> moved;
  int log = 0;                           ///< See Layout::log.
  std::optional<std::string> partition;  ///< The one that the job got.
};

/// An attempt is over.
struct Ended {
  enum class Kind {
    ok,
    error,
    out_of_memory,  ///< A process was killed for memory, whatever the script's status.
    timeout,        ///< It passed TaskSpec::time_limit.
    interrupted,    ///< It was stopped from outside. If not by the controller, only the scheduler knows why.
    not_started,    ///< The worker gave it back untouched.
    stopped_on_notice,  ///< It exited 0 on the notice of its time limit, and so may not be through.
    lost,               ///< The process that watched it was killed, so nothing more is known.
    evicted,            ///< The worker stopped it, since its memory pool ran short.
    gpu_too_small,      ///< It ran out of memory on GPUs that it had to itself.
    gpu_crowded,        ///< It failed for lack of memory on a GPU that it shared, or may have.
  };

  JobKey job;
  int member = 0;
  Kind kind = Kind::ok;
  std::optional<int> exit_status;  ///< 128+N for signal N. Nothing if the script never ran.
  std::string cause;               ///< Unless ok: "exited with status 3", "did not make its output `a.png`".
  std::string job_id;
  std::string host;
  Measurement measurement;
  std::optional<std::string> result;  ///< The result file's bytes, if it is ok and there is one.
  /// The outputs that this attempt wrote, whatever `kind` is.
  std::vector<MadeFile> outputs;
  std::int64_t log_begin = 0;  ///< This attempt's bytes in its log.
  std::int64_t log_end = 0;
  /// If interrupted: the script ended by itself, as it would at the start of a preemption's grace time.
  bool may_be_own_failure = false;
  std::vector<SeenFile> seen;
  std::vector<KnownContent> contents;
  std::vector<MovedFile> moved;  ///< Only those that are still aside.
  int log = 0;
  std::optional<std::string> partition;
  std::optional<std::string> gpu_trouble;  ///< Why its GPUs could not be measured.
  /// Unless it is `none`, the whole contents of sampled outputs are among `contents`. An attempt that is
  /// `not_started` has then given the task back of its own accord.
  CacheOutcome cache = CacheOutcome::none;
  std::string cache_note;  ///< What the user should know, to follow the task's id.
};

/// A worker that takes orders has begun.
struct WorkerStarted {
  JobKey job;
  std::string job_id;
  std::string host;
  double started_at = 0;
  std::optional<Duration> time_limit;
  std::optional<Resources> capacity;
  std::vector<Gpu> gpus;
};

/// It has left, and has reported on every task that it started.
struct WorkerEnded {
  JobKey job;
  double ended_at = 0;
};

/// From `stint cancel`. No selectors means every task.
struct CancelRequest {
  std::vector<std::string> selectors;
  bool skips = false;  ///< The tasks count as skipped, so that later ones go on.
};

/// From `stint limit`.
struct LimitRequest {
  LimitId limit;
  std::int64_t amount = 0;
};

using Message = std::variant<Started, Ended, CancelRequest, LimitRequest, WorkerStarted, WorkerEnded>;

/// A result file may be this large. A larger one fails the task that wrote it.
inline constexpr std::size_t largest_result = std::size_t{64} << 20U;

}  // namespace stint::protocol
