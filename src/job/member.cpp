#include "member.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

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

Ended blank_record(Shift& shift, int member) {
  const std::int64_t offset = shift.log().size();
  return {.job = shift.key(),
          .member = member,
          .job_id = shift.job_id(),
          .host = environment_variable("SLURMD_NODENAME").value_or(host_name()),
          .measurement = {.started_at = wall_now()},
          .log_begin = offset,
          .log_end = offset};
}

void conclude(Ended& record, Ended::Kind kind, std::string cause) {
  record.kind = kind;
  record.cause = std::move(cause);
  record.result.reset();
}

std::int64_t oom_kills(const Shift& shift) {
  if (!shift.under_slurm()) return 0;
  static const Cgroups cgroups = Cgroups::current();
  return cgroups.batch_job_oom_kills();
}

bool spans_nodes() { return environment_variable("SLURM_JOB_NUM_NODES").value_or("1") != "1"; }

std::string describe_failure(const ScriptEnd& end) {
  if (end.signal == 0) return fmt::format("exited with status {}", end.exit_status);
  return fmt::format("was killed by signal {} ({})", end.signal, ::strsignal(end.signal));
}

struct AttemptFiles {
  TaskFiles task;
  WatchedFiles inputs;
  OutputFiles outputs;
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

/// Throws Error for a failure that is not the script's own.
void attempt(Shift& shift, Launcher& launcher, const protocol::TaskSpec& task, Place place, AttemptFiles& all,
             Ended& record) {
  TaskFiles& files = all.task;
  const std::string& folder = shift.settings().folder;
  if (::chdir(folder.c_str()) != 0) throw_system_error("enter the workflow's folder", folder);
  files.await_inputs();
  if (shift.must_stop()) return;
  const Command command = launcher.prepare(task, folder, files.result_path());
  all.inputs.look_before(record);
  if (shift.must_stop()) return;
  all.outputs.clear_the_way();
  files.prepare_result();

  const std::int64_t kills_before = oom_kills(shift);
  shift.report(protocol::Started{record.job, record.member, record.job_id, record.host, wall_now(),
                                 record.log_begin, all.outputs.moved()});
  const ScriptEnd end = [&] {
    const StricterUmask umask(all.outputs.withheld_permissions());
    return run_script(shift, command, task);
  }();
  record.exit_status = end.exit_status;
  record.measurement = end.measurement;
  if (spans_nodes()) record.measurement.peak_bytes.reset();
  if (all.inputs.look_after(record)) all.outputs.never_delete();

  if (oom_kills(shift) > kills_before || end.step_lacked_memory)
    return conclude(record, Ended::Kind::out_of_memory, "ran out of memory");
  if (end.timed_out) {
    return conclude(record, Ended::Kind::timeout,
                    fmt::format("passed its time limit of {}", format_duration(*task.time_limit)));
  }
  // When a preempted job's grace time begins, Slurm signals its steps alone.
  const bool is_suspect = shift.under_slurm() && end.used_srun && end.exit_status == 128 + SIGTERM;
  if (is_suspect && !shift.must_stop()) {
    record.may_be_own_failure = true;
    shift.give_up(describe_failure(end));
  }
  if (end.exit_status != 0) {
    const auto complaint = launcher.take_complaint();
    if (!complaint)
      return conclude(record, Ended::Kind::error, describe_failure(end) + all.outputs.remark_on_folders());
    record.exit_status.reset();
    throw Error(*complaint);
  }
  if (shift.must_stop()) return;
  if (end.heard_notice && task.can_resume) throw Error(std::string(protocol::cause_of_stop_on_notice));
  if (!end.unfinished.empty()) {
    throw Error(
        fmt::format("ended while {} still worked on an output in the background; end the script with `wait`, "
                    "or `kill` it if it is a monitor",
                    end.unfinished));
  }
  files.require_outputs(spans_nodes());
  if (place.is_alone() || end.measurement.wall >= quick_member) files.sync_outputs();
  record.result = files.read_result();
  all.outputs.describe(record);
}

/// Slurm signals a job's processes one by one, so a script can die of a cancel before the job hears.
void await_late_sigterm(Shift& shift, const Ended& record, Place place) {
  shift.signals().wait(Duration(0));
  if (!shift.under_slurm()) return;
  // Inside a pack, plain failures go without: the SIGCONT would have come by now, and they add up.
  const int status = record.exit_status.value_or(0);
  if (!shift.signals().continued() && status <= (place.is_last ? 0 : 128)) return;
  const Instant deadline = steady_now() + sigterm_wait;
  while (!shift.must_stop() && steady_now() < deadline) shift.wait(deadline - steady_now());
  shift.signals().forget_continue();
}

}  // namespace

Ended run_member(Shift& shift, Launcher& launcher, const protocol::TaskSpec& task, Place place) {
  Ended record = blank_record(shift, place.member);
  AttemptFiles files{{shift, task}, {shift, task}, {shift, task}};
  try {
    attempt(shift, launcher, task, place, files, record);
  } catch (const Error& error) {
    conclude(record, Ended::Kind::error, error.what());
  }
  if (place.is_last) launcher.tidy();
  await_late_sigterm(shift, record, place);
  // Slurm may end a job because of a memory kill, which then is the better explanation.
  if (shift.must_stop() && record.kind != Ended::Kind::out_of_memory) {
    conclude(record, Ended::Kind::interrupted, shift.why_stopped());
    record.may_be_own_failure &= shift.signals().stop() == 0;
  }
  const bool has_succeeded = record.kind == Ended::Kind::ok;
  has_succeeded ? files.outputs.drop_earlier(record) : files.outputs.leave_unfinished(record);
  if (has_succeeded || !task.can_resume) files.task.remove_own_result();
  record.log_end = shift.log().size();
  return record;
}

Ended give_back(Shift& shift, int member, std::string cause) {
  Ended record = blank_record(shift, member);
  conclude(record, Ended::Kind::not_started, std::move(cause));
  return record;
}

}  // namespace stint::job
