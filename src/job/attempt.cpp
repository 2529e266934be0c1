#include "attempt.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>
#include <cstring>

#include "cached_attempt.hpp"
#include "output_files.hpp"
#include "script.hpp"
#include "stint/base/error.hpp"
#include "stint/job/cgroup.hpp"
#include "task_files.hpp"
#include "watched_files.hpp"

namespace stint::job {
namespace {

using protocol::Ended;

constexpr Duration sigterm_wait{1};

void conclude(Ended& record, Ended::Kind kind, std::string cause) {
  record.kind = kind;
  record.cause = std::move(cause);
  record.result.reset();
}

std::int64_t oom_kills(const Slot& slot) {
  if (!slot.under_slurm()) return 0;
  static const Cgroups cgroups = Cgroups::current();
  return cgroups.batch_job_oom_kills();
}

std::string describe_failure(const ScriptEnd& end) {
  if (end.signal == 0) return fmt::format("exited with status {}", end.exit_status);
  return fmt::format("was killed by signal {} ({})", end.signal, ::strsignal(end.signal));
}

struct AttemptFiles {
  TaskFiles task;
  WatchedFiles inputs;
  OutputFiles outputs;
  std::optional<CachedAttempt> cache;
  bool is_complete = false;  ///< Its outputs are made, so that a stop can no longer undo it.
};

/// While it lives, new files withhold these permissions too.
class StricterUmask {
 public:
  explicit StricterUmask(unsigned withheld) : before_(::umask(0777)) { ::umask(before_ | withheld); }
  StricterUmask(const StricterUmask&) = delete;
  StricterUmask& operator=(const StricterUmask&) = delete;
  ~StricterUmask() { ::umask(before_); }

 private:
  mode_t before_;
};

/// Returns whether that was all of the attempt, so that no script is to run.
bool try_cache(Slot& slot, Launcher& launcher, const protocol::TaskSpec& task, AttemptFiles& all,
               Ended& record) {
  CachedAttempt& cache = all.cache.emplace(slot, task, all.outputs.paths(), record);
  cache.look_up(launcher);
  all.inputs.rely_on(cache.contents());
  if (cache.has_entry() && !slot.must_stop()) all.inputs.look_before(record);
  if (slot.must_stop()) return true;
  cache.confirm();
  if (cache.gives_back()) conclude(record, Ended::Kind::not_started, {});
  if (!cache.has_entry()) return cache.gives_back();

  all.outputs.clear_the_way();
  cache.put_in_place();
  all.inputs.look_after(record);
  all.outputs.describe(record);
  all.is_complete = true;
  cache.finish();
  return true;
}

/// Throws Error for a failure that is not the script's own.
void attempt(Slot& slot, Launcher& launcher, const protocol::TaskSpec& task, AttemptFiles& all,
             Ended& record) {
  TaskFiles& files = all.task;
  const std::string& folder = slot.settings().folder;
  launcher.enter(folder);
  files.await_inputs();
  if (slot.must_stop() || (task.cache && try_cache(slot, launcher, task, all, record))) return;
  const Command command = launcher.prepare(task, folder, files.result_path());
  all.inputs.look_before(record);
  if (slot.must_stop()) return;
  all.outputs.clear_the_way();
  files.prepare_result();

  const std::int64_t kills_before = oom_kills(slot);
  slot.report(protocol::Started{record.job, record.member, record.job_id, record.host, wall_now(),
                                record.log_begin, all.outputs.moved(), record.log, record.partition});
  const ScriptEnd end = [&] {
    const StricterUmask umask(all.outputs.withheld_permissions());
    return run_script(slot, command, task);
  }();
  record.exit_status = end.exit_status;
  record.measurement = end.measurement;
  const bool is_spread = spans_nodes() && !slot.shares_node();
  if (is_spread) record.measurement.peak_bytes.reset();
  if (all.inputs.look_after(record)) all.outputs.never_delete();

  // Where tasks share the job, the kill may have been a neighbour's.
  const bool was_killed = oom_kills(slot) > kills_before && (!slot.shares_node() || end.exit_status != 0);
  if (was_killed || end.step_lacked_memory || end.passed_its_share)
    return conclude(record, Ended::Kind::out_of_memory, "ran out of memory");
  if (end.timed_out) {
    return conclude(record, Ended::Kind::timeout,
                    fmt::format("passed its time limit of {}", format_duration(*task.time_limit)));
  }
  if (end.gpu_lacked_memory) return conclude(record, Ended::Kind::gpu_too_small, "ran out of GPU memory");
  // When a preempted job's grace time begins, Slurm signals its steps alone.
  const bool is_suspect =
      slot.under_slurm() && !slot.shares_node() && end.used_srun && end.exit_status == 128 + SIGTERM;
  if (is_suspect && !slot.must_stop()) {
    record.may_be_own_failure = true;
    slot.give_up(describe_failure(end));
  }
  if (end.exit_status != 0) {
    const auto complaint = launcher.take_complaint();
    if (!complaint)
      return conclude(record, Ended::Kind::error, describe_failure(end) + all.outputs.remark_on_folders());
    record.exit_status.reset();
    throw Error(*complaint);
  }
  if (slot.must_stop()) return;
  if (end.heard_notice && task.can_resume) return conclude(record, Ended::Kind::stopped_on_notice, {});
  if (!end.unfinished.empty()) {
    throw Error(
        fmt::format("ended while {} still worked on an output in the background; end the script with `wait`, "
                    "or `kill` it if it is a monitor",
                    end.unfinished));
  }
  if (is_spread) all.outputs.await_all(steady_now() + slot.settings().file_wait);
  if (!task.is_brief || end.measurement.wall >= Slot::quick_task) all.outputs.sync();
  all.outputs.describe(record);
  record.result = files.read_result(is_spread);
  if (!all.cache) return;
  slot.wait(Duration(0));
  all.is_complete = !slot.must_stop();
  if (all.is_complete) all.cache->finish();
}

/// Slurm signals a job's processes one by one, so a script can die of a cancel before the job hears.
void await_late_sigterm(Slot& slot, const Ended& record, bool is_brief) {
  slot.signals().wait(Duration(0));
  if (!slot.under_slurm()) return;
  // Among many short tasks, plain failures go without: the SIGCONT would have come by now, and they add up.
  const int status = record.exit_status.value_or(0);
  if (!slot.signals().continued() && status <= (is_brief ? 128 : 0)) return;
  const Instant deadline = steady_now() + sigterm_wait;
  while (!slot.must_stop() && steady_now() < deadline) slot.wait(deadline - steady_now());
  slot.signals().forget_continue();
}

}  // namespace

Ended run_attempt(Slot& slot, Launcher& launcher, const protocol::TaskSpec& task) {
  Ended record{.job = slot.worker().key,
               .member = task.member,
               .job_id = slot.worker().job_id,
               .host = own_host(),
               .measurement = {.started_at = wall_now()},
               .log_begin = slot.log().size(),
               .log = slot.log_number(),
               .partition = slot.under_slurm() ? own_partition() : std::nullopt};
  AttemptFiles files{{slot, task}, {slot, task}, {slot, task}};
  try {
    attempt(slot, launcher, task, files, record);
  } catch (const Error& error) {
    conclude(record, Ended::Kind::error, error.what());
  }
  files.cache.reset();
  launcher.clear_tmp();
  await_late_sigterm(slot, record, task.is_brief);
  // Slurm may end a job because of a memory kill, which then is the better explanation.
  if (slot.must_stop() && !files.is_complete && record.kind != Ended::Kind::out_of_memory) {
    conclude(record, Ended::Kind::interrupted, slot.why_stopped());
    record.may_be_own_failure &= slot.signals().stop() == 0;
  }
  const bool has_succeeded = record.kind == Ended::Kind::ok;
  has_succeeded ? files.outputs.drop_earlier(record) : files.outputs.leave_unfinished(record);
  if (has_succeeded || !task.can_resume) files.task.remove_own_result();
  record.log_end = slot.log().size();
  return record;
}

}  // namespace stint::job
